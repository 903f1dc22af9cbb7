// Submits the forms of "My memory" without leaving the page, and shows confirmations as dialogs.
import { UNREACHABLE, call } from "../api.js";
import { element } from "../dom.js";
import "../forget/preview.js";

const SHOWN_FOR = 8000;
const KEPT = "The old words are kept as an earlier version.";
const outcome = document.querySelector("#outcome");
let fading;
let dialogOpener; // the form that opened the dialog

function say(text) {
  outcome.textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => outcome.replaceChildren(), SHOWN_FOR);
}

function showError(form, text) {
  form.querySelector("[role=alert]")?.remove();
  (form.querySelector(".body") ?? form).append(element("p", { className: "error", role: "alert" }, text));
  form.querySelector("[role=alert]").scrollIntoView({ block: "nearest" });
}

function ask(question) {
  const dialog = element("dialog", { ariaLabel: question.querySelector("h2").textContent }, question);
  dialog.addEventListener("close", () => dialog.remove());
  const cancel = question.querySelector("[data-close]");
  const close = element("button", { type: "button", onclick: () => dialog.close() }, cancel.textContent);
  cancel.replaceWith(close);
  document.body.append(dialog);
  dialog.showModal();
  (question.querySelector("[autofocus]") ?? close).focus();
}

// The ids to focus afterwards, best first: the same place, or else a neighbour of the removed card.
function focusTargets(form) {
  const place = form.closest("[id]");
  const own = [...form.querySelectorAll("input[id], button[id]")].slice(-1);
  const cards = [...document.querySelectorAll(".item, .pair")];
  const at = cards.indexOf(place);
  return [...own, place, ...(at < 0 ? [] : [...cards.slice(at + 1), ...cards.slice(0, at).reverse()])].map((node) => node?.id).concat("tab");
}

function show(main, form) {
  const ids = focusTargets(form);
  for (const { id } of document.querySelectorAll("details[open][id]")) main.querySelector(`#${id}`)?.setAttribute("open", "");
  // What is being typed in another card must survive.
  for (const editor of document.querySelectorAll(".editor")) {
    if (editor !== form) main.querySelector(`#${editor.parentElement.id}`)?.replaceWith(editor.parentElement);
  }
  const notices = [...main.querySelectorAll("[data-outcome]")];
  for (const notice of notices) notice.remove();
  document.querySelector("dialog")?.close();
  document.querySelector("#memory").replaceWith(main);
  say(notices.map((notice) => notice.textContent).join(" "));
  ids.map((id) => id && document.getElementById(id)).find((node) => node?.checkVisibility()).focus({ preventScroll: true });
}

async function send(form, button) {
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  let response, page;
  try {
    response = await fetch(address, { method: "POST", body: new FormData(form, button) });
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return showError(form, UNREACHABLE);
  }
  const question = page.querySelector("[data-dialog]");
  if (!response.ok) {
    showError(form, page.querySelector("main p")?.textContent ?? `The server answered with status ${response.status}.`);
  } else if (question) {
    const open = form.closest("dialog"); // one question may lead to another
    if (open) open.close();
    else dialogOpener = form;
    ask(question);
  } else if (page.querySelector("#memory")) {
    show(page.querySelector("#memory"), form.closest("dialog") ? dialogOpener : form);
  } else {
    location.assign(response.url.includes("/login") ? location.href : response.url);
  }
}

// A card shows only the start of a long text, so the whole text is fetched. A part of a memory brings its own.
async function edit(button) {
  const reading = button.form;
  const item = reading.parentElement;
  const isPart = "text" in button.dataset;
  const opener = button.closest(".menu")?.querySelector("summary") ?? button;
  let memory = { content: button.dataset.text };
  try {
    if (!isPart) memory = await call("GET", `/v1/memories/${item.id}`);
  } catch (error) {
    return showError(reading, error.message);
  }
  if (reading.hidden) return;
  const box = element("textarea", { name: "content", value: memory.content, required: true, dir: "auto", ariaLabel: "Text" });
  const save = element("button", { className: "primary", name: "do", value: "edit" }, "Save");
  const stop = () => {
    editor.remove();
    reading.hidden = false;
    opener.focus();
  };
  const editor = element(
    "form",
    { className: "editor", method: "post", action: reading.getAttribute("action") },
    ...[...reading.querySelectorAll("[type=hidden]")].map((field) => field.cloneNode()),
    box,
    element(
      "div",
      { className: "choices" },
      save,
      element("button", { type: "button", onclick: stop }, "Cancel"),
      button.dataset.edit === "versions"
        ? element(
            "label",
            { className: "muted small" },
            element("input", { type: "checkbox", name: "forgets" }),
            " Forget the old text, and replies that repeat it",
          )
        : element("span", { className: "muted small" }, isPart ? KEPT : "Replies that repeat words you remove are forgotten."),
    ),
  );
  editor.addEventListener("keydown", (event) => {
    if (event.key === "Escape") stop();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) editor.requestSubmit(save);
  });
  reading.hidden = true;
  item.append(editor);
  box.focus();
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) if (menu !== except) menu.open = false;
}

document.addEventListener("click", ({ target }) => {
  const menu = target.closest(".menu");
  if (menu && target.matches("button")) menu.querySelector("summary").focus(); // the button is about to be hidden
  closeMenus(target.matches("summary") && menu);
  if (target.matches("[data-edit]")) edit(target);
});
document.addEventListener("keydown", ({ key, target }) => {
  if (key !== "Escape") return;
  target.closest(".menu")?.querySelector("summary").focus();
  closeMenus();
});
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post" || !form.closest("#memory, dialog")) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  form.querySelector("[role=alert]")?.remove();
  await send(form, event.submitter);
  form.ariaBusy = "false";
});
