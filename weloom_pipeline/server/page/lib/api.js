// The public HTTP API. Where the server wants a token, it is asked for once and kept for this tab.
import { el } from "./dom.js";
import { ask } from "./dialogs.js";
import { explained, t } from "./language.js";

let askingForToken;

function authorization() {
  const token = sessionStorage.getItem("token");
  // A header carries bytes, so a token beyond ASCII goes as its UTF-8.
  return token ? { authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` } : {};
}

async function askForToken() {
  const input = el("input", { type: "password", required: true, autocomplete: "off", "aria-label": t("token.title") });
  const hint = el("p", t(sessionStorage.getItem("token") ? "token.wrong" : "token.hint"));
  if (!(await ask(t("token.title"), [hint, input], t("token.unlock")))) throw new Error(t("token.hint"));
  sessionStorage.setItem("token", input.value.trim());
}

function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const pairs = given.flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

function failure(answer, status) {
  const detail = answer?.detail ?? answer?.error?.message;
  const text = Array.isArray(detail) ? detail.map((fault) => `${fault.loc.at(-1)}: ${fault.msg}`).join("; ") : detail;
  return Object.assign(new Error(text ? explained(text) : t("error.server", { status })), { status });
}

async function request(method, path, body, signal) {
  const sent = authorization();
  const headers = { ...sent, ...(body && { "content-type": "application/json" }) };
  const response = await fetch(path, { method, headers, body: body && JSON.stringify(body), signal }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(t("error.offline"));
  });
  if (response.status === 401) {
    if (sent.authorization === authorization().authorization) {
      await (askingForToken ??= askForToken().finally(() => (askingForToken = null)));
    }
    return request(method, path, body, signal);
  }
  if (!response.ok) throw failure(await response.json().catch(() => null), response.status);
  return response;
}

export async function get(path, query, signal) {
  return (await request("GET", withQuery(path, query), null, signal)).json();
}

export async function send(method, path, body, query) {
  const response = await request(method, withQuery(path, query), body);
  return response.status === 204 ? null : response.json();
}

/** Posts, and yields each line of JSON in the answer as it arrives. */
export async function* events(path, body, signal) {
  const reader = (await request("POST", path, body, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done; ) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line) yield JSON.parse(line);
  }
}

/** Sends a file from disk. Unlike fetch, XMLHttpRequest says how far it has come. */
export function upload(path, query, file, onProgress) {
  return new Promise((resolve, reject) => {
    const transfer = new XMLHttpRequest();
    transfer.open("PUT", withQuery(path, query));
    transfer.responseType = "json";
    const headers = { ...authorization(), "content-type": "application/octet-stream" };
    for (const header of Object.entries(headers)) transfer.setRequestHeader(...header);
    transfer.upload.onprogress = (event) => onProgress(event.loaded);
    transfer.onload = () => (transfer.status < 300 ? resolve() : reject(failure(transfer.response, transfer.status)));
    transfer.onerror = () => reject(new Error(t("error.offline")));
    transfer.send(file);
  });
}
