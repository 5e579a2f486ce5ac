// What a new conversation opens with: who the twin is, what it may know, and what would make it better.
import { get, send } from "../lib/api.js";
import { ask, empty, toast } from "../lib/dialogs.js";
import { OWNER } from "../lib/directory.js";
import { avatar, el } from "../lib/dom.js";
import { money, t } from "../lib/language.js";

export async function twinIntroduction(twin, ids) {
  if (!twin) return empty(t("chat.pick"));
  const [persona, archive] = await Promise.all([get("/twin/persona", ids), get("/archive")]);
  const isOwner = ids.person_id === OWNER;
  const knows = t(isOwner ? "chat.knows.owner" : "chat.knows.contact", { n: persona.bubbles, name: persona.name });
  const wantsProfile = persona.has_model && !persona.has_profile && !isOwner && !ids.until;
  return el(
    ".empty",
    avatar(persona.name),
    el("h2", t(isOwner ? "chat.hello.owner" : "chat.hello", { name: persona.name })),
    el("p", knows),
    ids.until && el("p", t("chat.knows.until", { day: ids.until })),
    !persona.has_model && el("p.hint", t(archive.is_sample ? "chat.no_model.sample" : "chat.no_model")),
    wantsProfile && el("button", { onclick: (event) => writeProfile(twin, event.currentTarget) }, t("chat.profile")),
  );
}

async function writeProfile(twin, button) {
  const address = `/twin/persona/${twin.person_id}`;
  const estimate = await get(`${address}/estimate`);
  if (!(await ask(t("chat.profile"), el("p", t("home.analyze.confirm", { price: money(estimate) })), t("chat.profile.do")))) return;
  button.disabled = true;
  await send("POST", `${address}/profile`).finally(() => (button.disabled = false));
  button.remove();
  toast(t("chat.profile.done"));
}
