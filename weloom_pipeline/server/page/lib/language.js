// Words, numbers and times in the reader's language. Times are in the archive's zone, as they are in its reports.
import en from "../text/en.js";
import zhReasons from "../text/zh-reasons.js";
import zh from "../text/zh.js";

const preferred = navigator.languages.find((tag) => /^(zh|en)\b/.test(tag)) ?? "en";
export const language = localStorage.getItem("language") ?? preferred.slice(0, 2);
const locale = language === "zh" ? "zh-CN" : preferred.startsWith("en") ? preferred : "en";
const texts = language === "zh" ? zh : en;
document.documentElement.lang = locale;

export function switchLanguage() {
  localStorage.setItem("language", language === "zh" ? "en" : "zh");
  location.reload();
}

/** A text with its `{gaps}` filled. `one|many` is chosen by `n`. */
export function t(key, values = {}) {
  const forms = texts[key].split("|");
  return forms.at(values.n === 1 ? 0 : -1).replace(/\{(\w+)\}/g, (_, name) => {
    return typeof values[name] === "number" ? number(values[name]) : values[name];
  });
}

/** For terms that the server names: one this page does not know is shown as it came. */
export const term = (group, name) => texts[`${group}.${name}`] ?? name ?? "";

const translations = Object.entries(language === "zh" ? zhReasons : {}).map(([english, chinese]) => {
  const literal = english.replace(/[.?()]/g, "\\$&");
  return [new RegExp(`${literal.replace(/^\{\}/, "([\\w.:-]+)").replaceAll("{}", "(.+?)")} ?`, "g"), chinese];
});

/** A reason that the server gave, with the sentences that this page knows in the reader's language. */
export const explained = (reason) => translations.reduce((text, pair) => text.replace(...pair), reason);

export const number = (value, options) => value.toLocaleString(locale, options);
export const compact = (value) => number(value, { notation: "compact", maximumFractionDigits: 1 });
export const percent = (share) => number(share, { style: "percent" });

export function money({ cost, currency }) {
  return `${currency} ${number(cost, { minimumFractionDigits: 2, maximumFractionDigits: 2 })}`;
}

let timeZone;
const formats = new Map();

export function useZone(zone) {
  if (zone !== timeZone) formats.clear();
  timeZone = zone;
}

function format(name, options, inLocale = locale) {
  return (seconds) => {
    if (!formats.has(name)) formats.set(name, new Intl.DateTimeFormat(inLocale, { timeZone, ...options }));
    return formats.get(name).format(seconds * 1000);
  };
}

const DAY = { year: "numeric", month: "short", day: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
export const day = format("day", DAY);
export const clock = format("clock", CLOCK);
export const moment = format("moment", { ...DAY, ...CLOCK });
export const month = format("month", { year: "numeric", month: "short" });
export const isoDay = format("iso", { dateStyle: "short" }, "sv");

export function duration(seconds) {
  const [unit, size] = seconds < 60 ? ["second", 1] : seconds < 3600 ? ["minute", 60] : ["hour", 3600];
  return number(seconds / size, { style: "unit", unit, maximumFractionDigits: size === 3600 ? 1 : 0 });
}
