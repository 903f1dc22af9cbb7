import { call } from "../api.js";
import { complete } from "./completion.js";

const form = document.querySelector("#editor");
const preview = document.querySelector("#preview");
let isUnsaved = "unsaved" in form.dataset;
let timer;
let latest;

async function showPreview() {
  const request = (latest = fetch("/wiki/preview", { method: "POST", body: new FormData(form) }).catch(() => null));
  const response = await request;
  const html = response?.ok && !response.redirected ? await response.text() : null;
  if (request !== latest) return;
  if (html === null) preview.textContent = "The preview cannot be shown.";
  else preview.innerHTML = html; // the server has cleaned it
}

form.addEventListener("input", () => {
  isUnsaved = true;
  clearTimeout(timer);
  timer = setTimeout(showPreview, 300);
});
form.addEventListener("submit", () => (isUnsaved = false));
form.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || !["s", "Enter"].includes(event.key)) return;
  event.preventDefault();
  form.requestSubmit();
});
addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());

document.querySelector("#forget")?.addEventListener("click", async () => {
  if (!confirm("Forget this page, its history, and all that was made from it? This cannot be undone.")) return;
  try {
    await call("DELETE", `/v1/pages/${form.elements.page.value}`);
    isUnsaved = false;
    location.assign("/wiki");
  } catch (error) {
    document.querySelector("#problem").textContent = error.message;
  }
});

const box = form.elements.content;
complete(box, document.querySelector("#completions"));
// Typing can begin before this script has loaded.
if (box.value !== box.defaultValue) box.dispatchEvent(new Event("input", { bubbles: true }));
showPreview();
