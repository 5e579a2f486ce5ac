// Search as you type: each hit with its neighbours, its highlights and why it was found.
import { get } from "../lib/api.js";
import { cited, messageLink, prose, wordsOf } from "../lib/citations.js";
import { empty, load, paged } from "../lib/dialogs.js";
import { dateField, directoryLink, picker } from "../lib/directory.js";
import { avatar, el, icon, onTyping } from "../lib/dom.js";
import { moment, percent, t, term } from "../lib/language.js";
import { go } from "../lib/route.js";
import { traceList } from "../lib/trace.js";

const PAGE = 20;
const DEEPEST = 200;
const SAMPLE_QUESTIONS = ["桂花糖藕怎么做", "我什么时候搬到杭州的", "欠晓雨的火锅", "周屿借的相机"];
// Kept here, not in the address, so that no question reaches the browser's history.
let wanted = { text: "" };

export function searchFor(text, speaker) {
  wanted = { text, speaker };
  go("search");
}

export default async function search(_, archive) {
  const results = el(".results");
  const run = () => load(results, (signal) => (wanted.text.trim() ? find(signal) : Promise.resolve(invitation())));
  const set = (name) => (value) => {
    wanted[name] = value;
    run();
  };
  const input = el("input", { type: "search", value: wanted.text, maxlength: 500, placeholder: t("search.placeholder"), "aria-label": t("view.search") });
  onTyping(input, () => set("text")(input.value));
  const example = (text) => el("button.chip", { onclick: () => set("text")((input.value = text)) }, text);
  const invitation = () => {
    return empty(t("search.title"), el("p", t("search.hint")), archive.is_sample && el(".chips", SAMPLE_QUESTIONS.map(example)));
  };
  const filters = el(
    ".fields",
    picker(t("search.person"), "people", wanted.person, set("person"), t("anyone")),
    picker(t("search.speaker"), "people", wanted.speaker, set("speaker"), t("anyone")),
    picker(t("search.chat"), "chats", wanted.chat, set("chat"), t("all")),
    dateField(t("search.since"), wanted.since, set("since")),
    dateField(t("search.until"), wanted.until, set("until")),
  );
  setTimeout(() => input.focus());
  return el(".scroll", el(".sheet.narrow", el("label.query", icon("search"), input), filters, run()));
}

async function find(signal) {
  const { text, person, speaker, chat, since, until } = wanted;
  const query = { q: text, person: person?.person_id, speaker: speaker?.person_id, chat: chat?.chat_id, since, until };
  let first;
  const seen = new Set();
  // A deeper search weighs more messages and may order them differently, so a page is whatever is new in it.
  const page = async (limit = PAGE) => {
    const found = await get("/archive/search", { ...query, limit, window: 1 }, signal);
    first ??= found;
    const fresh = found.messages.filter((hit) => !seen.has(hit.message_id) && seen.add(hit.message_id));
    return [fresh.map(hitCard), found.messages.length === limit && limit < DEEPEST ? limit + PAGE : null];
  };
  const hits = await paged(page, empty(t("search.none"), el("p", t("search.none.hint"))));
  const named = first.contacts.map((contact) => directoryLink({ ...contact, messages: contact.message_count }));
  return [
    el(
      ".asides",
      el("details.trace", el("summary", t("search.trace")), traceList(first.trace)),
      first.passages.length > 0 &&
        el("details.trace", el("summary", t("search.passages", { n: first.passages.length })), first.passages.map(passageCard)),
    ),
    named.length > 0 && el(".named", named),
    hits,
  ];
}

function passageCard({ display_name: name, title, body }) {
  return el("section.passage", el("small", cited([name, title].join(" · "))), el(".prose", prose(body)));
}

/** The server counts spans in code points, and JavaScript's own indexes do not. */
function highlighted({ text, highlights }) {
  const letters = [...text];
  const cut = (start, end) => letters.slice(start, end).join("");
  const spans = highlights.toSorted((a, b) => a[0] - b[0]);
  let at = Math.max(0, (spans[0]?.[0] ?? 0) > 120 ? spans[0][0] - 40 : 0);
  const pieces = [at > 0 && "…"];
  for (const [start, end] of spans) {
    if (end <= at) continue;
    pieces.push(cut(at, start), el("mark", cut(Math.max(start, at), end)));
    at = end;
  }
  return [pieces, cut(at)];
}

function reasons(routes) {
  const helping = Object.entries(routes).filter(([, score]) => score > 0).sort((a, b) => b[1] - a[1]);
  const total = helping.reduce((sum, [, score]) => sum + score, 0);
  const shown = helping.filter(([, score]) => score / total >= 0.03);
  return el("p.reasons", shown.map(([route, score]) => el("span", term("route", route), " ", el("b", percent(score / total)))));
}

function hitCard(hit) {
  const neighbour = (message) => el("p.neighbour", `${message.speaker}${t("colon")}${wordsOf(message)}`);
  const where = [hit.chat !== hit.speaker && hit.chat, moment(hit.create_time)].filter(Boolean).join(" · ");
  const body = el(
    "div",
    el("header", el("b", hit.speaker), el("small", where)),
    hit.before.map(neighbour),
    el("p.words", highlighted(hit)),
    hit.after.map(neighbour),
    reasons(hit.routes),
  );
  return messageLink("a.card.hit", hit.message_id, avatar(hit.speaker), body);
}
