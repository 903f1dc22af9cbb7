// <forget-preview src="…">: a checklist of what would be deleted. The server renders it and stores the ticks.
import { UNREACHABLE, call } from "../api.js";
import { element } from "../dom.js";

const STYLES = new URL("preview.css", import.meta.url).href;

class ForgetPreview extends HTMLElement {
  #sent = 0;
  #saving = Promise.resolve(true);

  constructor() {
    super();
    this.addEventListener("change", () => this.#save());
    this.addEventListener("click", ({ target }) => {
      const { tick, offset } = target.dataset;
      if (tick) for (const box of this.querySelectorAll("[name=ids]")) box.checked = tick === "all";
      if (offset) this.querySelector("[name=offset]").value = offset;
      if (tick || offset) this.#save();
    });
  }

  connectedCallback() {
    if (!this.childElementCount && !this.#sent) this.#save();
  }

  // Resolves to whether the server has stored the ticks that are shown. If not, nothing may be confirmed.
  get saved() {
    const saving = this.#saving;
    return saving.then((isSaved) => (saving === this.#saving ? isSaved : this.saved));
  }

  get #boxes() {
    return this.querySelectorAll("[type=checkbox]");
  }

  // One request at a time, so that the last click is the last to be saved.
  #save() {
    const number = ++this.#sent;
    this.ariaBusy = "true";
    this.#saving = this.#saving.then(() => number < this.#sent || this.#send(number));
  }

  async #send(number) {
    const fields = [...this.querySelectorAll("[type=hidden], :checked")].map(({ name, value }) => [name, value]);
    const headers = { "X-CSRFToken": document.querySelector("[name=csrfmiddlewaretoken]").value };
    let page, problem;
    try {
      const request = { method: "POST", headers, body: new URLSearchParams(fields) };
      const response = await fetch(`${this.getAttribute("src")}/list`, request);
      page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (response.redirected) problem = "You are logged out. Reload the page to log in.";
      else if (!response.ok) problem = page.querySelector("main p")?.textContent ?? `Status ${response.status}.`;
    } catch {
      problem = UNREACHABLE;
    }
    if (number < this.#sent) return true;
    if (problem) this.#refuse(problem);
    else this.#draw(page.body.childNodes);
    this.ariaBusy = "false";
    return !problem;
  }

  #draw(nodes) {
    const focused = this.contains(document.activeElement) && document.activeElement.id;
    const scrolled = this.querySelector(".forget-list")?.scrollTop;
    const isFirst = !this.childElementCount;
    this.replaceChildren(...nodes);
    if (isFirst) this.dispatchEvent(new Event("load"));
    this.querySelector(".forget-list")?.scrollTo({ top: scrolled });
    if (focused) this.querySelector(`#${focused}`)?.focus({ preventScroll: true });
  }

  // Resets the ticks to the server's, so that they always show what a confirmation would delete.
  #refuse(problem) {
    for (const box of this.#boxes) box.checked = box.defaultChecked;
    this.querySelector("[role=alert]")?.remove();
    this.append(element("p", { className: "forget-problem", role: "alert" }, problem));
  }
}

if (!document.querySelector('link[href$="forget/preview.css"]')) {
  document.head.append(element("link", { rel: "stylesheet", href: STYLES }));
}
customElements.define("forget-preview", ForgetPreview);

export function forgetPreview(url) {
  const node = element("forget-preview");
  node.setAttribute("src", url);
  return node;
}

// Asks in a dialog whether to forget these memories. Resolves to whether any were deleted.
export async function askToForget(ids) {
  const { token, url } = await call("POST", "/v1/forget", { ids });
  const preview = forgetPreview(url);
  const problem = element("p", { className: "forget-problem", role: "alert" });
  const cancel = element("button", { autofocus: true, onclick: () => dialog.close() }, "Cancel");
  const confirm = element("button", { className: "primary danger", disabled: true }, "Forget");
  const buttons = element("p", { className: "forget-buttons" }, cancel, confirm);
  const dialog = element("dialog", { className: "forget-dialog", ariaLabel: "Forget" }, preview, problem, buttons);
  confirm.onclick = async () => {
    confirm.disabled = true;
    try {
      if (await preview.saved) dialog.close((await call("POST", "/v1/forget", { token })).deleted ? "forgotten" : "");
    } catch (error) {
      problem.textContent = error.status === 409 ? "More would go than was shown. This is the list now." : error.message;
      preview.dispatchEvent(new Event("change"));
    }
    confirm.disabled = false;
  };
  document.body.append(dialog);
  dialog.showModal();
  preview.saved.then((isShown) => (confirm.disabled = !isShown));
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  dialog.remove();
  return dialog.returnValue === "forgotten";
}
