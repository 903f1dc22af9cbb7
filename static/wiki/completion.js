import { call } from "../api.js";
import { element } from "../dom.js";

const OPEN_LINK = /\[\[([^[\]|#\n]{0,200})$/;

// Offers titles after "[[".
export function complete(box, list) {
  let pages = [];
  let chosen = 0;
  const typed = () => box.value.slice(Math.max(box.selectionEnd - 202, 0), box.selectionEnd).match(OPEN_LINK)?.[1];

  function show(found, place = 0) {
    [pages, chosen] = [found, place];
    const option = (page, n) =>
      element("li", { id: `completion-${n}`, role: "option", ariaSelected: n === chosen, onmousedown: (event) => take(event, page) }, page.title);
    list.replaceChildren(...pages.map(option));
    list.hidden = !pages.length;
    if (pages.length) box.setAttribute("aria-activedescendant", `completion-${chosen}`);
    else box.removeAttribute("aria-activedescendant");
  }

  function take(event, page) {
    const text = typed();
    if (text === undefined) return show([]);
    event.preventDefault();
    const end = box.selectionEnd;
    box.setRangeText(`${page.name}]]`, end - text.length, box.value.startsWith("]]", end) ? end + 2 : end, "end");
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }

  // A textarea does not expose its caret's position, so a hidden copy of the text before it is measured.
  function moveToCaret() {
    const mirror = element("div", { className: "mirror" }, box.value.slice(0, box.selectionEnd));
    mirror.style.width = `${box.clientWidth}px`;
    box.after(mirror);
    list.style.top = `${box.offsetTop + Math.min(mirror.offsetHeight - box.scrollTop, box.offsetHeight) - 8}px`;
    mirror.remove();
  }

  box.addEventListener("input", async () => {
    const text = typed();
    if (text === undefined) return show([]);
    const found = await call("GET", `/wiki/titles?${new URLSearchParams({ q: text })}`).catch(() => null);
    if (text !== typed()) return;
    moveToCaret();
    show(found?.results ?? []);
  });
  box.addEventListener("keydown", (event) => {
    if (list.hidden || event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: pages.length - 1 }[event.key];
    if (["Enter", "Tab"].includes(event.key)) take(event, pages[chosen]);
    else if (event.key === "Escape") show([]);
    else if (step !== undefined) {
      event.preventDefault();
      show(pages, (chosen + step) % pages.length);
    }
  });
  for (const name of ["blur", "click"]) box.addEventListener(name, () => show([]));
}
