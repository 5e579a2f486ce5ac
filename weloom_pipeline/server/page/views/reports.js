// The main report and the persona profile, and the rendering that every report shares.
import { get } from "../lib/api.js";
import { prose } from "../lib/citations.js";
import { empty, load, tabs } from "../lib/dialogs.js";
import { el } from "../lib/dom.js";
import { day, explained, t } from "../lib/language.js";
import { rename } from "../lib/route.js";

async function article(key) {
  const found = await get(`/archive/reports/${key}`).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (!found) return empty(t("reports.none"), el("p", t("reports.none.how")), el("a.button", { href: "#/home" }, t("view.home")));
  const { entry, body } = found;
  const writer = entry.writer === "model" ? t("reports.by_model", { model: entry.model }) : t("reports.local");
  const byline = el("p.byline", el("span.tag", writer), t("reports.read", { n: entry.messages, day: day(entry.source_until) }));
  const failure = entry.failure && el("p.hint.warning", t("reports.failed", { reason: explained(entry.failure) }));
  return [byline, failure, el(".prose", prose(body))];
}

export const reportSection = (key) => load(el("article.card.report"), () => article(key));

export default async function reports([key = "main"]) {
  const page = reportSection(key);
  const show = (picked) => {
    rename(`reports/${picked}`);
    load(page, () => article(picked));
  };
  const choice = tabs([["main", t("reports.main")], ["persona", t("reports.persona")]], key, show);
  return el(".scroll", el(".sheet.narrow", el("header.toolbar", choice, el("p.hint", t("reports.hint"))), page));
}
