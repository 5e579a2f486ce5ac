// Import by drop, and the progress of the job that the server is running. It follows the user from view to view.
import { get, send, upload } from "./api.js";
import { ask, toast } from "./dialogs.js";
import { el, fill, icon, iconButton, pause } from "./dom.js";
import { explained, t, term } from "./language.js";
import { refresh } from "./route.js";

const EXPORT = /\.(json|jsonl|ndjson|txt|zip)$/i;
const tray = document.body.appendChild(el("section.tray", { hidden: true, "aria-label": t("job.title") }));
const curtain = document.body.appendChild(el(".curtain", { hidden: true }, icon("upload"), el("h2", t("drop.release"))));
let isBusy = false;

function showProgress(label, done, total) {
  // A step that only says it has begun gets a bar with no value, which browsers animate.
  const bar = el("progress", total > 1 ? { value: done, max: total } : {});
  fill(tray, el("b", label), bar).hidden = false;
}

function showOutcome(...content) {
  fill(tray, iconButton("close", t("close"), () => (tray.hidden = true)), el("div", { role: "status" }, content));
  tray.hidden = false;
}

export function rejection({ path, reason }) {
  return el("li", el("b", { title: path }, path.split(/[\\/]/).at(-1)), el("span", explained(reason)));
}

async function follow(job) {
  for (; job.state === "running"; job = await get("/archive/job")) {
    showProgress(term("task", job.task), job.done, job.total);
    await pause(250);
  }
  const rejected = job.rejected_files.length > 0 && el("ul.rejected", job.rejected_files.map(rejection));
  if (job.state === "failed") showOutcome(el("b", t("job.failed")), el("p", explained(job.error)), rejected);
  else if (job.name === "analyze") showOutcome(el("b", t("job.analyzed")));
  else {
    const known = job.duplicate > 0 && el("p", t("job.known", { n: job.duplicate }));
    const refused = rejected && el("p", t("job.rejected", { n: job.rejected_files.length }));
    showOutcome(el("b", job.new ? t("job.imported", { n: job.new }) : t("job.nothing")), known, refused, rejected);
  }
  // Drawing the chat again would cut a reply short.
  if (!document.querySelector(".messenger")) refresh();
}

async function alone(work) {
  if (isBusy) return toast(t("job.busy"));
  isBusy = true;
  try {
    await follow(await work());
  } catch (error) {
    showOutcome(el("b", t("job.failed")), el("p", error.message));
  } finally {
    isBusy = false;
  }
}

export const startJob = (name) => alone(() => send("POST", "/archive/job", { name }));

export function resumeJob(job) {
  if (job?.state === "running" && !isBusy) alone(async () => job);
}

/** `files` holds `[path, File]`. An export's folder is mostly pictures and voice, which stay where they are. */
export async function importFiles(files) {
  const exports = files.filter(([path]) => EXPORT.test(path) && !/(^|\/)(\.|__MACOSX)/.test(path));
  if (!exports.length) return toast(t("drop.unreadable"), { isError: true });
  const { is_sample: isSample } = await get("/archive");
  if (isSample && !(await ask(t("drop.sample"), el("p", t("drop.sample.note")), t("drop.sample.do")))) return;
  return alone(async () => {
    const batch = [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
    const total = exports.reduce((sum, [, file]) => sum + file.size, 0);
    let sent = 0;
    for (const [name, file] of exports) {
      await upload(`/archive/uploads/${batch}`, { name }, file, (bytes) => showProgress(t("job.copying"), sent + bytes, total));
      sent += file.size;
    }
    return send("POST", "/archive/job", { name: "build", batch });
  });
}

async function filesUnder(entry) {
  if (entry.isFile) {
    return EXPORT.test(entry.name) ? [[entry.fullPath.slice(1), await new Promise(entry.file.bind(entry))]] : [];
  }
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length; ) {
    for (const child of batch) found.push(...(await filesUnder(child)));
  }
  return found;
}

const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
for (const type of ["dragenter", "dragover"]) {
  addEventListener(type, (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    curtain.hidden = false;
  });
}
addEventListener("dragleave", (event) => event.relatedTarget || (curtain.hidden = true));
addEventListener("drop", async (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  curtain.hidden = true;
  // The items are gone once this handler first waits, so every one is taken now.
  const found = [...event.dataTransfer.items].filter((item) => item.kind === "file").map((item) => {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    return entry?.isDirectory ? filesUnder(entry) : [[file.name, file]];
  });
  importFiles((await Promise.all(found)).flat());
});
