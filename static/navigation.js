// The sidebar of every page: its drawer on a narrow screen, the account's menu, and the keys that reach them.
import { clearSearch, closeResults, focusSearch } from "./search.js";

const byId = (id) => document.getElementById(id);
const isNarrow = matchMedia("(width < 60rem)");
const [account, search] = [byId("account"), byId("site-search")];
const isDrawerOpen = () => document.body.classList.contains("drawer-open");
let cameFrom; // what had the focus before the search box

export function setDrawer(shouldOpen) {
  const isOpen = shouldOpen && isNarrow.matches;
  if (isOpen === isDrawerOpen()) return;
  document.body.classList.toggle("drawer-open", isOpen);
  for (const id of ["skip", "bar", "page"]) byId(id).inert = isOpen;
  byId("open-drawer").ariaExpanded = isOpen;
  byId(isOpen ? "close-drawer" : "open-drawer").focus();
  closeResults();
}

function openSearch() {
  if (!search.contains(document.activeElement)) cameFrom = document.activeElement;
  setDrawer(true);
  focusSearch();
}

function leaveSearch() {
  clearSearch();
  setDrawer(false);
  cameFrom?.focus();
  cameFrom = undefined;
}

function closeAccount() {
  account.open = false;
  account.querySelector("summary").focus();
}

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing || document.querySelector("dialog[open]")) return;
  const isCommand = (event.ctrlKey || event.metaKey) && !event.shiftKey && !event.altKey;
  if (isCommand && event.key?.toLowerCase() === "k") openSearch();
  else if (event.key === "Escape" && search.contains(event.target)) leaveSearch();
  else if (event.key === "Escape" && account.open && account.contains(event.target)) closeAccount();
  else if (event.key === "Escape" && isDrawerOpen()) setDrawer(false);
  else return;
  event.preventDefault();
});

// Following the link would replace the address's fragment, which may name a message or a heading.
byId("skip").onclick = (event) => {
  event.preventDefault();
  byId(event.target.hash.slice(1)).focus();
};
// A link to a place on the open page loads nothing, so the drawer would go on covering it.
byId("quick-results").addEventListener("click", ({ target }) => target.closest("a") && setDrawer(false));
account.querySelector("summary").onclick = () => requestAnimationFrame(() => account.scrollIntoView({ block: "end" }));
byId("open-search").onclick = openSearch;
byId("open-drawer").onclick = () => setDrawer(true);
byId("close-drawer").onclick = byId("scrim").onclick = isNarrow.onchange = () => setDrawer(false);
if (/Mac|iPad/.test(navigator.platform)) search.querySelector("kbd").textContent = "⌘K";
