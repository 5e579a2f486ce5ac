// The messenger: choose a twin, who you are and the date, and talk. Past conversations are listed beside it.
import { events, get, send } from "../lib/api.js";
import { ask, empty, load, paged } from "../lib/dialogs.js";
import { OWNER, dateField, picker } from "../lib/directory.js";
import { avatar, el, fill, icon, iconButton, pause } from "../lib/dom.js";
import { day, explained, moment, t } from "../lib/language.js";
import { currentRoute, go, refresh, rename } from "../lib/route.js";
import { bubbleLine, exchangeLines, grounds, typingLine } from "./exchange.js";
import { twinIntroduction } from "./twin.js";

const PAGE = 30;

/** `chat` is a new conversation, `chat/p12` one with that person, `chat/7` a saved one, and `chat/past` the list. */
export default async function chat([key = ""], archive) {
  if (!archive.messages) return empty(t("nothing.title"), el("a.button", { href: "#/home" }, t("nothing.import")));
  const past = el(".rows");
  const showPast = () => load(past, () => paged(conversations, el("p.hint", t("chat.no_past"))));
  const start = () => (currentRoute().path === "chat" ? refresh() : go("chat"));
  const aside = el("aside", el("button", { onclick: start }, icon("plus"), t("chat.new")), showPast());
  const saved = /^\d+$/.test(key) ? await get(`/twin/conversations/${key}`, { limit: PAGE }) : null;
  const { person_id: id = Number(key.match(/^p(\d+)$/)?.[1] ?? OWNER), with_id: withId, until } = saved?.conversation ?? {};
  const person = (number) => get(`/archive/people/${number}`).then((card) => card.person);
  const [twin, speaker] = await Promise.all([id || archive.owner ? person(id) : null, withId ? person(withId) : null]);
  const pane = el(".detail.messenger");
  new Messenger(pane, showPast).open({ twin, speaker, until }, saved);
  return el(key === "past" ? ".split-view" : ".split-view.picked", aside, pane);
}

async function conversations(offset = 0) {
  const { conversations: found } = await get("/twin/conversations", { offset, limit: PAGE });
  return [found.map(conversationRow), found.length === PAGE ? offset + PAGE : null];
}

function conversationRow({ conversation_id: id, name, title, updated_at: time }) {
  const isOpen = currentRoute().path === `chat/${id}`;
  const remove = async () => {
    if (!(await ask(t("chat.delete"), el("p", t("chat.delete.note")), t("delete"), { isDangerous: true }))) return;
    await send("DELETE", `/twin/conversations/${id}`);
    if (isOpen) go("chat");
    else row.remove();
  };
  const about = el("span.lines", el("b", title), el("small", `${name} · ${day(time)}`));
  const link = el("a.row", { href: `#/chat/${id}`, "aria-current": isOpen ? "true" : null }, avatar(name), about);
  const row = el(".conversation", link, iconButton("trash", t("chat.delete"), remove));
  return row;
}

class Messenger {
  constructor(pane, onSaved) {
    this.pane = pane;
    this.onSaved = onSaved;
  }

  /** A casting is fixed for a conversation, so changing any part of it starts a new one. */
  recast(change) {
    const casting = { ...this.casting, ...change };
    const draft = this.input.value;
    rename(casting.twin ? `chat/p${casting.twin.person_id}` : "chat");
    const focused = [...this.header.querySelectorAll("button, input")].indexOf(document.activeElement);
    this.open(casting, null, "until" in change);
    this.input.value = draft;
    this.header.querySelectorAll("button, input")[focused]?.focus();
    this.onSaved();
  }

  open(casting, saved, keepsHeader = false) {
    this.reply?.abort();
    Object.assign(this, { casting, conversationId: saved?.conversation.conversation_id, reply: null });
    this.thread = el(".thread", { role: "log", tabindex: 0, "aria-label": t("view.chat") });
    // Drawing the header again would take the date field away from someone still typing in it.
    if (keepsHeader) this.pane.children[1].replaceWith(this.thread);
    else fill(this.pane, this.makeHeader(), this.thread, this.makeComposer());
    if (saved) this.showEarlier(saved.exchanges);
    else this.thread.append((this.introduction = load(el(".contents"), () => twinIntroduction(casting.twin, this.ids))));
    requestAnimationFrame(() => this.scrollDown());
  }

  get ids() {
    const { twin, speaker, until } = this.casting;
    return { person_id: twin?.person_id ?? OWNER, with_id: speaker?.person_id || null, until: until || null };
  }

  get name() {
    return this.casting.twin?.name ?? t("me");
  }

  makeHeader() {
    const { twin, speaker, until } = this.casting;
    const back = el("a.back", { href: "#/chat/past", "aria-label": t("chat.past"), title: t("chat.past") }, icon("back"));
    const title = el(".title", back, avatar(this.name), el("h2", this.name), el("span.tag.simulation", t("chat.simulation")));
    const fields = el(
      ".fields",
      picker(t("chat.twin"), "people", twin, (item) => this.recast({ twin: item })),
      picker(t("chat.speaker"), "people", speaker, (item) => this.recast({ speaker: item }), t("chat.myself")),
      dateField(t("chat.until"), until, (value) => this.recast({ until: value })),
    );
    return (this.header = el("header", title, fields));
  }

  makeComposer() {
    const onkeydown = (event) => {
      // While an IME is composing, Enter picks a character. Safari says so only by this key code.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
      event.preventDefault();
      if (!this.reply) form.requestSubmit();
    };
    const onsubmit = (event) => {
      event.preventDefault();
      if (this.reply) this.reply.abort();
      else if (this.input.value.trim()) this.say(this.input.value.trim());
    };
    const placeholder = t("chat.placeholder");
    this.input = el("textarea", { rows: 1, placeholder, "aria-label": placeholder, onkeydown });
    this.button = el("button.primary");
    this.setReplying(null);
    const form = el("form.composer", { onsubmit }, el("div", this.input, this.button), el("small", t("chat.disclaimer")));
    return form;
  }

  setReplying(reply) {
    this.reply = reply;
    fill(this.button, icon(reply ? "close" : "send")).ariaLabel = t(reply ? "chat.stop" : "chat.send");
  }

  scrollDown() {
    this.thread.scrollTop = this.thread.scrollHeight;
  }

  showEarlier(exchanges) {
    const earlier = async () => {
      const query = { before: exchanges[0].exchange_id, limit: PAGE };
      const older = await get(`/twin/conversations/${this.conversationId}`, query);
      const fromBottom = this.thread.scrollHeight - this.thread.scrollTop;
      more.remove();
      this.showEarlier(older.exchanges);
      this.thread.scrollTop = this.thread.scrollHeight - fromBottom;
    };
    const more = el("button.more", { onclick: earlier }, t("chat.earlier"));
    const lines = exchanges.flatMap((exchange, at) => {
      const isAfterQuiet = !at || exchange.time - exchanges[at - 1].time > 1800;
      return [...(isAfterQuiet ? [el("time.divider", moment(exchange.time))] : []), exchangeLines(exchange, this.name)];
    });
    this.thread.prepend(...(exchanges.length === PAGE ? [more] : []), ...lines);
  }

  async say(text) {
    const reply = new AbortController();
    const answer = el("div");
    const typing = typingLine(this.name);
    const add = (node) => {
      answer.append(node);
      this.scrollDown();
    };
    this.introduction?.remove();
    this.input.value = "";
    this.setReplying(reply);
    this.thread.append(bubbleLine(text, null, true), answer, typing);
    this.scrollDown();
    const body = this.conversationId ? { text, conversation_id: this.conversationId } : { text, ...this.ids };
    let lastShown = 0;
    try {
      for await (const event of events("/twin/chat", body, reply.signal)) {
        if (event.type === "bubble") {
          // A quick model sends a reply in one piece. People do not.
          if (lastShown) await pause(lastShown + Math.min(350 + 35 * event.text.length, 1100) - Date.now());
          add(bubbleLine(event.text, this.name, !lastShown));
          typing.classList.remove("leads");
          lastShown = Date.now();
        } else if (event.type === "retract") {
          fill(answer);
          lastShown = 0;
        } else if (event.type === "corrected") add(el("p.divider", t("chat.corrected")));
        else if (event.type === "error") throw new Error(explained(event.message));
        else if (event.type === "done") {
          add(grounds(event.exchange, this.name));
          if (this.reply === reply) this.saved(event.exchange.conversation_id);
        }
      }
    } catch (error) {
      const isStopped = error.name === "AbortError";
      add(el(isStopped ? "p.divider" : "p.divider.warning", isStopped ? t("chat.stopped") : error.message));
      if (!isStopped && !lastShown) this.input.value ||= text;
    } finally {
      typing.remove();
      if (this.reply === reply) this.setReplying(null);
    }
  }

  saved(id) {
    if (!this.conversationId && this.pane.isConnected) rename(`chat/${id}`);
    this.conversationId = id;
    this.onSaved();
  }
}
