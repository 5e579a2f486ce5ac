// Questions, notices and the places where a view waits or fails.
import { el, fill, iconButton } from "./dom.js";
import { t } from "./language.js";

export function modal(title, ...content) {
  const dialog = el("dialog.modal", { "aria-label": title, onclose: () => dialog.remove() });
  const heading = el("header", el("h2", title), iconButton("close", t("close"), () => dismiss(dialog)));
  document.body.append(fill(dialog, heading, content));
  dialog.showModal();
  dialog.querySelector("input, textarea")?.focus();
  return dialog;
}

/** The close event comes later, and what is typed until then may go to a view that is about to be replaced. */
export function dismiss(dialog) {
  dialog.close();
  dialog.remove();
}

/** A modal that resolves to what its `content(answer)` answers, or to undefined if the user backs out. */
export function question(title, content) {
  return new Promise((resolve) => {
    const answer = (value) => {
      dismiss(dialog);
      resolve(value);
    };
    const dialog = modal(title, content(answer));
    dialog.addEventListener("close", () => resolve());
  });
}

/** Resolves to true if the user went ahead. Fields in `content` are validated first. */
export function ask(title, content, verb, { isDangerous = false } = {}) {
  return question(title, (answer) => {
    const cancel = el("button", { type: "button", onclick: () => answer(false) }, t("cancel"));
    const confirm = el(isDangerous ? "button.danger" : "button.primary", verb);
    const onsubmit = (event) => {
      event.preventDefault();
      answer(true);
    };
    return el("form", { onsubmit }, content, el("footer", cancel, confirm));
  });
}

const toasts = document.body.appendChild(el(".toasts", { role: "status" }));

export function toast(text, { isError = false } = {}) {
  const note = toasts.appendChild(el(isError ? "p.toast.error" : "p.toast", text));
  setTimeout(() => note.remove(), isError ? 9000 : 4000);
}

// A failed action is told to the user here, so that no button needs a catch of its own.
addEventListener("unhandledrejection", (event) => {
  if (event.reason?.name === "AbortError") event.preventDefault();
  else toast(event.reason?.message ?? String(event.reason), { isError: true });
});

export const empty = (title, ...rest) => el(".empty", el("h2", title), rest);

/** Fills `node` with what `make` gives, or with the failure and a way to try again. The latest call wins. */
export function load(node, make) {
  node.loading?.abort();
  const { signal } = (node.loading = new AbortController());
  node.setAttribute("aria-busy", "true");
  const retry = el("button", { onclick: () => load(node, make) }, t("retry"));
  make(signal)
    .catch((error) => el(".failure", { role: "alert" }, el("p", error.message), retry))
    .then((content) => {
      if (signal.aborted) return;
      // Putting the same element back would lose its focus and its place.
      if (content !== node.firstChild) fill(node, content);
      node.removeAttribute("aria-busy");
    });
  return node;
}

/** A list that grows by pages. `page(cursor)` gives `[nodes, next cursor or null]`. */
export async function paged(page, whenEmpty, cursor) {
  const [nodes, next] = await page(cursor);
  if (next == null) return nodes.length || cursor != null ? nodes : [whenEmpty];
  const more = el("button.more", { type: "button" }, t("more"));
  more.onclick = async () => {
    more.disabled = true;
    const added = await paged(page, null, next).finally(() => (more.disabled = false));
    more.replaceWith(...added);
    (added[0]?.querySelector("a, button") ?? added[0])?.focus();
  };
  return [...nodes, more];
}

export function tabs(choices, current, onPick) {
  const buttons = choices.map(([value, label]) => {
    const onclick = ({ currentTarget }) => {
      for (const button of buttons) button.setAttribute("aria-pressed", button === currentTarget);
      onPick(value);
    };
    return el("button", { type: "button", "aria-pressed": value === current, onclick }, label);
  });
  return el(".tabs", { role: "group" }, buttons);
}
