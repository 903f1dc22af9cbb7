// Saved requests: saves a message as one, and suggests them while the message box holds a slash and part of a name.
import { call } from "../api.js";
import { element } from "../dom.js";
import { byId, isComposing, toast } from "./controls.js";
import { openDialog } from "./dialogs.js";

const PATH = "/v1/requests";
const text = byId("text");
const list = element("ul", { id: "request-list", role: "listbox", ariaLabel: "Saved requests" });
const manage = element("a", { href: "/requests", className: "small" }, "Edit saved requests");
const box = element("div", { id: "requests", hidden: true }, list, manage);
let saved = null; // loaded anew for each slash, so that nothing forgotten is offered
let offered = [];
let place = 0;

export function saveAsRequest({ id, content }) {
  const name = element("input", { required: true, dir: "auto", ariaLabel: "Name", placeholder: "morning", maxLength: 41 });
  const problem = element("p", { className: "error", role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      const made = await call("POST", PATH, { name: name.value, text: content, message_id: id });
      dialog.close();
      toast(`Saved. Type /${made.name} to send it again.`);
    } catch (error) {
      problem.textContent = error.message;
    }
  };
  const cancel = element("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = element(
    "form",
    { onsubmit },
    element("h2", {}, "Save as a request"),
    element("p", { className: "muted" }, "Give it a name of one word. Typing /name then sends this message again."),
    name,
    problem,
    element("footer", {}, cancel, element("button", { className: "primary" }, "Save")),
  );
  const dialog = openDialog("Save as a request", "", form);
}

function draw() {
  const option = (request, index) =>
    element(
      "li",
      { id: `request-${index}`, role: "option", ariaSelected: index === place, onclick: () => choose(request) },
      element("strong", { dir: "auto" }, `/${request.name}`),
      element("span", { className: "muted", dir: "auto" }, request.text),
    );
  list.replaceChildren(...offered.map(option));
  box.hidden = !offered.length;
  if (box.hidden) return text.removeAttribute("aria-activedescendant");
  text.setAttribute("aria-activedescendant", `request-${place}`);
  list.children[place].scrollIntoView({ block: "nearest" });
}

function close() {
  [saved, offered] = [null, []];
  draw();
}

function choose({ name }) {
  text.value = `/${name} `;
  text.dispatchEvent(new Event("input"));
  text.focus();
}

async function suggest() {
  if (!/^\/[^\s/]*$/.test(text.value)) return close();
  const loading = (saved ??= call("GET", `${PATH}?limit=1000`).catch(() => ({ results: [] })));
  const { results } = await loading;
  if (loading !== saved) return;
  offered = results.filter(({ name }) => name.startsWith(text.value.slice(1).toLowerCase()));
  place = 0;
  draw();
}

// Whether the key was for the suggestions. Enter on a name that is typed out sends it.
export function takesKey(event) {
  if (box.hidden || isComposing(event) || event.shiftKey) return false;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const isWhole = text.value.toLowerCase() === `/${offered[place].name}`;
  if (step) place = (place + step + offered.length) % offered.length;
  else if (event.key === "Escape") close();
  else if (event.key === "Tab" || (event.key === "Enter" && !isWhole)) choose(offered[place]);
  else return false;
  draw();
  event.preventDefault();
  return true;
}

byId("composer").before(box);
byId("composer").addEventListener("submit", close);
text.setAttribute("aria-controls", list.id);
text.ariaAutoComplete = "list";
text.addEventListener("input", suggest);
text.addEventListener("blur", close);
box.onmousedown = (event) => event.preventDefault(); // the message box keeps the focus
