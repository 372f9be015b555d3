// Eggs that have their codes.
import {
  api, apiUrl, authorName, badge, card, facts, field, filters, form, go, h, heading, href, icon, may, moment, notice, number, pagedTable, t, toast,
} from "../shell/kit.js";
import { dam, fitness } from "./dams.js";
import { label } from "./labels.js";
import { backToRound, weightField } from "./sheet.js";

const codeLink = (egg) => h("a.code", { href: href(["collection", "egg", egg.code]) }, egg.code);
const place = (egg) => `${egg.barn} · ${egg.nest ?? t("collection.floor")}`;
const crack = (egg) => egg.cracked && badge(t("collection.cracked"), "bad");
const printLink = (query) => h("a.button", { href: href(["collection", "labels"], query) }, icon("print"), t("collection.labels"));

/** Straight after a nest: the code to write on each egg, and the way to the next nest. */
export async function collected(page, id) {
  const collection = await api.get(`collections/${encodeURIComponent(id)}`);
  const { barn, nest, eggs } = collection;
  const nests = nest ? (await api.get(`barns/${encodeURIComponent(barn)}/round`)).map((stop) => stop.nest) : [];
  const next = nests[nests.indexOf(nest) + 1];
  const onward = h("a.button.primary.large", { href: href(["collection", "round", barn, ...(next ? [next] : [])]) },
    next ? t("collection.next", { nest: next }) : t("collection.finish"), icon("next"));
  return [
    heading(place(collection), backToRound(barn)),
    h(".sheet", h(".stack",
      notice(t("collection.recorded", { n: collection.taken, left: collection.left, name: authorName(collection.author), time: moment(collection.time) }), "good"),
      page.query.changed && notice(t("collection.changed"), "bad"),
      h("ol.egg-list", eggs.map((egg) => h("li.egg", { class: egg.fit && "fit" },
        h("b.number", egg.number ?? "+"),
        h(".whose", codeLink(egg), fitness(egg)),
        h(".entries", dam(egg), crack(egg), egg.weight_g && h("small", `${egg.weight_g} g`)),
      ))),
      onward,
      eggs.length > 0 && printLink({ collection: id }),
    )),
  ];
}

export async function codedEggs(page) {
  const { since = null, until = null, fit = null } = page.query;
  const query = { since, until, fit };
  const find = h("form.row.find", { onsubmit: (event) => (event.preventDefault(), go(["collection", "egg", find.elements.code.value.trim()])) },
    h("input", { name: "code", required: true, autocapitalize: "characters", autocomplete: "off", placeholder: t("collection.find"), "aria-label": t("collection.find") }),
    h("button", t("collection.open")),
  );
  return [
    h(".row.spread", find, h(".actions", printLink(query), h("a.button", { href: apiUrl("collected-eggs.csv", query) }, icon("exports"), "CSV"))),
    filters([
      field("since", t("collection.since"), { type: "date", value: since }),
      field("until", t("collection.until"), { type: "date", value: until }),
      field("fit", t("collection.pedigree"), { value: fit, options: [["", t("all")], ["true", t("collection.fit")], ["false", t("collection.unfit")]] }),
    ], (values) => go(["collection", "eggs"], values)),
    await pagedTable([
      { label: t("collection.code"), cell: codeLink },
      { label: t("collection.collected"), wide: true, cell: (egg) => moment(egg.collected) },
      { label: t("nest"), wide: true, cell: place },
      { label: t("collection.dam"), cell: dam },
      { label: t("collection.pedigree"), wide: true, cell: (egg) => h(".row", fitness(egg), crack(egg)) },
      { label: t("collection.weight"), numeric: true, cell: (egg) => number(egg.weight_g, 1) },
    ], "collected-eggs", query),
  ];
}

export async function oneEgg(page, code) {
  const path = `collected-eggs/${encodeURIComponent(code)}`;
  const egg = await api.get(path);
  async function describe(details) {
    await api.patch(path, details);
    toast(t("saved"));
    await page.refresh();
  }
  const visits = egg.visits.map((visit, at) => [h("a", { href: href(["review", "visit", visit]) }, `${t("review.visit")} ${at + 1}`), " "]);
  return [
    heading(egg.code, h("a.button.quiet", { href: href(["collection", "eggs"]) }, icon("back"), t("collection.tab.eggs"))),
    h(".columns",
      card(null, h(".row", fitness(egg), crack(egg)), facts([
        [t("collection.dam"), dam(egg)],
        [t("nest"), place(egg)],
        [t("collection.collected"), [moment(egg.collected), " ", h("small", egg.collected_by)]],
        [t("collection.weight"), number(egg.weight_g, 1)],
        visits.length > 0 && [t("collection.from"), visits],
      ]), h(".row", label(egg), printLink({ code: egg.code }))),
      may("worker") && card(null, form([weightField(egg.weight_g), field("cracked", t("collection.cracked"), { type: "checkbox", checked: egg.cracked })], describe)),
    ),
  ];
}
