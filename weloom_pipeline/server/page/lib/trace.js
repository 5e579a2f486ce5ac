// Any trace as a list of names and values, so that whatever the server adds to one is shown.
import { el } from "./dom.js";
import { explained, number, t, term } from "./language.js";

const isBlank = (value) => value == null || value === "" || value === false || (typeof value === "object" && !Object.keys(value).length);

function shown(value) {
  if (value === true) return "✓";
  if (typeof value === "number") return number(value, { maximumFractionDigits: 2 });
  if (Array.isArray(value)) {
    return value.some((item) => typeof item === "object") ? value.map((item) => el("div", shown(item))) : value.map(shown).join(t("comma"));
  }
  if (typeof value === "string") return term("traced", explained(value)).replace(/(?<=:\d\d) to (?=\d)/, " – ");
  const given = Object.entries(value).filter(([, item]) => !isBlank(item));
  return given.map(([name, item]) => el("span.pair", el("small", term("trace", name)), " ", shown(item)));
}

export function traceList(trace) {
  const given = Object.entries(trace).filter(([, value]) => !isBlank(value));
  return el("dl.facts", given.map(([name, value]) => [el("dt", term("trace", name)), el("dd", shown(value))]));
}
