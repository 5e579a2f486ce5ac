// One person or group: rhythm, words and report.
import { get } from "../lib/api.js";
import { figure, hourChart, monthChart, repliesChart, startsChart } from "../lib/charts.js";
import { load } from "../lib/dialogs.js";
import { OWNER, directoryLink, platformsOf } from "../lib/directory.js";
import { avatar, el, icon } from "../lib/dom.js";
import { day, number, t, term } from "../lib/language.js";
import { openChats } from "../lib/reader.js";
import { accountsCard, namesakeNotice } from "./identity.js";
import { reportSection } from "./reports.js";
import { searchFor } from "./search.js";

function heading(name, facts, ...actions) {
  const about = el("p", facts.filter(Boolean).map((fact, at, all) => el("span", fact, at < all.length - 1 && " · ")));
  return el("header.profile", avatar(name), el("div", el("h1", name), about), el(".actions", actions));
}

function charts(rhythm, names, chatIds) {
  if (!rhythm.months.length) return [];
  const takesTurns = rhythm.mine.starts + rhythm.theirs.starts > 0;
  return [
    monthChart(rhythm, names, (first) => openChats(chatIds, first)),
    hourChart(rhythm, names),
    takesTurns && [startsChart(rhythm, names), repliesChart(rhythm, names)],
  ];
}

export async function personProfile(id) {
  const address = `/archive/people/${id}`;
  const [card, rhythm] = await Promise.all([get(address), get(`${address}/rhythm`)]);
  const { person, chats } = card;
  const isOwner = person.person_id === OWNER;
  const direct = chats.filter((chat) => !chat.is_group);
  const chatIds = (direct.length ? direct : chats).map((chat) => chat.chat_id);
  const names = { mine: t("me"), theirs: isOwner ? t("people.others") : person.name };
  const last = person.last_time && t("people.last", { day: day(person.last_time) });
  return [
    heading(
      person.name,
      [platformsOf(person), t("people.days", { n: rhythm.active_days }), last],
      el("a.button.primary", { href: `#/chat/p${person.person_id}` }, icon("chat"), t("people.talk")),
      chatIds.length > 0 && el("button", { onclick: () => openChats(chatIds) }, t("people.read")),
    ),
    card.namesakes.map((other) => namesakeNotice(person, other)),
    el(".grid.figures", charts(rhythm, names, chatIds), figure(t("chart.words"), load(el("div"), () => words(person)))),
    reportSection(isOwner ? "main" : `p${person.person_id}`),
    accountsCard(person),
  ];
}

async function words(person) {
  const { phrases, habits } = await get(`/archive/people/${person.person_id}/style`);
  const chip = (phrase) => el("button.chip", { onclick: () => searchFor(`"${phrase}"`, person) }, phrase);
  const emoji = Object.keys(habits?.emoji ?? {}).slice(0, 3);
  return [
    phrases.length ? el(".chips", [...phrases.slice(0, 10), ...emoji].map(chip)) : el("p.hint", t("chart.words.none")),
    habits && el("p.hint", t("chart.words.note", { length: habits.median_length, bubbles: number(habits.bubbles_per_reply, { maximumFractionDigits: 1 }) })),
  ];
}

export async function groupProfile(id) {
  const address = `/archive/chats/${id}`;
  const [{ chat, members }, rhythm] = await Promise.all([get(address), get(`${address}/rhythm`)]);
  const facts = [term("platform", chat.platform), t("messages", { n: chat.messages }), t("people.days", { n: rhythm.active_days })];
  const names = { mine: t("me"), theirs: t("people.others") };
  return [
    heading(chat.name, facts, el("button.primary", { onclick: () => openChats([chat.chat_id]) }, t("people.read"))),
    el(".grid.figures", charts(rhythm, names, [chat.chat_id]), figure(t("people.members"), el(".rows.short", members.map(directoryLink)))),
    reportSection(`c${chat.chat_id}`),
  ];
}
