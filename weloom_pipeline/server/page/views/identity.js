// Who is who: link and unlink accounts, and forget a person.
import { get, send } from "../lib/api.js";
import { ask, dismiss, modal, toast } from "../lib/dialogs.js";
import { OWNER, choose, platformsOf } from "../lib/directory.js";
import { el } from "../lib/dom.js";
import { t, term } from "../lib/language.js";
import { refresh, rename } from "../lib/route.js";

function changed(key, notice) {
  rename(`people/${key}`);
  refresh();
  if (notice) toast(notice);
}

async function link(person, other) {
  const label = (who) => `${who.name} (${platformsOf(who)})`;
  const joinsOwner = [person, other].some((who) => who.person_id === OWNER);
  const question = t(joinsOwner ? "link.owner" : "link.question", { first: label(person), second: label(other) });
  if (!(await ask(t("link.title"), el("p", question), t("link.do")))) return;
  const linked = await send("POST", "/archive/links", { person_ids: [person.person_id, other.person_id] });
  changed(`p${linked.person_id}`, t("link.done"));
}

async function unlink(account) {
  const person = await send("DELETE", `/archive/links/${account.account_id}`);
  changed(`p${person.person_id}`, t("link.undone"));
}

export function namesakeNotice(person, other) {
  const question = t("link.suggest", { name: other.name, platform: platformsOf(other) });
  return el("section.card.notice.inline", el("p", question), el("button", { onclick: () => link(person, other) }, t("link.same")));
}

function copies({ export_files: exports, backups }) {
  const paths = [...exports, ...backups];
  return paths.length > 0 && [el("p", t("forget.copies")), el("ul.paths", paths.map((path) => el("li", el("code", path))))];
}

async function forget(person) {
  const address = `/archive/people/${person.person_id}`;
  const plan = await get(`${address}/forgetting`);
  const listed = (key, names) => names.length > 0 && el("li", t(key, { names: names.join(t("comma")) }));
  const losses = el(
    "ul.losses",
    el("li", t("messages", { n: plan.messages })),
    listed("forget.chats", plan.chats),
    listed("forget.groups", plan.other_chats),
    listed("forget.files", plan.deleted_files),
    el("li", t("forget.derived")),
  );
  const consent = el("label.check", el("input", { type: "checkbox", required: true }), t("forget.consent"));
  const title = t("forget.title", { name: person.name });
  if (!(await ask(title, [el("p", t("forget.intro")), losses, copies(plan), consent], t("forget.do"), { isDangerous: true }))) return;
  const waiting = modal(title, el("progress"));
  const gone = await send("DELETE", address).finally(() => dismiss(waiting));
  changed("");
  modal(t("forget.done", { n: gone.messages }), copies(gone));
}

export function accountsCard(person) {
  const account = (item) => {
    const about = el("span.lines", el("b", item.name), el("small", `${term("platform", item.platform)} · ${item.source_id}`));
    return el("li", about, person.accounts.length > 1 && el("button.quiet", { onclick: () => unlink(item) }, t("link.undo")));
  };
  const pickOther = async () => {
    const other = await choose(t("link.pick"), "people", { except: person.person_id });
    if (other) await link(person, other);
  };
  return el(
    "section.card.accounts",
    el("h3", t("people.accounts")),
    el("ul", person.accounts.map(account)),
    person.aliases.length > 0 && el("p.hint", t("people.aliases", { names: person.aliases.join(t("comma")) })),
    el(
      ".actions",
      el("button", { onclick: pickOther }, t("link.pick")),
      person.person_id !== OWNER && el("button.quiet.warning", { onclick: () => forget(person) }, t("forget.start")),
    ),
  );
}
