import { api, authorName, badge, birdName, button, h, may, moment, t, toast } from "../shell/kit.js";
import { eggWords } from "./outcome.js";

export async function undo(correction) {
  await api.post(`corrections/${correction.id}/undo`);
  toast(t("review.undone"));
}

export const ruling = (who, eggs) => h("span", birdName(who), " · ", eggWords(eggs));

function former({ former_tag: tag, former_bird: bird, former_eggs: eggs, ...made }) {
  return tag === made.tag && eggs === made.eggs ? h("span.muted", t("review.the_same")) : ruling({ tag, bird }, eggs);
}

function standing(made, changed) {
  if (made.undone) return h("span", badge(t("review.undone")), " ", h("small", authorName(made.undone_by), " ", moment(made.undone)));
  return may("worker") ? button(t("undo"), () => undo(made).then(changed), "quiet small") : "";
}

export const correctionColumns = (changed) => [
  { label: t("review.said"), cell: (made) => h(made.undone ? "s" : "span", ruling(made, made.eggs)) },
  { label: t("review.was"), wide: true, cell: former },
  { label: t("review.by"), cell: (made) => [authorName(made.author), " ", h("small", moment(made.time))] },
  { label: "", cell: (made) => standing(made, changed) },
];
