// For every form that posts: ignores the second half of a double click, and keeps what was typed in this tab until the
// server says that it was saved (memproject/submissions.py). Only the user who typed it gets it back.
import { randomId } from "./api.js";
import { element } from "./dom.js";

const STORE = "recollect/unsaved";
const TYPED = "textarea, input:not([type]), input:is([type=text], [type=url], [type=email], [type=number], [type=date])";
const NEVER_KEPT = /csrf|secret|password|api_key/;
const user = document.querySelector("#forms-script").dataset.user; // empty when logged out, and on some error pages
const ids = new WeakMap();

function load() {
  try {
    return JSON.parse(sessionStorage.getItem(STORE)) ?? [];
  } catch {
    return [];
  }
}

function store(drafts) {
  try {
    if (drafts.length) sessionStorage.setItem(STORE, JSON.stringify(drafts));
    else sessionStorage.removeItem(STORE);
  } catch {
    // Storage is full or switched off, and the forms work without it.
  }
}

const discard = (id) => store(load().filter((draft) => draft.id !== id));

function discardSaved() {
  for (const { id } of load()) {
    if (!document.cookie.includes(`saved-${id}=`)) continue;
    discard(id);
    document.cookie = `saved-${id}=; path=/; max-age=0`;
  }
}

// Attributes are read, since a field named "action" or "id" hides the form's own property.
const posts = (form) => form?.getAttribute("method")?.toLowerCase() === "post";
const pathOf = (action) => new URL(action ?? "", location.href).pathname;
const fields = (form, selector) => [...form.querySelectorAll(selector)].filter((f) => f.name && !NEVER_KEPT.test(f.name));
const values = (form, selector) => fields(form, selector).map((field) => [field.name, field.value]);

// Identifies the form on a later visit. Without an id, hidden fields tell one row's form from the next.
function signature(form) {
  const hidden = values(form, "[type=hidden]").filter(([name]) => name !== "next");
  const names = fields(form, TYPED).map((field) => field.name);
  return form.getAttribute("id") ?? JSON.stringify([pathOf(form.getAttribute("action")), names, hidden]);
}

function saveDraft(form, button) {
  // On a page that answers a POST, the server has put the typed text back as the fields' defaults.
  const isTyped = (field) => field.value.trim() && (field.value !== field.defaultValue || "unsaved" in form.dataset);
  const texts = fields(form, TYPED).filter(isTyped).map((field) => field.value);
  if (!texts.length) return;
  if (!ids.has(form)) ids.set(form, randomId());
  const id = ids.get(form);
  const draft = {
    id,
    user,
    texts,
    isJustSent: true,
    page: location.pathname + location.search,
    action: pathOf(button?.getAttribute("formaction") ?? form.getAttribute("action")),
    signature: signature(form),
    values: values(form, `${TYPED}, select:not([multiple]), [type=hidden]`),
    ticked: values(form, "input:checked"),
  };
  store([...load().filter((other) => other.id !== id), draft]);
  form.setAttribute("autocomplete", "off"); // or the Back button would fill it in for whoever logs in next
  const tagging = new AbortController();
  form.addEventListener("formdata", (event) => event.formData.set("_draft", id), { signal: tagging.signal });
  setTimeout(() => tagging.abort()); // a later request, such as the wiki's preview, saves nothing
}

function notice(draft, text, ...more) {
  const box = element("div", { className: "unsaved", role: "status" }, element("p", {}, text), ...more);
  const onclick = () => {
    discard(draft.id);
    box.remove();
  };
  box.append(element("button", { type: "button", onclick }, "Discard it"));
  return box;
}

function restore(draft, form) {
  const controls = fields(form, "input, textarea, select");
  for (const [name, value] of draft.values) {
    const field = controls.find((each) => each.name === name);
    if (field && (!field.options || [...field.options].some((option) => option.value === value))) field.value = value;
  }
  for (const box of fields(form, "[type=checkbox], [type=radio]")) {
    box.checked = draft.ticked.some(([name, value]) => name === box.name && value === box.value);
  }
  ids.set(form, draft.id);
  for (let fold = form.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  const box = notice(draft, "What you typed here was not saved. It is filled in again below.");
  box.querySelector("button").addEventListener("click", () => location.replace(draft.page));
  form.before(box);
  form.dispatchEvent(new Event("input", { bubbles: true }));
}

function showText(draft, mayGoBack) {
  const value = draft.texts.join("\n\n");
  const text = element("textarea", { textContent: value, readOnly: true, rows: 6, dir: "auto", ariaLabel: "Unsaved text" });
  const back = mayGoBack && element("a", { href: draft.page }, "Back to the form");
  const box = notice(draft, "This was not saved. It is kept in this tab:", text, back || "");
  const heading = document.querySelector("main > h1");
  if (heading) heading.after(box);
  else document.querySelector("#content, main")?.prepend(box);
}

function restoreDraft(draft) {
  const forms = [...document.forms].filter(posts);
  const isAnswer = draft.action === location.pathname;
  const isItsPage = pathOf(draft.page) === location.pathname;
  const isError = performance.getEntriesByType("navigation")[0]?.responseStatus >= 400;
  if (!user && !draft.isJustSent) return; // the user is unknown
  if (!user && document.querySelector("[type=password]")) {
    const text = "Your login had ended, so nothing was saved. Log in again, and what you typed comes back.";
    forms[0]?.before(element("p", { className: "unsaved", role: "status" }, text));
  } else if (isAnswer || isItsPage) {
    const longest = draft.texts.reduce((one, other) => (other.length > one.length ? other : one));
    const isShown = (form) => fields(form, TYPED).some((field) => field.defaultValue.trim() === longest.trim());
    const form = isItsPage && forms.find((each) => signature(each) === draft.signature);
    const sentBack = isAnswer && (isError || !form) && forms.find(isShown); // by the server, with its errors
    if (sentBack) {
      ids.set(sentBack, draft.id);
      sentBack.dataset.unsaved = "";
      discard(draft.id);
    } else if (form) restore(draft, form);
    else showText(draft, isError);
  }
}

addEventListener(
  "click",
  (event) => {
    const button = event.target.closest?.("button, input");
    if (event.detail > 1 && button?.type === "submit" && posts(button.form)) event.preventDefault();
  },
  true,
);
addEventListener(
  "submit",
  ({ target: form, submitter }) => {
    if (!user || !posts(form)) return;
    discardSaved();
    if (/\/logout\/?$/.test(pathOf(form.getAttribute("action")))) store([]);
    else saveDraft(form, submitter);
  },
  true,
);
addEventListener("pagehide", discardSaved);

discardSaved();
const drafts = load().filter((draft) => !user || draft.user === user);
store(drafts.map((draft) => ({ ...draft, isJustSent: false })));
drafts.forEach(restoreDraft);
