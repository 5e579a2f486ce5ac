// Lists of people and chats, however many there are, and the button that picks one.
import { get } from "./api.js";
import { load, paged, question } from "./dialogs.js";
import { avatar, el, fill, icon, onTyping } from "./dom.js";
import { t, term } from "./language.js";

export const OWNER = 0;
const PAGE = 40;

export function platformsOf(person) {
  return [...new Set(person.accounts.map((account) => term("platform", account.platform)))].join(" + ");
}

const SOURCES = {
  people: (query) => get("/archive/people", query).then(({ people, total }) => [people, total]),
  chats: (query) => get("/archive/chats", query).then(({ chats, total }) => [chats, total]),
  groups: (query) => SOURCES.chats({ ...query, groups_only: true }),
};

function entry(item) {
  const where = item.person_id === OWNER ? t("me") : item.accounts ? platformsOf(item) : term("platform", item.platform);
  const about = [where, t("messages", { n: item.messages })].filter(Boolean).join(" · ");
  return [avatar(item.name), el("span.lines", el("b", item.name), el("small", about))];
}

/** A person or a group, as a link to their page. */
export function directoryLink(item) {
  const key = "person_id" in item ? `p${item.person_id}` : `c${item.chat_id}`;
  return el("a.row", { href: `#/people/${key}` }, entry(item));
}

/** A search box and the list it narrows. `row(item)` makes one entry, or nothing to leave the item out. */
export function directory(source, row) {
  const list = el(".rows");
  const input = el("input", { type: "search", placeholder: t("directory.find"), "aria-label": t("directory.find") });
  const page = async (offset = 0) => {
    const [items, total] = await SOURCES[source]({ name: input.value, offset, limit: PAGE });
    return [items.map(row).filter(Boolean), offset + PAGE < total ? offset + PAGE : null];
  };
  const refresh = () => load(list, () => paged(page, el("p.hint", t("directory.none"))));
  return [onTyping(input, refresh), refresh()];
}

/** Resolves to the item chosen, to null for the `none` choice, or to undefined if the user backs out. */
export function choose(title, source, { none, except = null } = {}) {
  return question(title, (answer) => {
    const button = (item, content) => el("button.row", { onclick: () => answer(item) }, content);
    const [input, list] = directory(source, (item) => item.person_id !== except && button(item, entry(item)));
    return [input, none && button(null, none), list];
  });
}

export function picker(label, source, current, onPick, none) {
  const show = (item) => {
    button.classList.toggle("set", Boolean(item));
    return fill(button, el("small", label), el("span", item?.name ?? none), icon("down"));
  };
  const onclick = async () => {
    const item = await choose(label, source, { none });
    if (item === undefined) return;
    show(item);
    onPick(item);
  };
  const button = el("button.field", { type: "button", "aria-haspopup": "dialog", onclick });
  return show(current);
}

export function dateField(label, value, onPick) {
  const onchange = ({ target }) => target.validity.valid && onPick(target.value);
  return el("label.field", el("small", label), el("input", { type: "date", value, min: "1971-01-01", max: "2999-12-31", onchange }));
}
