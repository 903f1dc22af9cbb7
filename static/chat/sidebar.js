// The list of conversations, by date.
import { call } from "../api.js";
import { element } from "../dom.js";
import { byId, fill, iconButton, reporting } from "./controls.js";
import { askForText, confirmDeletion } from "./dialogs.js";
import { chosenWorkspace } from "./workspaces.js";

const PAGE_SIZE = 50;
const DAY = 86_400_000;
const list = byId("chats");
const timeZone = document.body.dataset.zone;
const isoDay = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short" });
const month = new Intl.DateTimeFormat(undefined, { timeZone, month: "long", year: "numeric" });

let chats = [];
let hasMore = false;
let currentId = null;
let newestRequest = 0;

// Events: `listed` and `deleted`.
export const sidebar = new EventTarget();
const tell = (name, detail) => sidebar.dispatchEvent(new CustomEvent(name, { detail }));

function period(timestamp) {
  const moment = new Date(timestamp);
  const days = (Date.parse(isoDay.format()) - Date.parse(isoDay.format(moment))) / DAY;
  if (days < 2) return days < 1 ? "Today" : "Yesterday";
  if (days <= 30) return days <= 7 ? "Previous 7 days" : "Previous 30 days";
  return month.format(moment);
}

async function rename(chat) {
  const title = await askForText("Rename the conversation", "Rename", {
    value: chat.title,
    ariaLabel: "Title",
    maxLength: 500,
  });
  if (!title) return;
  await call("PATCH", `/v1/conversations/${chat.id}`, { title });
  chat.title = title;
  draw();
}

async function remove(chat) {
  const consequence = `“${chat.title}” and all that was remembered from it are deleted for good, with any replies that quoted it. Older backups still hold it.`;
  const withWork = element("input", { type: "checkbox" });
  const option = element("label", { className: "option" }, withWork, "Also the plan items, threads and pages written from it");
  if (!(await confirmDeletion("Delete this conversation?", consequence, "Delete", option))) return;
  await call("DELETE", `/api/v1/chats/${chat.id}?keep_work=${!withWork.checked}`);
  chats = chats.filter(({ id }) => id !== chat.id);
  draw();
  byId("new-chat").focus();
  tell("deleted", chat.id);
}

function row(chat) {
  const { id, title } = chat;
  return element(
    "li",
    {},
    element(
      "a",
      { id: `open-${id}`, href: `/c/${id}`, title, dir: "auto", ariaCurrent: id === currentId ? "page" : null },
      title,
    ),
    iconButton(
      "edit",
      `Rename ${title}`,
      reporting(() => rename(chat)),
      { id: `rename-${id}`, title: "Rename" },
    ),
    iconButton(
      "delete",
      `Delete ${title}`,
      reporting(() => remove(chat)),
      { id: `delete-${id}`, title: "Delete" },
    ),
  );
}

function draw() {
  const focused = list.contains(document.activeElement) && document.activeElement.id;
  const groups = new Map();
  for (const chat of chats) {
    const name = period(chat.updated_at);
    if (!groups.has(name)) groups.set(name, element("ul", { ariaLabel: name }));
    groups.get(name).append(row(chat));
  }
  fill(
    list,
    ...[...groups].flatMap(([name, rows]) => [element("h2", {}, name), rows]),
    !chats.length && element("p", { className: "muted small", role: "status" }, "Your conversations will be listed here."),
    hasMore &&
      element("button", { id: "more-chats", className: "quiet", onclick: () => load(chats.length) }, "Show more"),
  );
  if (focused) byId(focused)?.focus({ preventScroll: true });
  tell("listed", chats);
}

async function load(offset) {
  const request = ++newestRequest;
  const filters = Object.entries({ workspace: chosenWorkspace(), limit: PAGE_SIZE, offset });
  try {
    const page = await call("GET", `/api/v1/chats?${new URLSearchParams(filters.filter(([, value]) => value))}`);
    if (request !== newestRequest) return;
    const fresh = new Set(page.results.map(({ id }) => id));
    chats = [...chats.slice(0, offset).filter(({ id }) => !fresh.has(id)), ...page.results];
    hasMore = Boolean(page.next);
    draw();
  } catch (error) {
    if (request !== newestRequest) return;
    const retry = element("button", { className: "link", onclick: () => load(offset) }, "Try again");
    list.querySelector(".error")?.remove();
    list.prepend(element("p", { className: "error small" }, `${error.message} `, retry));
  }
}

export const refreshSidebar = () => load(0);

export function markCurrent(id) {
  currentId = id;
  for (const link of list.querySelectorAll("a")) link.ariaCurrent = link.id === `open-${id}` ? "page" : null;
}
