// `[m12]`, anywhere, is a link that opens the message; resting on it shows the words.
import { get } from "./api.js";
import { el, fill } from "./dom.js";
import { moment, t, term } from "./language.js";
import { messageAddress, openMessage } from "./route.js";

export function messageLink(selector, id, ...content) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    peek.hidden = true;
    openMessage(id);
  };
  return el(selector, { href: messageAddress(id), "data-message": id, onclick }, content);
}

export const wordsOf = (message) => message.text || `[${term("kind", message.kind)}]`;

const peek = document.body.appendChild(el(".peek", { role: "tooltip", hidden: true }));
let resting;

function preview(link, id) {
  clearTimeout(resting);
  resting = setTimeout(async () => {
    const [message] = (await get("/archive/messages", { ids: id })).messages;
    if (!link.matches(":hover, :focus-visible")) return;
    const heading = message && el("small", `${message.speaker} · ${moment(message.create_time)}`);
    fill(peek, heading, el("p", message ? wordsOf(message) : t("citation.gone"))).hidden = false;
    const { left, top, bottom } = link.getBoundingClientRect();
    peek.style.left = `${Math.max(8, Math.min(left - 24, innerWidth - peek.offsetWidth - 8))}px`;
    peek.style.top = `${top > peek.offsetHeight + 16 ? top - peek.offsetHeight - 8 : bottom + 8}px`;
  }, 250);
}

function hidePreview() {
  clearTimeout(resting);
  peek.hidden = true;
}
for (const event of ["scroll", "hashchange", "pointerdown"]) addEventListener(event, hidePreview, true);

export function citation(id) {
  const link = messageLink("a.citation", id, `m${id}`);
  link.setAttribute("aria-label", t("citation.open", { id: String(id) }));
  for (const event of ["mouseenter", "focus"]) link.addEventListener(event, () => preview(link, id));
  for (const event of ["mouseleave", "blur", "click"]) link.addEventListener(event, hidePreview);
  return link;
}

/** Text, with its citations as links. */
export function cited(text) {
  const pieces = text.split(/ ?\[(m\d{1,15}(?:[,，、 ]+m\d{1,15})*)\]/);
  return pieces.map((piece, at) => (at % 2 ? piece.match(/\d+/g).map((id) => citation(Number(id))) : piece));
}

const DATED = /^\((\d{4}(?:-\d\d){0,2})\) (.*)/s;
const TAGS = new Set("p h1 h2 h3 h4 h5 h6 ul ol li blockquote strong em s code pre hr br table thead tbody tr th td".split(" "));

/** Markdown that the server has parsed: strings, and `{tag, children}`. */
export function prose(nodes) {
  return nodes.map((node) => {
    if (typeof node === "string") return cited(node);
    const [, date, rest] = (node.tag === "li" && DATED.exec(node.children[0])) || [];
    if (date) return el("li.dated", el("time", date), el("div", prose([rest, ...node.children.slice(1)])));
    const element = el(TAGS.has(node.tag) ? node.tag : "span", { start: node.start }, prose(node.children));
    return node.tag === "table" ? el(".table", element) : element;
  });
}

/** One message as a line of evidence. */
export function evidenceLine(message) {
  const source = `${message.speaker} · ${moment(message.create_time)}`;
  return messageLink("a.evidence", message.message_id, el("span", wordsOf(message)), el("small", source));
}
