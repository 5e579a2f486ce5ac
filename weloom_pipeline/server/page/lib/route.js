// The address: `#/view/parts`, plus `?m=12` while a message is open. It holds ids only, never words or names,
// since a browser keeps and may sync its history.

export function currentRoute() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [view, ...parts] = path.split("/");
  return { path, view, parts, message: Number(new URLSearchParams(query).get("m")) || null };
}

export const messageAddress = (id) => `#/${currentRoute().path}?m=${id}`;

export function openMessage(id) {
  // The reader may have scrolled far from the message that the address still names.
  if (currentRoute().message === id) dispatchEvent(new Event("recentre"));
  else location.hash = messageAddress(id);
}

export function go(path) {
  location.hash = `#/${path}`;
}

/** Changes the address of the view on screen without drawing it again. */
export function rename(path) {
  history.replaceState(null, "", `#/${path}`);
  dispatchEvent(new Event("renamed"));
}

/** Draws the view again, after the archive has changed. */
export const refresh = () => dispatchEvent(new Event("refresh"));
