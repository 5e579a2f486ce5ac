// The list of people and groups, beside the one that is open.
import { get } from "../lib/api.js";
import { empty, load, tabs } from "../lib/dialogs.js";
import { OWNER, directory, directoryLink } from "../lib/directory.js";
import { el, fill, icon } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { groupProfile, personProfile } from "./profile.js";

let frame;

export default async function people([key], archive) {
  if (!archive.messages) return empty(t("nothing.title"), el("a.button", { href: "#/home" }, t("nothing.import")));
  const shown = key || (await firstKey());
  if (!frame?.root.isConnected || frame.archive !== archive) frame = makeFrame(archive, shown[0] === "c");
  frame.root.classList.toggle("picked", Boolean(key));
  frame.shown = shown;
  for (const link of frame.root.querySelectorAll("aside a.row")) mark(link);
  const back = el("a.back", { href: "#/people" }, icon("back"), t("view.people"));
  const profile = shown[0] === "c" ? groupProfile : personProfile;
  load(frame.detail, async () => el(".scroll", el(".sheet", back, await profile(shown.slice(1)))));
  return frame.root;
}

async function firstKey() {
  const { people: first } = await get("/archive/people", { limit: 2 });
  return `p${first.find((person) => person.person_id !== OWNER)?.person_id ?? OWNER}`;
}

function mark(link) {
  link.ariaCurrent = link.hash === `#/people/${frame.shown}` ? "true" : null;
  return link;
}

function makeFrame(archive, startsOnGroups) {
  const list = el(".directory");
  const detail = el(".detail");
  const show = (source) => fill(list, directory(source, (item) => mark(directoryLink(item))));
  const source = startsOnGroups ? "groups" : "people";
  const kinds = tabs([["people", t("people.people")], ["groups", t("people.groups")]], source, show);
  return { archive, detail, root: el(".split-view", el("aside", kinds, show(source)), detail) };
}
