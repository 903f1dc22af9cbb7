// A message that is not a reply: the user's own, which can be edited, or another speaker's in an import.
import { element } from "../dom.js";
import { copyButton, fill, grow, iconButton, isComposing, isSendKey } from "./controls.js";
import { saveAsRequest } from "./requests.js";
import { who } from "./sources.js";
import { versionArrows } from "./versions.js";

export class Message {
  constructor(message, conversation) {
    this.message = message;
    this.conversation = conversation;
    this.isOwn = message.role === "user" && !message.speaker;
    this.node = element("article", {
      className: this.isOwn ? "message own" : "message other",
      ariaLabel: who(message),
    });
    this.draw();
  }

  draw() {
    const { message } = this;
    const canEdit = this.isOwn && this.conversation.canWrite;
    this.editButton = canEdit && iconButton("edit", "Edit", () => this.edit(), { className: "quiet when-idle" });
    fill(
      this.node,
      !this.isOwn && element("p", { className: "speaker" }, who(message)),
      element("p", { className: "bubble said", dir: "auto" }, message.content),
      element(
        "div",
        { className: "actions" },
        copyButton("Copy message", () => message.content),
        this.editButton,
        canEdit && !this.conversation.isPrivate && iconButton("save", "Keep as a request", () => saveAsRequest(message)),
        versionArrows(message, this.conversation),
      ),
    );
  }

  edit(value = this.message.content) {
    const text = element("textarea", { value, rows: 1, dir: "auto", ariaLabel: "Edit the message", required: true });
    const cancel = () => {
      this.draw();
      this.editButton.focus();
    };
    const form = element(
      "form",
      { className: "editor" },
      text,
      element("span", { className: "muted small" }, "The earlier version is kept."),
      element("button", { type: "button", onclick: cancel }, "Cancel"),
      element("button", { className: "primary" }, "Save and send"),
    );
    form.onsubmit = (event) => {
      event.preventDefault();
      if (!text.value.trim() || this.conversation.isRunning) return;
      this.draw();
      this.conversation.send(text.value.trim(), this.message);
    };
    text.oninput = () => grow(text);
    form.onkeydown = (event) => {
      if (event.key === "Escape" && !isComposing(event)) cancel();
      else if (event.target === text && isSendKey(event)) form.requestSubmit();
      else return;
      event.preventDefault();
    };
    fill(this.node, form);
    grow(text);
    text.focus();
    text.setSelectionRange(value.length, value.length);
  }
}
