// The message box. It keeps a draft for each conversation, except private ones.
import { byId, grow, isSendKey, isTouch } from "./controls.js";
import { takesKey } from "./requests.js";
import { loadItem, saveItem } from "./storage.js";

const [form, text, send, stop] = ["composer", "text", "send", "stop"].map(byId);
let draftName = null;
let isBusy = false;

function changed() {
  if (draftName) saveItem(draftName, text.value);
  send.disabled = isBusy || text.disabled || !text.value.trim();
  grow(text);
}

export function showProblem(message) {
  byId("problem").textContent = message;
}

export function focusComposer() {
  if (!isTouch.matches) text.focus(); // a keyboard that pops up would cover the reply
}

// `name` is null in a private chat.
export function openDraft(name) {
  draftName = name && `draft/${name}`;
  text.value = name ? loadItem(draftName) : "";
  showProblem("");
  changed();
}

export function renameDraft(name) {
  saveItem(draftName, "");
  draftName = `draft/${name}`;
  changed();
}

// Puts unsent text back in the box, before anything typed since.
export function restoreDraft(unsent) {
  text.value = [unsent, text.value].filter(Boolean).join("\n\n");
  changed();
}

export function drawComposer({ isRunning, isLoading, canStop, canWrite, hint }) {
  if (document.activeElement === stop && !canStop) focusComposer();
  isBusy = isRunning || isLoading;
  text.disabled = !canWrite;
  stop.hidden = !canStop;
  send.hidden = canStop;
  byId("hint").textContent = hint;
  changed();
}

export function startComposer({ onSend, onStop }) {
  form.onsubmit = (event) => {
    event.preventDefault();
    const said = text.value.trim();
    if (isBusy || !said) return;
    text.value = "";
    changed();
    focusComposer();
    onSend(said);
  };
  text.oninput = changed;
  text.onkeydown = (event) => {
    if (takesKey(event) || !isSendKey(event)) return;
    event.preventDefault();
    form.requestSubmit();
  };
  stop.onclick = onStop;
  addEventListener("resize", () => grow(text));
}
