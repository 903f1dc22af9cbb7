// The set-up of each client, in Settings.
import { copy, element } from "./dom.js";

function fillIn(selector, text) {
  for (const place of document.querySelectorAll(selector)) place.textContent = text;
}

function copyButton(code) {
  const button = element("button", { type: "button", className: "link small", ariaLive: "polite" }, "Copy");
  button.onclick = async () => {
    button.textContent = await copy(code.textContent).then(() => "Copied", (error) => error.message);
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
  return button;
}

// Uses the browser's own URL, which the server may not know behind a proxy.
fillIn("[data-origin]", location.origin);
document.addEventListener("keycreated", (event) => fillIn("[data-key]", event.detail));
for (const code of document.querySelectorAll("#clients pre")) code.after(copyButton(code));
