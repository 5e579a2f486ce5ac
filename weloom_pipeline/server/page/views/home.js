// What the archive holds, what needs attention, and how to add to it.
import { get } from "../lib/api.js";
import { ask, load } from "../lib/dialogs.js";
import { directoryLink } from "../lib/directory.js";
import { el, icon } from "../lib/dom.js";
import { importFiles, rejection, startJob } from "../lib/jobs.js";
import { compact, duration, explained, moment, money, month, number, t, term } from "../lib/language.js";

export default async function home(_, archive) {
  const waiting = load(el(".contents"), attention);
  if (!archive.messages) {
    const hero = el("header.hero", el("h1", t("home.welcome")), el("p", t("home.welcome.note")));
    return el(".scroll", el(".sheet", hero, dropZone(), waiting, exportGuide(true)));
  }
  const span = t("home.span", { first: month(archive.first_time), last: month(archive.last_time) });
  const title = archive.owner ? t("home.title", { name: archive.owner }) : t("home.untitled");
  const hero = el("header.hero", el("h1", title), el("p", span, archive.is_sample && el("span.tag", t("home.sample"))));
  const count = (key) => el("div", el("b", number(archive[key])), el("small", t(`count.${key}`, { n: archive[key] })));
  const cards = el(
    ".grid",
    card(t("home.people"), load(el(".rows"), closest)),
    reportsCard(),
    card(t("home.files"), load(el("div"), files)),
    el(".column-of-cards", dropZone(), pipeline(archive)),
  );
  return el(".scroll", el(".sheet", hero, el(".counts", ["messages", "people", "chats"].map(count)), waiting, cards, exportGuide(false)));
}

const card = (title, ...content) => el("section.card", el("h3", title), content);

async function closest() {
  const { people } = await get("/archive/people", { limit: 6 });
  const others = people.filter((person) => person.person_id).slice(0, 5);
  return others.map((person) => directoryLink(person));
}

async function attention() {
  const { rejected: n, rejected_files: rejected, questions, needs_build: isStale, new_files: fresh } = await get("/archive/status");
  const build = el("button.primary", { onclick: () => startJob("build") }, t("home.build"));
  return [
    isStale && el("section.card.notice.inline", el("p", fresh ? t("home.new_files", { n: fresh }) : t("home.stale")), build),
    questions.length > 0 && el("section.card.notice", el("h3", t("home.questions")), questions.map((text) => el("p", explained(text)))),
    rejected.length > 0 &&
      el("section.card.notice", el("h3", t("job.rejected", { n })), el("ul.rejected", rejected.map(rejection))),
  ];
}

async function files() {
  const { files: latest, total } = await get("/archive/files", { limit: 5 });
  const line = ({ path, format, rows_read: n, imported_at: time }) => {
    const about = [term("platform", format), t("messages", { n }), moment(time)].join(" · ");
    return el("li.lines", el("b", { title: path }, path.split(/[\\/]/).at(-1)), el("small", about));
  };
  return [el("ul.files", latest.map(line)), el("p.hint", t("home.files.total", { n: total }))];
}

/** Pricing a large archive takes a while, and nothing else here waits for it. */
function reportsCard() {
  const state = load(el("div", el("p.hint", t("estimate.waiting"))), analysis);
  return card(t("home.reports"), state, el(".actions", el("a.button", { href: "#/reports" }, t("home.read"))));
}

async function analysis() {
  const { missing, stale, failed, estimate } = await get("/archive/analysis");
  const names = (key, list) => {
    const some = list.slice(0, 4).join(t("comma")) + (list.length > 4 ? "…" : "");
    return list.length > 0 && el("p.state", el("b", t(`home.reports.${key}`, { n: list.length })), el("small", some));
  };
  const isBehind = missing.length + stale.length + failed.length > 0;
  const price = money(estimate);
  const figures = el(
    "dl.estimate",
    [
      ["cost", price],
      ["calls", number(estimate.calls)],
      ["tokens", compact(estimate.input_tokens + estimate.output_tokens)],
      ["time", duration(estimate.seconds)],
    ].map(([key, value]) => el("div", el("dt", t(`estimate.${key}`)), el("dd", value))),
  );
  const write = async () => {
    const warning = el("p", t("home.analyze.confirm", { price }));
    if (!estimate.has_model || (await ask(t("home.analyze"), warning, t("home.analyze")))) startJob("analyze");
  };
  const hasWork = isBehind || (estimate.has_model && estimate.calls > 0);
  return [
    isBehind ? [names("missing", missing), names("stale", stale), names("failed", failed)] : el("p.state.good", t("home.reports.fresh")),
    estimate.calls > 0 && [el("p.hint", t(estimate.has_model ? "estimate.next" : "estimate.would")), figures],
    estimate.has_model && estimate.is_over_budget && el("p.hint.warning", t("estimate.over", { n: estimate.budget_tokens })),
    hasWork && el(".actions", el("button.primary", { onclick: write }, t(estimate.has_model ? "home.analyze" : "home.analyze.local"))),
  ];
}

function dropZone() {
  const chooser = (label, attributes) => {
    const onchange = () => {
      importFiles([...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
      input.value = "";
    };
    const input = el("input", { type: "file", hidden: true, onchange, ...attributes });
    return [el("button", { onclick: () => input.click() }, label), input];
  };
  return el(
    "section.drop",
    icon("upload"),
    el("h3", t("drop.title")),
    el("p.hint", t("drop.note")),
    el(".actions", chooser(t("drop.files"), { multiple: true }), chooser(t("drop.folder"), { webkitdirectory: true })),
  );
}

function pipeline(archive) {
  const link = el("a.button", { href: archive.dagster_url, target: "_blank", rel: "noreferrer" }, "Dagster", icon("outside"));
  return el("section.card.inline", el("p.hint", t("home.dagster"), " ", el("code", "weloom ui")), link);
}

function exportGuide(isOpen) {
  const source = (key) => el("section.card", el("h3", t(`guide.${key}`)), el("p", t(`guide.${key}.how`)));
  const sources = el(".grid.three", ["wechat", "qq", "telegram", "whatsapp", "assistants"].map(source), demoCard());
  return el("details.guide", { open: isOpen }, el("summary", t("guide.title")), sources);
}

function demoCard() {
  return el("section.card", el("h3", t("guide.demo")), el("p", t("guide.demo.how"), " ", el("code", "weloom demo --serve")));
}
