// What is known: browse it, correct it, see how it changed, delete it, and read the log of every decision.
import { get, send } from "../lib/api.js";
import { citation } from "../lib/citations.js";
import { ask, empty, load, modal, paged, tabs, toast } from "../lib/dialogs.js";
import { el, fill, onTyping } from "../lib/dom.js";
import { clock, day, moment, percent, t, term } from "../lib/language.js";

const KINDS = ["fact", "preference", "event", "task", "habit", "summary"];
const DOMAINS = ["personal", "family", "work"];
const PAGE = 30;
const BATCH = 100;

let partition = {};
let redraw;
let hasModel;
const names = new Map();

function select(label, choices, current, onchange) {
  const options = choices.map(([value, text]) => el("option", { value, selected: value === current }, text));
  return el("label.field", el("small", label), el("select", { onchange }, options));
}

const named = (group, values) => values.map((value) => [value, term(group, value)]);

export default async function memories(_, archive) {
  hasModel = archive.has_model;
  names.clear();
  const { partitions } = await get("/memories/status");
  const body = el("div");
  const show = (tab) => fill(body, tab === "audit" ? auditLog() : browser());
  let tab = "memories";
  const choice = tabs([["memories", t("view.memories")], ["audit", t("memory.audit")]], tab, (picked) => show((tab = picked)));
  const labels = partitions.map(({ persona, project }, at) => [at, `${persona} / ${project}`]);
  partition = {};
  const pickPartition = ({ target }) => {
    const picked = partitions[target.value];
    partition = picked ? { persona_id: picked.persona, project_id: picked.project } : {};
    show(tab);
  };
  const partitionField = partitions.length > 1 && select(t("memory.partition"), [["", t("memory.usual")], ...labels], "", pickPartition);
  return el(".scroll", el(".sheet.narrow", el("header.toolbar", choice, partitionField), show(tab)));
}

function browser() {
  const filter = { status: "active" };
  const list = el(".results");
  const banner = el(".contents");
  const input = el("input", { type: "search", maxlength: 500, placeholder: t("memory.find"), "aria-label": t("memory.find") });
  const page = async (before) => {
    if (!input.value.trim()) {
      const found = await get("/memories", { ...partition, ...filter, before, limit: PAGE });
      return [found.memories.map(memoryCard), found.next_before];
    }
    const question = {
      query: input.value,
      top_k: 50,
      history: filter.status === "all",
      kinds: filter.kind ? [filter.kind] : [],
      primary_domain: filter.domain || null,
      allow_cross_domain: !filter.domain,
    };
    return [(await send("POST", "/memories/search", question, partition)).memories.map(memoryCard), null];
  };
  const showList = () => load(list, () => paged(page, empty(t("memory.none"), el("p", t("memory.none.hint")))));
  redraw = () => [load(banner, pending), showList()];
  const narrow = (name) => (event) => {
    filter[name] = event.target.value;
    showList();
  };
  const fields = el(
    ".fields",
    onTyping(input, showList),
    select(t("memory.kind"), [["", t("all")], ...named("memory", KINDS)], "", narrow("kind")),
    select(t("memory.domain"), [["", t("all")], ...named("domain", DOMAINS)], "", narrow("domain")),
    select(t("memory.status"), [["active", t("status.active")], ["all", t("memory.with_past")]], "active", narrow("status")),
  );
  return [fields, redraw()];
}

async function pending() {
  const { pending: waiting } = await get("/memories/status", partition);
  const extract = async ({ currentTarget: button }) => {
    const warning = el("p", t("memory.extract.confirm", { n: BATCH }));
    if (hasModel && !(await ask(button.textContent, warning, button.textContent))) return;
    button.disabled = true;
    await send("POST", "/memories/extract", { ...partition, limit: BATCH }).finally(redraw);
  };
  const action = el("button", { onclick: extract }, t("memory.extract", { n: Math.min(waiting, BATCH) }));
  return waiting > 0 && el("section.card.notice.inline", el("p", t("memory.pending", { n: waiting })), action);
}

function validity({ valid_from: from, valid_until: until }) {
  return until ? `${day(from)} – ${day(until)}` : t("memory.since", { day: day(from) });
}

const when = (time) => (clock(time) === "00:00" ? day(time) : moment(time));

function quotes(memory) {
  const others = memory.evidence.filter(({ quote }) => !memory.text.includes(quote));
  return others.slice(0, 5).map(({ quote, message_id: id }) => el("blockquote", quote, id && citation(id)));
}

/** The text, and then any quote that it does not simply repeat. */
function statement(memory, words = memory.text) {
  const repeated = memory.evidence.filter(({ quote, message_id: id }) => id && memory.text.includes(quote));
  const sources = repeated.slice(0, 5).map(({ message_id: id }) => citation(id));
  return [el("p.statement", el("span.words", words), sources), quotes(memory)];
}

/** A subject is `user` or `p12`, or a relative of theirs, whom the memory's text names. */
function subject(memory) {
  const id = memory.subject.match(/^p(\d+)/)?.[1];
  if (!id) return el("b", t("me"));
  if (!names.has(id)) names.set(id, get(`/archive/people/${id}`).then(({ person }) => person.name, () => ""));
  const link = el("a", { href: `#/people/p${id}` });
  names.get(id).then((name) => (memory.text.startsWith(name) ? link.remove() : fill(link, el("b", name))));
  return link;
}

function memoryCard(memory) {
  const isActive = memory.status === "active";
  const about = [
    term("domain", memory.domain),
    memory.happens_at ? when(memory.happens_at) : validity(memory),
    t("memory.confidence", { share: percent(memory.confidence) }),
  ];
  const state = !isActive && el("span.tag", term("status", memory.status));
  const button = (key, action) => el("button.quiet", { onclick: () => action(memory, card) }, t(`memory.${key}`));
  const card = el(
    `article.card.memory${isActive ? "" : ".past"}`,
    el("header", el(`span.tag.${memory.kind}`, term("memory", memory.kind)), state, subject(memory), el("small", about.filter(Boolean).join(" · "))),
    // The header gives the date that the text ends with.
    statement(memory, memory.happens_at ? memory.text.replace(/ \(\d{4}-[\d :-]+\)$/, "") : memory.text),
    el(
      "footer",
      isActive && button("correct", correct),
      isActive && memory.kind === "task" && button("finish", () => change(memory, card, { status: "done" })),
      button("history", history),
      button("delete", remove),
    ),
  );
  return card;
}

async function change(memory, card, fields) {
  const changed = memoryCard(await send("PATCH", `/memories/${memory.memory_id}`, fields, partition));
  card.replaceWith(changed);
  changed.querySelector("button").focus();
}

async function correct(memory, card) {
  // An old episode may be listed as its gist, and it is the whole text that gets corrected.
  if (memory.is_gist) memory = await get(`/memories/${memory.memory_id}`, partition);
  const text = el("textarea", { required: true, rows: 3, maxlength: 2000, "aria-label": t("memory.correct") }, memory.text);
  const kind = select(t("memory.kind"), named("memory", KINDS), memory.kind);
  const domain = select(t("memory.domain"), named("domain", DOMAINS), memory.domain);
  const form = [text, el(".fields", kind, domain), el("p.hint", t("memory.correct.note"))];
  if (!(await ask(t("memory.correct"), form, t("save")))) return;
  const typed = { text: text.value.trim(), kind: kind.control.value, domain: domain.control.value };
  const edits = Object.entries(typed).filter(([name, value]) => value !== memory[name]);
  if (edits.length) await change(memory, card, Object.fromEntries(edits));
}

async function history(memory) {
  const { memories: versions } = await get(`/memories/${memory.memory_id}/history`, partition);
  const version = (item) => {
    const state = `${validity(item)} · ${term("status", item.status)}`;
    return el(item.status === "active" ? "li.now" : "li", el("small", state), statement(item));
  };
  const dialog = modal(t("memory.history"), el("ol.timeline", versions.map(version)));
  dialog.addEventListener("click", ({ target }) => target.closest(".citation") && dialog.close());
}

async function remove(memory, card) {
  const warning = [el("p.words", memory.text), el("p.hint", t("memory.delete.note"))];
  if (!(await ask(t("memory.delete"), warning, t("delete"), { isDangerous: true }))) return;
  await send("DELETE", `/memories/${memory.memory_id}`, null, partition);
  card.nextElementSibling?.querySelector("button")?.focus();
  card.remove();
  toast(t("memory.deleted"));
}

function auditLog() {
  const line = ({ time, action, reason, text, query, message_id: id }) => {
    const what = el("div", el("p", text || query, id && citation(id)), el("small", term("reason", reason.replace(/:.*|_\d+$/, ""))));
    return el(".audit", el("span.tag", term("action", action)), what, el("small", moment(time)));
  };
  const page = async (before) => {
    const { entries, next_before: next } = await get("/memories/audit/recent", { ...partition, before, limit: 50 });
    return [entries.map(line), next];
  };
  return load(el("section.card"), () => paged(page, el("p.hint", t("memory.audit.none"))));
}
