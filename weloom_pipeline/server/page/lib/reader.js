// A real message among its neighbours. The chat scrolls on in both directions, with only a window of it in the page.
import { get } from "./api.js";
import { dateField } from "./directory.js";
import { avatar, el, fill, icon, iconButton } from "./dom.js";
import { clock, isoDay, moment, t, term } from "./language.js";
import { currentRoute, go, openMessage } from "./route.js";

const PAGE = 60;
const MOST_SHOWN = 360;
const QUIET = 15 * 60;
const NEAR = 700;
const narrow = matchMedia("(max-width: 1099px)");

const header = el("header");
const scroller = el(".thread", { tabindex: 0, onscroll: () => extend() });
const panel = el("dialog.reader", { "aria-label": t("reader.title"), onclose: closed }, header, scroller);
document.body.append(panel);

let shown; // { target, chat, messages, has_earlier, has_later, isLoading }
let opener;

function closed() {
  if (panel.open) return;
  shown = null;
  if (currentRoute().message) go(currentRoute().path);
  if (opener?.isConnected) opener.focus({ preventScroll: true });
}

addEventListener("keydown", (event) => {
  if (event.key === "Escape" && panel.open && !document.querySelector("dialog.modal")) panel.close();
});
addEventListener("recentre", () => showMessage(currentRoute().message));
narrow.addEventListener("change", () => {
  if (!panel.open) return;
  panel.close();
  show();
});

function show() {
  if (!panel.open) narrow.matches ? panel.showModal() : panel.show();
}

/** Opens some chats at the first message on or after a day, or at their end. */
export async function openChats(chatIds, day) {
  openMessage((await get("/archive/locate", { chat: chatIds, day })).message_id);
}

export async function showMessage(id) {
  for (const link of document.querySelectorAll("main [data-message]")) {
    link.classList.toggle("open", link.dataset.message === String(id));
  }
  if (!id) return panel.close();
  if (!panel.contains(document.activeElement)) opener = document.activeElement;
  const state = (shown = { target: id, isLoading: true });
  const close = iconButton("close", t("close"), () => panel.close());
  const stretch = await get(`/archive/messages/${id}`, { before: PAGE / 2, after: PAGE / 2 }).catch((error) => error);
  if (state !== shown) return;
  const keepsPlace = holdInView(opener);
  show();
  keepsPlace();
  if (stretch instanceof Error) {
    fill(header, el("span.lines", el("b", `m${id}`)), close);
    return fill(scroller, el("p.failure", { role: "alert" }, stretch.message));
  }
  const { chat, messages } = Object.assign(state, stretch);
  const about = `${term("platform", chat.platform)} · ${t("reader.real")}`;
  const today = isoDay(messages.find((message) => message.message_id === id).create_time);
  const jump = dateField(t("reader.jump"), today, (day) => day && openChats([chat.chat_id], day));
  const isJumping = header.querySelector("input") === document.activeElement;
  if (!isJumping) fill(header, avatar(chat.name), el("span.lines", el("b", chat.name), el("small", about)), jump, close);
  draw();
  const target = scroller.querySelector(".target");
  target.classList.add("arriving");
  scroller.scrollTop = target.offsetTop - Math.max(16, (scroller.clientHeight - target.offsetHeight) / 2);
  if (!isJumping) scroller.focus({ preventScroll: true });
  state.isLoading = false;
  extend();
}

/** Opening the panel narrows the view and its text flows anew: keep the citation where the eye left it. */
function holdInView(node) {
  const top = node.getBoundingClientRect().top;
  return () => node.closest("[data-message]")?.closest(".scroll")?.scrollBy(0, node.getBoundingClientRect().top - top);
}

async function extend() {
  const state = shown;
  if (!state || state.isLoading) return;
  const wantsEarlier = state.has_earlier && scroller.scrollTop < NEAR;
  const wantsLater = state.has_later && scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR;
  if (!wantsEarlier && !wantsLater) return;
  const edge = state.messages.at(wantsEarlier ? 0 : -1).message_id;
  state.isLoading = true;
  const query = { before: wantsEarlier ? PAGE : 0, after: wantsEarlier ? 0 : PAGE };
  const more = await get(`/archive/messages/${edge}`, query).finally(() => (state.isLoading = false));
  if (state !== shown) return;
  const added = more.messages.filter((message) => message.message_id !== edge);
  const all = wantsEarlier ? [...added, ...state.messages] : [...state.messages, ...added];
  const isTrimmed = all.length > MOST_SHOWN;
  state.messages = wantsEarlier ? all.slice(0, MOST_SHOWN) : all.slice(-MOST_SHOWN);
  state.has_earlier = wantsEarlier ? more.has_earlier : state.has_earlier || isTrimmed;
  state.has_later = wantsEarlier ? state.has_later || isTrimmed : more.has_later;
  const anchor = () => scroller.querySelector(`[data-id="${edge}"] .bubble`).getBoundingClientRect().top;
  const before = anchor();
  draw();
  scroller.scrollTop += anchor() - before;
  extend();
}

function draw() {
  const { messages, chat, target } = shown;
  const lines = messages.map((message, at) => {
    const previous = messages[at - 1];
    const isAfterQuiet = !previous || message.create_time - previous.create_time > QUIET;
    const leads = isAfterQuiet || previous.person_id !== message.person_id;
    const line = messageLine(message, leads, chat.is_group);
    line.classList.toggle("target", message.message_id === target);
    return [isAfterQuiet && el("time.divider", moment(message.create_time)), line];
  });
  const end = (key) => el("p.divider.end", t(key));
  fill(scroller, !shown.has_earlier && end("reader.start"), lines, !shown.has_later && end("reader.end"));
}

function messageLine(message, leads, isGroup) {
  const { kind, text, speaker, is_self: isMine } = message;
  const attributes = { "data-id": message.message_id };
  const label = el("span.kind", term("kind", kind));
  if (message.person_id === null) return el(".line.notice", attributes, el(".bubble", text || label));
  const voice = kind === "voice" && el("span.voice", { title: t("kind.voice") }, icon("voice"));
  const bubble = text ? el(".bubble", voice, text) : el(".bubble.wordless", label);
  const name = leads && el(isGroup && !isMine ? "small.name" : "small.unseen", speaker);
  const stamp = el("small.stamp", clock(message.create_time), el("span", `m${message.message_id}`));
  const stack = el(".stack", name, bubble, message.quoted && el("blockquote", message.quoted));
  return el(`.line${isMine ? ".mine" : ""}${leads ? ".leads" : ""}`, attributes, !isMine && avatar(speaker), stack, stamp);
}
