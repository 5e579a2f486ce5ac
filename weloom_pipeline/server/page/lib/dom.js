// Every element is made here, and text only ever becomes a text node: nothing on the page parses HTML.

/** `el("button.quiet", {onclick}, "text")`. Attributes are optional; empty children are skipped. */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  if (classes.length) node.className = classes.join(" ");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (name.startsWith("aria-") && value != null) node.setAttribute(name, value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...rest);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return node;
}

const ICONS = {
  home: "M4 11l8-7 8 7v8a1 1 0 0 1-1 1h-4v-6H9v6H5a1 1 0 0 1-1-1z",
  chat: "M20 11.5c0 4-3.6 7-8 7-1 0-2-.2-3-.5L4.5 19.5l1-3.5A6.6 6.6 0 0 1 4 11.5c0-3.9 3.6-7 8-7s8 3.1 8 7z",
  people: "M9 11a3.2 3.2 0 1 0 0-6.4A3.2 3.2 0 0 0 9 11zM3 19.5c.4-3.3 2.8-5.2 6-5.2s5.6 1.9 6 5.2M15.5 5a3.2 3.2 0 0 1 0 5.8M18 14.8c1.7.8 2.8 2.4 3 4.7",
  reports: "M12 6.5C10 5 7 4.6 4 5v13c3-.4 6 0 8 1.5 2-1.5 5-1.9 8-1.5V5c-3-.4-6 0-8 1.5zM12 6.5v13",
  search: "M10.5 17a6.5 6.5 0 1 0 0-13 6.5 6.5 0 0 0 0 13zM15.5 15.5L20 20",
  memories: "M5 19C4 10 10 4 20 4c0 10-5 15-12 14M4 21c2-5 5-8 10-11",
  close: "M6 6l12 12M18 6L6 18",
  back: "M14.5 5.5L8 12l6.5 6.5",
  down: "M7 10l5 5 5-5",
  plus: "M12 5v14M5 12h14",
  send: "M12 19V5M6 11l6-6 6 6",
  upload: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3",
  theme: "M20 14.5A8 8 0 0 1 9.5 4 8.2 8.2 0 1 0 20 14.5z",
  trash: "M5 7h14M10 7V4.5h4V7M7 7l.8 12.5h8.4L17 7",
  voice: "M5 10v4M9.5 6.5v11M14.5 8.5v7M19 10.5v3",
  history: "M12 20a8 8 0 1 0 0-16 8 8 0 0 0 0 16zM12 8v4.5l3 1.5",
  outside: "M8 16l9-9M9.5 7H17v7.5",
};

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = make("svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(make("path")).setAttribute("d", ICONS[name]);
  return svg;
}

export function iconButton(name, label, onclick) {
  return el("button.round", { type: "button", title: label, "aria-label": label, onclick }, icon(name));
}

/** The same name always gets the same colour. A Chinese name shows its last character, as friends would use it. */
export function avatar(name) {
  const letters = [...name.trim()];
  const isChineseName = /^\p{Script=Han}{2,3}$/u.test(name);
  const tone = letters.reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 7);
  const hue = [20, 45, 75, 140, 185, 235, 300, 350][tone % 8];
  return el("span.avatar", { "aria-hidden": "true", "--hue": hue }, letters.at(isChineseName ? -1 : 0) ?? "?");
}

export function debounced(action, wait = 120) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, wait);
  };
}

/** Calls `action` as the text changes, but not for the letters of a character that an IME is still composing. */
export function onTyping(input, action) {
  const later = debounced(action);
  input.addEventListener("input", (event) => event.isComposing || later());
  input.addEventListener("compositionend", later);
  return input;
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
