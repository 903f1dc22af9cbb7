// Draws a conversation's messages. An import can have thousands, so only a window of them is in the DOM.
import { element } from "../dom.js";
import { byId, fill } from "./controls.js";
import { Reply } from "./reply.js";
import { Message } from "./message.js";
import { follow, keepingPlace } from "./scroll.js";

const WINDOW_SIZE = 60;

export class Transcript {
  #views = new WeakMap();
  #from = 0;
  #to = Infinity;

  constructor(conversation) {
    this.conversation = conversation;
  }

  viewOf(message) {
    if (!this.#views.has(message)) {
      this.#views.set(message, new (message.role === "assistant" ? Reply : Message)(message, this.conversation));
    }
    return this.#views.get(message);
  }

  #more(label, widen) {
    const onclick = () => {
      const nodes = [...byId("transcript").querySelectorAll(".message")];
      const edge = widen(nodes);
      Object.assign(edge, { tabIndex: -1 }).focus({ preventScroll: true }); // the button is gone
    };
    return element("button", { className: "pill more", onclick }, label);
  }

  draw() {
    const { messages } = this.conversation;
    if (this.#from >= messages.length) this.#from = Math.max(messages.length - WINDOW_SIZE, 0);
    const earlier = (nodes) => {
      this.#from = Math.max(this.#from - WINDOW_SIZE, 0);
      keepingPlace(() => this.draw());
      return nodes[0];
    };
    const later = (nodes) => {
      this.#to += WINDOW_SIZE;
      follow(false);
      this.draw();
      return nodes.at(-1);
    };
    const wanted = [
      this.#from > 0 && this.#more("Show earlier messages", earlier),
      ...messages.slice(this.#from, this.#to).map((message) => this.viewOf(message).node),
      this.#to < messages.length && this.#more("Show later messages", later),
    ].filter(Boolean);
    // Nodes that stay are not moved, so they keep their focus and selection.
    const [list, staying] = [byId("transcript"), new Set(wanted)];
    for (const node of [...list.children]) if (!staying.has(node)) node.remove();
    wanted.forEach(
      (node, index) => list.children[index] === node || list.insertBefore(node, list.children[index] ?? null),
    );
  }

  clear() {
    fill(byId("transcript"));
  }

  showEnd() {
    [this.#from, this.#to] = [Math.max(this.conversation.messages.length - WINDOW_SIZE, 0), Infinity];
    this.draw();
    follow(this.conversation.messages.length > 0);
  }

  // Shows the end if that message is not there.
  show(id) {
    const { messages } = this.conversation;
    const index = id ? messages.findIndex((message) => message.id === id) : -1;
    if (index < 0) return this.showEnd();
    [this.#from, this.#to] = [Math.max(index - WINDOW_SIZE / 2, 0), index + WINDOW_SIZE / 2];
    this.draw();
    const { node } = this.viewOf(messages[index]);
    byId("transcript").querySelector(".found")?.classList.remove("found");
    node.classList.add("found");
    Object.assign(node, { tabIndex: -1 }).focus({ preventScroll: true });
    node.scrollIntoView({ block: node.offsetHeight > innerHeight / 2 ? "start" : "center" });
    follow(false);
  }
}
