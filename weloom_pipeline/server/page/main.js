// The frame around the views, and the choice of view from the address.
import { get } from "./lib/api.js";
import { load } from "./lib/dialogs.js";
import { el, icon, iconButton } from "./lib/dom.js";
import { resumeJob } from "./lib/jobs.js";
import { switchLanguage, t, useZone } from "./lib/language.js";
import { showMessage } from "./lib/reader.js";
import { currentRoute, go } from "./lib/route.js";
import chat from "./views/chat.js";
import home from "./views/home.js";
import memories from "./views/memories.js";
import people from "./views/people.js";
import reports from "./views/reports.js";
import search from "./views/search.js";

const VIEWS = { home, chat, people, reports, search, memories };
const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", (root.dataset.theme = wanted === system ? "" : wanted));
}

const links = Object.keys(VIEWS).map((name) => el("a", { href: `#/${name}` }, icon(name), el("span", t(`view.${name}`))));
const brand = el("a.brand", { href: "#/home" }, el("img", { src: "/page/logo.svg", alt: "" }), el("span", "WeLoom"));
const switches = el(
  ".switches",
  el("button.round", { onclick: switchLanguage, "aria-label": t("language.switch") }, t("language.other")),
  iconButton("theme", t("theme.switch"), switchTheme),
);
const main = el("main", { tabindex: -1 });
const skip = el("button.skip", { onclick: () => main.focus() }, t("skip"));
document.body.prepend(skip, el("header.rail", brand, el("nav", links), switches), main);

let drawn;
let archive;

async function render() {
  const { path, view, parts, message } = currentRoute();
  const name = Object.hasOwn(VIEWS, view) ? view : "home";
  const summary = () => {
    return (archive ??= get("/archive").then((found) => {
      useZone(found.timezone);
      resumeJob(found.job);
      return found;
    }, (error) => {
      archive = null;
      throw error;
    }));
  };
  if (path !== drawn) {
    drawn = path;
    if (name === "home") archive = null;
    document.title = `${t(`view.${name}`)} · WeLoom`;
    for (const link of links) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
    load(main, async () => VIEWS[name](parts, await summary()));
  }
  if (message) await summary();
  showMessage(message);
}

addEventListener("hashchange", render);
addEventListener("renamed", () => {
  drawn = currentRoute().path;
  showMessage(null);
});
addEventListener("refresh", () => {
  drawn = archive = null;
  render();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea") || document.querySelector(":modal")) return;
  event.preventDefault();
  go("search");
  main.querySelector(".query input")?.focus();
});
render();
