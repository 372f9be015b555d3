// Every nest of a barn, live.
import {
  api, apiUrl, badge, barnTabs, birdLink, birdName, card, chosenBarn, clock, codedField, duration, empty, fill, h, heading, href, icon, list, may,
  notice, number, recent, secondsBetween, session, stat, t, table, useStyles,
} from "../shell/kit.js";
import { outcome } from "../review/outcome.js";

const REFRESH_MS = 2000;
const EGGS_DRAWN = 5;

await useStyles(import.meta.url);

export default async function (page) {
  const barn = chosenBarn(page.path[0]);
  const [top, nests, bottom] = [h(".stack"), h(".grid.nests"), h("div")];
  async function update() {
    const live = await api.get(`barns/${encodeURIComponent(barn)}/live`);
    const stale = live.stopped.length > 0;
    redraw(top, [warnings(live), totals(live)]);
    redraw(nests, live.nests.length ? live.nests.map((nest) => nestCard(nest, stale)) : [noNests()]);
    redraw(bottom, [card(t("barn.latest"), latest(live.latest))]);
  }
  if (!barn) return noNests();
  await update();
  page.every(REFRESH_MS, update);
  return [heading(t("barn.title", { barn })), barnTabs(["barn"], barn), top, nests, bottom];
}

/** Replaces only what has changed, so that pictures do not flicker and a finger does not lose its link. */
function redraw(container, children) {
  const fresh = [...fill(h("div"), children).children];
  if (fresh.length !== container.children.length) return void fill(container, fresh);
  fresh.forEach((child, at) => child.isEqualNode(container.children[at]) || container.children[at].replaceWith(child));
}

const noNests = () => empty(t("barn.no_nests"), may("admin") && h("a.button.primary", { href: href("setup") }, t("nav.setup")));

function warnings({ stopped, down }) {
  const readers = down.filter(({ kind }) => kind === "reader").map(({ device }) => device);
  return [
    session.needs_admin && notice(h("a", { href: href("accounts") }, t("barn.make_admin"))),
    stopped.map((service) => notice(t(`barn.stopped.${service}`), "bad")),
    down.filter(({ kind }) => kind === "camera").map(({ device, heard, detail, detail_coded }) =>
      notice([icon("camera"), " ", t(detail ? "barn.camera_down" : "barn.camera_silent", { device, time: recent(heard) }), " ", h("small", codedField({ detail, detail_coded }, "detail"))], "bad")),
    readers.length > 0 && notice([icon("reader"), " ", t("barn.readers_down", { n: readers.length, nests: list(readers) })], "bad"),
  ];
}

function totals({ nests, today }) {
  const known = (name) => nests.filter((nest) => nest[name] !== null && nest.camera_health !== "down");
  const sum = (name) => (known(name).length ? known(name).reduce((total, nest) => total + nest[name], 0) : null);
  const unseen = (name) => known(name).length < nests.length && t("barn.unseen_nests", { n: nests.length - known(name).length });
  const byBasis = ["seen", "inferred", "confirmed"].filter((basis) => today[basis]).map((basis) => t(`barn.${basis}`, { n: today[basis] }));
  return h(".stats.today",
    stat(t("barn.eggs_today"), number(today.seen + today.inferred + today.confirmed), byBasis.join(" · ")),
    stat(t("barn.sitting"), number(sum("occupied")), unseen("occupied") || t("barn.of_nests", { n: nests.length })),
    stat(t("barn.in_nests"), number(sum("eggs")), unseen("eggs")),
    stat(t("barn.visits_today"), number(today.visits)),
  );
}

function nestCard(nest, stale) {
  const blind = nest.camera_health === "down";
  // A reader that still works can vouch for a sitter whom the camera cannot see.
  const occupied = stale || (blind && !(nest.occupied && nest.reader_health === "ok")) ? null : nest.occupied;
  const eggs = stale || blind ? null : nest.eggs;
  const state = { true: "sitting", false: "vacant", null: "unseen" }[occupied];
  return h("a.card.nest", { class: state, href: href(["collection", "round", nest.barn, nest.nest]) },
    h(".view", nest.picture && h("img", { src: apiUrl(`pictures/${nest.picture}.jpg`), alt: "", loading: "lazy" }),
      h(".faults", ["camera", "reader"].map((device) => nest[`${device}_health`] === "down" && badge(t(`barn.down.${device}`), "bad")),
        !blind && nest.picture_fault && badge(t(`barn.fault.${nest.picture_fault}`), "bad"))),
    h(".row.spread", h("h2", nest.nest), eggCount(eggs)),
    h("p", occupied ? birdName(nest) : h("span.muted", t(`barn.${state}`))),
    h("small", occupied && nest.since && t("barn.since", { time: clock(nest.since), length: duration(Math.max(60, secondsBetween(nest.since))) })),
  );
}

function eggCount(eggs) {
  if (eggs === null) return h("small", t("barn.eggs_unknown"));
  const drawn = Array.from({ length: eggs > EGGS_DRAWN ? 1 : eggs }, () => icon("egg"));
  return h("span.eggs", { role: "img", "aria-label": t("n_eggs", { n: eggs }) }, drawn, h(eggs ? "b" : "small", eggs || t("barn.no_eggs")));
}

const latest = (visits) => table([
  { label: t("review.came"), cell: (visit) => h("a", { href: href(["review", "visit", visit.id]) }, recent(visit.start)) },
  { label: t("nest"), cell: (visit) => visit.nest },
  { label: t("bird"), cell: birdLink },
  { label: t("review.sat"), wide: true, cell: (visit) => visit.end && duration(secondsBetween(visit.start, visit.end)) },
  { label: t("eggs"), cell: outcome },
], visits, t("barn.no_visits"));
