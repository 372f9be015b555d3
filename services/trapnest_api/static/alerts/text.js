import { day, told } from "../shell/kit.js";

/** In the reader's language where its kind is known, and otherwise as it was raised. */
export function alertText({ kind, facts, text }) {
  const advice = told("picture", { code: facts.fault }, "");
  return told("alert", { code: kind, values: { ...facts, day: day(facts.day), advice } }, text);
}
