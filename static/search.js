// The search box. Results appear under it while you type, and Enter opens them as a page.
import { UNREACHABLE } from "./api.js";
import { element } from "./dom.js";

const PAUSE = 200; // milliseconds after the last key
const [form, panel] = ["site-search", "quick-results"].map((id) => document.getElementById(id));
const [box, announcer] = [form.elements.q, form.querySelector("[aria-live]")];
let typing, request;

// They are removed rather than hidden, so that text which is forgotten later does not stay in the page.
export function closeResults() {
  clearTimeout(typing);
  request?.abort();
  panel.hidden = true;
  panel.replaceChildren();
  announcer.replaceChildren();
}

export function focusSearch() {
  box.focus();
  box.select();
  search();
}

export function clearSearch() {
  box.value = "";
  box.focus();
  closeResults();
}

const problem = (text) => [element("p", { className: "no-results error" }, text)];

async function fetchResults(signal) {
  const response = await fetch(`${form.dataset.results}?${new URLSearchParams({ q: box.value })}`, { signal });
  if (response.redirected) return problem("You are logged out. Reload the page to log in.");
  if (!response.ok) return problem(`Search failed with status ${response.status}. Press Enter to try again.`);
  return new DOMParser().parseFromString(await response.text(), "text/html").body.children;
}

async function search() {
  if (!box.value.trim()) return closeResults();
  request?.abort();
  const { signal } = (request = new AbortController());
  const found = await fetchResults(signal).catch(() => problem(UNREACHABLE));
  if (signal.aborted) return;
  if (panel.contains(document.activeElement)) box.focus();
  panel.replaceChildren(...found);
  panel.hidden = false;
  panel.scrollTop = 0;
  const count = panel.querySelectorAll(".result").length;
  announcer.textContent = count ? `${count} found. The arrow keys go through them.` : panel.textContent;
}

function move(step) {
  if (panel.hidden) return search();
  const stops = [box, ...panel.querySelectorAll("a")];
  stops.at((stops.indexOf(document.activeElement) + step) % stops.length).focus();
}

form.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || event.isComposing) return;
  event.preventDefault();
  move(step);
});
form.addEventListener("focusout", ({ relatedTarget }) => relatedTarget && !form.contains(relatedTarget) && closeResults());
form.addEventListener("submit", (event) => box.value.trim() || event.preventDefault());
panel.addEventListener("click", (event) => event.target.closest("a") && !event.ctrlKey && !event.metaKey && closeResults());
document.addEventListener("click", (event) => event.composedPath().includes(form) || form.contains(document.activeElement) || closeResults());
box.addEventListener("click", () => panel.hidden && search());
box.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, PAUSE);
});
