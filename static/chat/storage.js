// Per-user state that survives a reload of this tab: drafts, the chosen workspace, running turns.
const prefix = `recollect/${document.getElementById("app").dataset.user}/`;

export function loadItem(name) {
  try {
    return sessionStorage.getItem(prefix + name) ?? "";
  } catch {
    return "";
  }
}

export function saveItem(name, text) {
  try {
    if (text) sessionStorage.setItem(prefix + name, text);
    else sessionStorage.removeItem(prefix + name);
  } catch {
    // Storage is full or switched off, and the page works without it.
  }
}
