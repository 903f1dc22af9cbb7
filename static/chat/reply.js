// A reply: its progress, its text, and under it what it cost and where it came from.
import { call } from "../api.js";
import { element } from "../dom.js";
import { forgetPreview } from "../forget/preview.js";
import { drawActivity, duration } from "./activity.js";
import { byId, copyButton, counted, fill, icon, iconButton, reporting, toast } from "./controls.js";
import { drawMarkdown, withoutCitations } from "./markdown.js";
import { follow, keepTopInView } from "./scroll.js";
import { openSource, sourceCard, sourceList, who } from "./sources.js";
import { versionArrows } from "./versions.js";

const LEVELS = { 1: "SQL", 2: "Search", 3: "Model" };
const NO_MODEL = "Writing needs a language model. Ask the owner of this Recollect to connect one.";

// Memory answered it, or failed to, with no model.
const isQuote = ({ status, model, route, memories }) =>
  status === "done" &&
  !model &&
  (["recall", "synthesize"].includes(route) || (["lookup", "direct"].includes(route) && memories?.length > 0));

// Besides what the transcript gives, a live message has `progress`, `thinking`, `anchors`, `error`, `kos`,
// `domains` and `steps`.
export class Reply {
  #frame;

  constructor(message, conversation) {
    this.message = message;
    this.conversation = conversation;
    this.thought = element("p", { className: "said", dir: "auto" });
    this.reasoning = element("details", { className: "reasoning" }, element("summary", {}, "Reasoning"), this.thought);
    this.activity = element("ol", { className: "activity", ariaLabel: "Steps" });
    this.text = element("div", { className: "prose", dir: "auto" });
    this.progress = element("p", { className: "progress" });
    this.foot = element("div");
    this.node = element(
      "article",
      { className: "message reply", ariaLabel: who(message) },
      message.speaker && element("p", { className: "speaker" }, message.speaker),
      this.activity,
      this.reasoning,
      this.text,
      this.progress,
      this.foot,
    );
    this.text.onclick = ({ target }) => {
      if (!target.matches(".cite")) return;
      this.#open(this.#sources[target.value - 1]);
      return false; // the citation may be inside a link
    };
    this.draw();
  }

  get #sources() {
    const { turn, content, anchors = [] } = this.message;
    if (turn?.status !== "running") return turn?.memories ?? [];
    // Sources are numbered by first mention, as in the final reply, so that no citation changes its number.
    const given = [...(turn.memories ?? []), ...anchors];
    return [...new Set(content.match(/mem_[0-9a-z]+/g))].flatMap(
      (id) => given.find((memory) => memory.id === id) ?? [],
    );
  }

  #open(source) {
    openSource(source, this.conversation.canWrite && this.message.id);
  }

  // Draws at most once a frame, since tokens arrive faster.
  drawSoon() {
    this.#frame ??= requestAnimationFrame(() => this.draw());
  }

  draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = null;
    const { content, turn, thinking, progress } = this.message;
    const isRunning = turn?.status === "running";
    const isMarkdown = turn?.model || ["tool", "forget"].includes(turn?.route); // tools escape what they quote
    const isQuoted = turn?.status === "done" && !isMarkdown;
    drawActivity(this.activity, this.message);
    drawMarkdown(this.text, content, { sources: this.#sources, isQuoted, isGrowing: isRunning });
    this.node.ariaBusy = isRunning;
    this.reasoning.hidden = !thinking;
    this.thought.textContent = thinking ?? "";
    this.progress.hidden = !isRunning;
    this.progress.textContent = progress ?? "Writing";
    fill(this.foot, ...(isRunning ? [] : this.#ending()));
  }

  #ending() {
    const { content, turn, id, error } = this.message;
    const { conversation } = this;
    const failure = error ?? (turn?.status === "failed" && (turn.notice || "This reply was cut short."));
    const notice = turn?.notice && turn.notice !== failure && !content.includes(turn.notice) && turn.notice;
    const panels = turn?.level_used
      ? [this.#how(turn), this.#sources.length > 0 && this.#sourceList()].filter(Boolean)
      : [];
    const again = () => conversation.regenerate(this.message);
    const preview = turn?.forget_preview && forgetPreview(turn.forget_preview);
    if (preview) preview.className = "when-last";
    if (preview) preview.addEventListener("load", () => keepTopInView(preview));
    this.text.classList.toggle("unless-last", Boolean(preview) && turn.route === "forget"); // the preview says the same
    const answer = async (text) => (text !== "Yes" || !preview || (await preview.saved)) && conversation.send(text);
    const choose = (text) => element("button", { className: "pill", onclick: () => answer(text) }, text);
    const canAnswer = turn && conversation.canWrite;
    return [
      preview,
      notice && element("p", { className: "aside" }, notice),
      failure && element("p", { className: "aside error" }, failure),
      turn?.status === "stopped" && element("p", { className: "muted small" }, "Stopped."),
      canAnswer &&
        turn.choices?.length > 0 &&
        element("div", { className: "choices when-last" }, ...turn.choices.map(choose)),
      element(
        "div",
        { className: "actions" },
        versionArrows(this.message, conversation),
        content && copyButton("Copy reply", () => withoutCitations(content)),
        ...(canAnswer && id ? this.#thumbs() : []),
        canAnswer &&
          turn.route !== "forget" &&
          iconButton("again", "Regenerate", again, { className: "quiet when-last when-idle" }),
        canAnswer && isQuote(turn) && this.#writeButton(),
        element("span", { className: "figures" }, ...panels.map(({ button }) => button)),
      ),
      ...panels.map(({ panel }) => panel),
    ];
  }

  #writeButton() {
    const { hasModel, modelSetup } = byId("app").dataset;
    // A private chat keeps no versions, so writing an earlier turn again would lose all that follows it.
    const className = `quiet write when-idle${this.conversation.isPrivate ? " when-last" : ""}`;
    const label = [icon("edit"), "Write an answer"];
    if (modelSetup) return element("a", { className, href: modelSetup, title: "Connect a language model first" }, ...label);
    const onclick = () => (hasModel === undefined ? toast(NO_MODEL) : this.conversation.regenerate(this.message, true));
    return element("button", { type: "button", className, onclick }, ...label);
  }

  #thumbs() {
    const { message } = this;
    const thumb = (helpful, name, label) => {
      const press = async () => {
        const verdict = message.helpful === helpful ? null : helpful;
        await call("POST", "/v1/feedback", { message_id: message.id, helpful: verdict });
        message.helpful = verdict;
        [up.ariaPressed, down.ariaPressed] = [verdict === true, verdict === false];
      };
      return iconButton(name, label, reporting(press), { ariaPressed: message.helpful === helpful });
    };
    const [up, down] = [thumb(true, "good", "Helpful"), thumb(false, "bad", "Not helpful")];
    return [up, down];
  }

  #disclosure(className, label, panel) {
    const button = element("button", { className: `quiet ${className}`, ariaExpanded: false }, ...label);
    panel.hidden = true;
    button.onclick = () => {
      if (!this.conversation.isRunning) follow(false);
      panel.hidden = !panel.hidden;
      button.ariaExpanded = !panel.hidden;
      panel.scrollIntoView({ block: "nearest" });
    };
    return { button, panel };
  }

  #how(turn) {
    const withoutModel = turn.route === "tool" ? "Tool" : turn.level_used === 3 && "No model";
    const kind = (!turn.model && withoutModel) || LEVELS[turn.level_used];
    const badge = element(
      "span",
      { className: `badge level-${turn.level_used}` },
      `Level ${turn.level_used} · ${kind}`,
    );
    const tokens = (turn.tokens_estimated ? "about " : "") + counted(turn.tokens_used ?? 0, "token");
    const cost = `${duration(turn.latency_ms ?? 0)} · ${turn.tokens_used ? tokens : "no tokens"}`;
    const given = (heading, isPinned, name) => {
      const own = (this.message.anchors ?? []).filter(({ pinned }) => pinned === isPinned);
      const cards = own.map((anchor) => sourceCard(anchor, icon(name), () => openSource(anchor)));
      return own.length > 0 ? [element("p", {}, heading), sourceList(cards, "ul", heading)] : [];
    };
    const panel = element(
      "div",
      { className: "panel why" },
      element("p", {}, turn.explanation),
      element("p", {}, `Route: ${turn.route}.`, turn.domain && ` Domain: ${turn.domain}.`, turn.model && ` Model: ${turn.model}.`),
      ...given("Pinned by you", true, "pin"),
      ...given("From your profile", false, "person"),
    );
    return this.#disclosure("cost", [badge, cost], panel);
  }

  #sourceList() {
    const card = (source, index) =>
      sourceCard(source, element("span", { className: "cite" }, `${index + 1}`), () => this.#open(source));
    const panel = sourceList(this.#sources.map(card), "ol", "Sources");
    return this.#disclosure("show-sources", [counted(this.#sources.length, "source")], panel);
  }
}
