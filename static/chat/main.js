// The chat page's entry point: the open conversation, the URL, and global keyboard shortcuts.
import { setDrawer } from "../navigation.js";
import { drawComposer, focusComposer, openDraft, renameDraft, startComposer } from "./composer.js";
import { announce, byId, isComposing, isPlainClick, toast } from "./controls.js";
import { Conversation } from "./conversation.js";
import { clearFiles, startFiles } from "./files.js";
import { startModels } from "./models.js";
import { drawRating } from "./rating.js";
import { markCurrent, refreshSidebar, sidebar } from "./sidebar.js";
import { clearSuggestions, suggest } from "./suggestions.js";
import { startWelcome } from "./welcome.js";
import { chosenWorkspace, offerWorkspace, startWorkspaces } from "./workspaces.js";

const CHAT_PATH = /^\/(?:c\/([^/]+))?$/;
const READERS = new Map(Object.entries(JSON.parse(byId("readers").textContent)));
let current = null;

function hint({ canWrite, isPrivate, isRunning, canStop }) {
  if (!canWrite) return "This conversation is shared with you only to read.";
  if (isRunning && !canStop) return "A reply is still being written.";
  return isPrivate ? "Private: nothing in this chat is stored." : "This chat is remembered. Say “forget…” to undo.";
}

function audience({ id, readers, workspace, isPrivate, hasNoChatId }) {
  const others = id && readers ? readers : isPrivate ? [] : (READERS.get(workspace ?? "default") ?? []);
  const names = new Intl.ListFormat("en").format(others);
  return [
    others.length && `${names} can read this chat, so it draws only on “${workspace ?? "default"}”.`,
    hasNoChatId && "The app that this chat came from sends no chat id, so its temporary chats are stored too. See Settings.",
  ]
    .filter(Boolean)
    .join(" ");
}

function draw() {
  const { id, title, workspace, messages, isPrivate, isRunning, isLoading, canStop, canWrite } = current;
  const isEmpty = !id && !messages.length;
  if (id && location.pathname === "/") {
    history.replaceState(null, "", `/c/${id}`);
    renameDraft(id);
  }
  byId("title").textContent = title || (isPrivate ? "Private chat" : isLoading ? "" : "New chat");
  document.title = title ? `${title} · Recollect` : "Recollect";
  Object.assign(byId("place"), { textContent: workspace, hidden: !workspace });
  Object.assign(byId("scenario"), { value: current.scenario ?? "", disabled: !canWrite || isRunning });
  const note = audience(current);
  Object.assign(byId("audience"), { textContent: note, hidden: !note });
  byId("private").ariaPressed = isPrivate;
  byId("welcome").hidden = !isEmpty || isPrivate;
  byId("private-welcome").hidden = !isEmpty || !isPrivate;
  byId("emptied").hidden = !id || isLoading || messages.length > 0;
  byId("app").classList.toggle("private", isPrivate);
  byId("app").classList.toggle("running", isRunning);
  if (isRunning) clearSuggestions();
  drawComposer({ isRunning, isLoading, canStop, canWrite, hint: hint(current) });
  drawRating(current);
  markCurrent(id);
}

function openAddress() {
  const id = location.pathname.match(CHAT_PATH)[1] ?? null;
  const messageId = location.hash.slice(1);
  setDrawer(false);
  if (id && id === current?.id) return current.show(messageId);
  const isPrivate = !id && new URLSearchParams(location.search).has("private");
  current?.close();
  current = new Conversation({ id, isPrivate, workspace: id ? null : chosenWorkspace() });
  const opened = current;
  opened.addEventListener("change", () => opened === current && draw());
  opened.addEventListener("stored", () => {
    if (opened.id) offerWorkspace(opened.workspace ?? "default");
    refreshSidebar();
  });
  opened.addEventListener("answered", ({ detail }) => isPrivate || suggest(opened, detail));
  opened.addEventListener("emptied", () => go("/", "replaceState"));
  opened.addEventListener("missing", () => {
    toast("That conversation is not there. It may have been deleted.");
    go("/", "replaceState");
  });
  clearSuggestions();
  clearFiles();
  openDraft(isPrivate ? null : (id ?? "new"));
  opened.open(messageId);
  focusComposer();
}

function go(address, how = "pushState") {
  history[new URL(address, location).href === location.href ? "replaceState" : how](null, "", address);
  openAddress();
}

function workspaceChanged() {
  refreshSidebar();
  if (current.id || current.isRunning) return go(current.isPrivate ? "/?private" : "/");
  current.workspace = chosenWorkspace();
  draw();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a:not([target])");
  if (!link || event.defaultPrevented || !isPlainClick(event) || !CHAT_PATH.test(link.pathname)) return;
  event.preventDefault();
  go(link.href);
});

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || isComposing(event) || document.querySelector("dialog[open]")) return;
  const command = (event.ctrlKey || event.metaKey) && `${event.shiftKey ? "shift+" : ""}${event.key?.toLowerCase()}`;
  if (event.key === "Escape" && current.canStop) current.stop();
  else if (command === "shift+o") go("/");
  else return;
  event.preventDefault();
});

document.addEventListener("forgotten", ({ detail }) => {
  clearSuggestions();
  announce("");
  current.forgot(detail);
  refreshSidebar();
  focusComposer();
});

sidebar.addEventListener("listed", ({ detail: chats }) => {
  current.title = chats.find(({ id }) => id === current.id)?.title ?? current.title;
  draw();
});
sidebar.addEventListener("deleted", ({ detail: id }) => {
  if (id === current.id) go("/", "replaceState");
  else if (current.id) current.reload(); // its replies may have quoted the deleted conversation
});

addEventListener("popstate", openAddress);
byId("private").onclick = () => go(current.isPrivate ? "/" : "/?private");
byId("scenario").onchange = ({ target }) => {
  current.scenario = target.value || null;
  focusComposer();
};
byId("latest").onclick = () => {
  current.transcript.showEnd();
  focusComposer();
};
startComposer({ onSend: (text) => current.send(text), onStop: () => current.stop() });
startFiles(
  () => current,
  () => {
    refreshSidebar();
    focusComposer();
  },
);
startModels();
startWorkspaces(workspaceChanged);
startWelcome({
  onChange: workspaceChanged,
  onAsk: (question, workspace) => Object.assign(current, { workspace }).send(question),
});
openAddress();
refreshSidebar();
