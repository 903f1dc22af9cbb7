// Small shared controls of the chat page.
import { copy, element } from "../dom.js";

const SVG = "http://www.w3.org/2000/svg";
const SPRITE = new URL("../icons.svg", import.meta.url).pathname;

export const byId = (id) => document.getElementById(id);
export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const fill = (node, ...children) => node.replaceChildren(...children.filter(Boolean));
export const isTouch = matchMedia("(pointer: coarse)");

// Safari ends a composition before its Enter arrives, and marks that key only with this code.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

// A touch keyboard has no Shift+Enter, so there Enter starts a line.
export const isSendKey = (event) =>
  event.key === "Enter" &&
  !event.shiftKey &&
  !isComposing(event) &&
  (!isTouch.matches || event.ctrlKey || event.metaKey);

export const isPlainClick = (event) => !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS(SVG, tag));
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  use.setAttribute("href", `${SPRITE}#${name}`);
  svg.append(use);
  return svg;
}

export function iconButton(name, label, onclick, properties = {}) {
  const all = { type: "button", className: "quiet", ariaLabel: label, title: label, onclick, ...properties };
  return element("button", all, icon(name));
}

export function grow(textarea) {
  textarea.style.height = "auto";
  textarea.style.height = `${textarea.scrollHeight}px`;
}

let toastTimer;
export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 6000);
}

// For screen readers, which should hear a reply once and not token by token.
let announcementTimer;
export function announce(text) {
  byId("announcer").textContent = text;
  clearTimeout(announcementTimer);
  announcementTimer = setTimeout(() => byId("announcer").replaceChildren(), 3000); // so that forgotten text does not stay in the page
}

// Wraps an action so that its failure is shown.
export const reporting =
  (action) =>
  async (...values) => {
    try {
      await action(...values);
    } catch (error) {
      toast(error.message);
    }
  };

export function copyButton(label, read) {
  const copyAndShow = async () => {
    await copy(read());
    announce("Copied.");
    button.replaceChildren(icon("check"));
    setTimeout(() => button.replaceChildren(icon("copy")), 1500);
  };
  const button = iconButton("copy", label, reporting(copyAndShow));
  return button;
}
