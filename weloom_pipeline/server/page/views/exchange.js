// One message to a twin and its reply, with the evidence and trace beneath.
import { send } from "../lib/api.js";
import { evidenceLine, messageLink } from "../lib/citations.js";
import { ask } from "../lib/dialogs.js";
import { avatar, el, fill } from "../lib/dom.js";
import { day, t, term } from "../lib/language.js";
import { traceList } from "../lib/trace.js";

function line(content, name, leads) {
  return el(`.line.new${name === null ? ".mine" : ""}${leads ? ".leads" : ""}`, name !== null && avatar(name), el(".stack", content));
}

/** The user's own bubble has no `name`. */
export const bubbleLine = (text, name, leads) => line(el(".bubble", text), name, leads);

export function typingLine(name) {
  const typing = line(el(".bubble", { role: "img", "aria-label": t("chat.typing") }, el("i"), el("i"), el("i")), name, true);
  typing.classList.add("typing");
  return typing;
}

export function exchangeLines(exchange, name) {
  const bubbles = exchange.bubbles.map((text, at) => bubbleLine(text, name, !at));
  return el("div", bubbleLine(exchange.text, null, true), bubbles, grounds(exchange, name));
}

function realReply({ create_time: time, prompt, bubbles, message_ids: [id] }) {
  return messageLink("a.evidence", id, el("small", `${day(time)} · ${prompt.join(" ")}`), el("span", bubbles.join("\n")));
}

function stepLine({ by, action, query, found, ms }) {
  return [t("step", { by: term("step", by), action: term("step", action), query, found, ms: Math.round(ms) })];
}

export function grounds(exchange, name) {
  if (exchange.source === "withdrawn") return el(".grounds", el("p.hint", t("chat.withdrawn")));
  const open = el(".contents");
  const toggle = (label, content) => {
    const onclick = () => {
      const wasOpen = button.ariaExpanded === "true";
      for (const other of button.parentNode.querySelectorAll("[aria-expanded]")) other.ariaExpanded = false;
      button.ariaExpanded = !wasOpen;
      fill(open, !wasOpen && el(".card", content())).firstChild?.scrollIntoView({ block: "nearest" });
    };
    const button = el("button.quiet", { "aria-expanded": false, onclick }, label);
    return button;
  };
  const { evidence, real_replies: replies } = exchange;
  const isReal = exchange.source === "archive";
  const samples = !isReal && replies.length > 0 && (() => [el("p.hint", t("chat.samples")), replies.map(realReply)]);
  const found = () => [evidence.length ? evidence.map(evidenceLine) : el("p.hint", t("chat.no_evidence")), samples && samples()];
  const actions = el(
    ".actions",
    toggle(t("chat.evidence", { n: evidence.length }), found),
    toggle(t("chat.trace"), () => traceList({ ...exchange.trace, steps: exchange.trace.steps.map(stepLine) })),
    !isReal && exchange.bubbles.length > 0 && correctionButton(exchange, name),
  );
  const instead = isReal && el(".card", el("p.hint", t("chat.real", { name })), replies.map(realReply));
  return el(".grounds", instead, !isReal && !exchange.is_complete && el("p.hint", t("chat.cut_short")), actions, open);
}

function correctionButton(exchange, name) {
  const onclick = async () => {
    const better = el("textarea", { rows: 2, placeholder: t("chat.better"), "aria-label": t("chat.better") });
    const form = [el("p.hint", t("chat.wrong.note", { name })), better];
    if (!(await ask(t("chat.wrong"), form, t("save")))) return;
    await send("POST", `/twin/exchanges/${exchange.exchange_id}/correction`, { better: better.value.trim() || undefined });
    fill(button, t("chat.corrected")).disabled = true;
  };
  const button = el("button.quiet", { onclick, disabled: exchange.is_corrected }, t(exchange.is_corrected ? "chat.corrected" : "chat.wrong"));
  return button;
}
