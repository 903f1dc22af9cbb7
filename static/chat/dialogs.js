// Modal dialogs. The browser traps the focus in them, closes them on Escape, and gives the focus back.
import { element } from "../dom.js";

export function openDialog(label, className, ...children) {
  const dialog = element("dialog", { ariaLabel: label, className }, ...children);
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

function ask(title, body, button) {
  const cancel = element("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const buttons = element("footer", {}, cancel, button);
  const dialog = openDialog(title, "", element("form", { method: "dialog" }, element("h2", {}, title), ...body, buttons));
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")));
}

export function confirmDeletion(title, consequence, verb, ...options) {
  const button = element("button", { className: "primary danger", value: "yes" }, verb);
  return ask(title, [element("p", { className: "muted said" }, consequence), ...options], button);
}

// Resolves to the text, or to nothing if cancelled.
export async function askForText(title, verb, properties) {
  const input = element("input", { required: true, dir: "auto", ...properties });
  const answer = ask(title, [input], element("button", { className: "primary", value: "yes" }, verb));
  input.select();
  return (await answer) && input.value.trim();
}
