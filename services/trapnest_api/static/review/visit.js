// One visit: its pictures and reasons, and a button for every likely answer.
import {
  api, attempt, badge, band, basisBadge, birdName, button, card, clock, codedText, duration, field, fill, formDialog, h, icon, may, moment, percent,
  secondsBetween, t, table,
} from "../shell/kit.js";
import { nestPicture } from "../shell/pictures.js";
import { correctionColumns, ruling } from "./corrections.js";
import { eggWords } from "./outcome.js";

const BIRD_KEYS = "abcdef";

export async function loadCase(id) {
  const path = encodeURIComponent(id);
  const [found, pictures] = await Promise.all([api.get(`review/${path}`), api.get(`visits/${path}/pictures`)]);
  return { ...found, pictures };
}

/** Gives the element, and the button that each key presses. */
export function showCase({ visit, reasons, birds, corrections, pictures }, { ruled, skip, note, changed }) {
  const recorded = birds.find(({ tag }) => tag === visit.tag) ?? { tag: null };
  // An egg with no bird is not confirmed by the easiest tap, since the question is whose it is.
  const nameless = !visit.tag && visit.eggs > 0 && birds.length > 0;
  const [keys, busy] = [{}, {}];

  async function rule(who, eggs) {
    const made = await api.post(`visits/${encodeURIComponent(visit.id)}/corrections`, { tag: who.tag, eggs });
    await ruled(made, [icon("check"), " ", visit.nest, " · ", ruling(made, eggs)]);
  }

  /** All answers share one lock, so that a second tap cannot fall on the same visit. */
  const answer = (key, label, work, kind) =>
    (keys[key] = button([label, h("kbd", key === "Enter" ? "↵" : key.toUpperCase())], () => attempt(work, busy), kind));
  const other = (who) => otherAnswer(visit, who, rule);
  const withEggs = (who) => (visit.eggs === null ? other(who) : rule(who, visit.eggs));

  const answers = may("worker") && h("section.card.answers",
    visit.eggs !== null && !nameless && answer("Enter", [icon("check"), t("review.confirm")], () => rule(recorded, visit.eggs), "primary large"),
    h(".choices", [0, 1, 2].filter((eggs) => eggs !== visit.eggs).map((eggs) => answer(String(eggs), eggWords(eggs), () => rule(recorded, eggs)))),
    birds.some((bird) => bird !== recorded) && h("h3", t(visit.tag ? "review.another_bird" : "review.which_bird")),
    h(".suspects", birds.map((bird, at) => bird !== recorded && answer(BIRD_KEYS[at], suspect(bird, visit), () => withEggs(bird)))),
    nameless && button(t("review.nobody_knows"), () => attempt(() => rule(recorded, visit.eggs), busy)),
    h(".choices", answer("x", t("review.other"), () => other(recorded), "quiet"), skip && answer("s", t("review.skip"), skip, "quiet")),
  );

  const element = h(".case",
    h("section.card.evidence",
      h(".row.spread", h("h2", `${visit.barn} · ${visit.nest}`), h("small", note)),
      h(".moments", ["before", "during", "after"].map((when) => h("figure", { class: when },
        nestPicture(pictures[when], foundEggs(pictures[when])),
        h("figcaption", h("b", t(`review.${when}`)), " ", pictures[when] && clock(pictures[when].time)),
      ))),
      h(".row.claim", ruling(recorded, visit.eggs), basisBadge(visit.basis), visit.basis !== "confirmed" && badge(t("review.sure", { percent: percent(visit.confidence) }))),
      h("small", moment(visit.start), " · ", visit.end ? duration(secondsBetween(visit.start, visit.end)) : t("review.still_sitting")),
    ),
    answers,
    reasons.length > 0 && h("section.card.why", h("h2", t("review.why")), h("ul", visit.reasons_coded.map((reason) => h("li", codedText(reason))))),
    corrections.length > 0 && h(".history", card(t("review.tab.corrections"), table(correctionColumns(changed), corrections))),
  );
  return { element, keys };
}

const foundEggs = (picture) => picture?.boxes.filter(({ label, score }) => label === "egg" && score >= 0.5);

function suspect(bird, visit) {
  const rhythm = bird.last_egg ? t("review.last_egg", { time: duration(secondsBetween(bird.last_egg, visit.start)) }) : t("review.never_laid");
  return h("span.suspect", birdName(bird), h("small", t(`review.why.${bird.why}`, { n: bird.visits_here }), " · ", rhythm));
}

function otherAnswer(visit, who, rule) {
  const matches = h(".row");
  const choose = (match) => button([birdName(match), match.bird !== match.tag && match.bird && band(match.tag)], () => {
    opened.querySelector("[name=tag]").value = match.tag;
    fill(matches);
  }, "small");
  async function search({ target }) {
    const like = target.value.trim();
    const found = like ? await api.get(`review/${encodeURIComponent(visit.id)}/bands`, { like }) : [];
    if (target.value.trim() === like) fill(matches, found.map(choose));
  }
  const opened = formDialog(t("review.other"), [
    h("div", { oninput: (event) => attempt(() => search(event)) }, field("like", t("review.find"), { type: "search", autocomplete: "off" })),
    matches,
    field("tag", t("band"), { value: who.tag, autocomplete: "off", hint: t("review.band_hint") }),
    field("eggs", t("eggs"), { type: "number", min: 0, max: 1000, required: true, value: visit.eggs }),
  ], ({ tag, eggs }) => rule({ tag }, eggs));
}
