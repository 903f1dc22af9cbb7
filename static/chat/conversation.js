// The open conversation: its messages, and the turn that is running in it.
import { call } from "../api.js";
import { recordStep } from "./activity.js";
import { focusComposer, restoreDraft, showProblem } from "./composer.js";
import { announce, counted, toast } from "./controls.js";
import { withoutCitations } from "./markdown.js";
import { chosenModel } from "./models.js";
import { follow } from "./scroll.js";
import { loadItem, saveItem } from "./storage.js";
import { Transcript } from "./transcript.js";
import { Turn } from "./turn.js";

const POLL_EVERY = 1000;
const STEPS = {
  searching: "Searching your memory",
  reading: "Reading it in parts",
  planning: "Choosing tools",
  handoff: "Agents are at work",
  synthesizing: "Putting it together",
  thinking: "Thinking",
  writing: "Writing",
};
const BUSY = {
  too_many_requests: "You have too many requests under way",
  workspace_busy: "Another change to this workspace is under way",
};

const newReply = () => ({
  role: "assistant",
  content: "",
  progress: "Reading your message",
  turn: { status: "running" },
});

// Events: `change` (anything about it), `stored` (the list of conversations is out of date), `answered`, `missing`.
export class Conversation extends EventTarget {
  title = "";
  messages = [];
  canWrite = true;
  isLoading = false;
  scenario = null;
  rating = null;
  goal_met = null;
  readers = null;
  hasNoChatId = false;
  transcript = new Transcript(this);
  #end = null; // the last position of the branch on the page
  #turn = null;
  #isRunningElsewhere = false;
  #isOpen = true;
  #timer;

  // `workspace` is the one that its turns search, or null for all.
  constructor({ id = null, workspace = null, isPrivate = false }) {
    super();
    Object.assign(this, { id, workspace, isPrivate });
  }

  get isRunning() {
    return this.canStop || this.#isRunningElsewhere;
  }

  get canStop() {
    return this.#turn !== null;
  }

  #tell(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }

  #changed() {
    if (!this.#isOpen) return;
    this.transcript.draw();
    this.#tell("change");
  }

  async open(messageId) {
    this.transcript.clear();
    this.isLoading = Boolean(this.id);
    this.#tell("change");
    await this.show(messageId);
  }

  // The message may be on another branch.
  async show(messageId) {
    const isMissing = messageId && !this.messages.some(({ id }) => id === messageId);
    if (this.id && (this.isLoading || isMissing)) await this.reload(messageId ? { message: messageId } : {});
    if (this.#isOpen) this.transcript.show(messageId);
  }

  // `label` names the arrow that was pressed, so that it keeps the focus.
  async showVersion(through, label) {
    if (this.isRunning) return;
    const stored = await (this.canWrite
      ? call("PATCH", this.#address, { through })
      : call("GET", `${this.#address}?through=${through}`));
    follow(false);
    this.#take(stored);
    const message = this.messages.find(({ position }) => position === through);
    const arrows = message ? [...this.transcript.viewOf(message).node.querySelectorAll(".versions :enabled")] : [];
    (arrows.find(({ ariaLabel }) => ariaLabel === label) ?? arrows[0])?.focus();
  }

  get #address() {
    return `/api/v1/chats/${encodeURIComponent(this.id)}`;
  }

  // A stored turn continues on the server. A turn without a conversation is followed until it has one.
  close() {
    this.#isOpen = false;
    clearTimeout(this.#timer);
    if (this.isPrivate) this.#turn?.stop();
    else if (loadItem(`turn/${this.id}`)) this.#turn?.leave();
  }

  async reload(branch = this.#end === null ? {} : { through: this.#end }) {
    clearTimeout(this.#timer);
    let stored;
    try {
      stored = await call("GET", `${this.#address}?${new URLSearchParams(branch)}`);
    } catch (error) {
      if (!this.#isOpen) return;
      if (error.status === 404) return this.#tell("missing");
      showProblem(error.message);
      if (!error.status || error.status >= 500) this.#timer = setTimeout(() => this.#retry(), 3 * POLL_EVERY);
      return;
    }
    this.#take(stored);
  }

  #take(stored) {
    if (!this.#isOpen || this.#turn) return;
    const { title, rating, goal_met, scenario, workspace, running, readers } = stored;
    Object.assign(this, { title, rating, goal_met, scenario, readers, canWrite: stored.can_write, isLoading: false });
    this.hasNoChatId = stored.has_no_chat_id;
    this.#end = stored.end < 0 ? null : stored.end;
    this.workspace = workspace === "default" ? null : workspace;
    this.messages = this.#merged(stored.messages);
    this.#isRunningElsewhere = running;
    const turnId = running && loadItem(`turn/${this.id}`);
    if (turnId) this.#resume(turnId);
    else if (running) this.#timer = setTimeout(() => this.reload(), POLL_EVERY);
    this.#changed();
  }

  #retry() {
    showProblem("");
    this.open();
  }

  // An unchanged message keeps its object, and so its DOM node.
  #merged(stored) {
    const known = new Map(this.messages.map((message) => [message.id, message]));
    const state = ({ content, turn }) => [content, turn?.status, turn?.memories?.length].join();
    return stored.map((message) => {
      const old = message.id && known.get(message.id);
      if (!old || state(old) !== state(message)) return message;
      const { position, versions } = message;
      const hasOtherVersions = versions.length !== (old.versions?.length ?? 1);
      Object.assign(old, { position, versions });
      if (hasOtherVersions) this.transcript.viewOf(old).draw();
      return old;
    });
  }

  // Some memories were forgotten, and with them the replies that quoted them.
  async forgot(ids) {
    if (this.id) return this.reload();
    this.messages = this.messages.filter(({ turn }) => !turn?.memories?.some(({ id }) => ids.includes(id)));
    this.#changed();
  }

  stop() {
    this.#turn?.stop();
  }

  // A reply that the model wrote is written again, and does not turn back into a quote.
  regenerate(reply, writeAnswer = Boolean(reply.turn?.model)) {
    const question = this.messages[this.messages.indexOf(reply) - 1];
    if (question?.role === "user") this.send(question.content, question, writeAnswer);
    else toast("The message that this answered is no longer there.");
  }

  // `replaced` is the user's message that this one is an edit of.
  send(text, replaced = null, writeAnswer = false) {
    if (this.isRunning || this.isLoading) return;
    const before = this.messages;
    const earlier = replaced ? before.slice(0, before.indexOf(replaced)) : before;
    const [question, reply] = [{ role: "user", content: text }, newReply()];
    const history = earlier.filter(({ content }) => content).map(({ role, content }) => ({ role, content }));
    const message = {
      message: text,
      workspace: this.workspace ?? undefined,
      scenario: this.scenario ?? undefined,
      model: chosenModel(),
      write_answer: writeAnswer || undefined,
      ...(this.isPrivate
        ? { private: true, history }
        : { conversation_id: this.id ?? undefined, replace: replaced?.id, after: this.#end ?? undefined }),
    };
    const takeBack = (problem) => {
      showProblem(problem);
      if (!replaced || !this.messages.includes(replaced)) restoreDraft(text);
      else if (text !== replaced.content) this.transcript.viewOf(replaced).edit(text);
    };
    this.messages = [...earlier, question, reply];
    showProblem("");
    this.#run({ message }, { question, reply, before, takeBack });
    this.transcript.showEnd();
    this.#changed();
    focusComposer();
  }

  #resume(id) {
    const reply = this.messages.at(-1)?.turn?.status === "running" ? this.messages.pop() : newReply();
    const question = this.messages.at(-1);
    this.messages.push(reply);
    this.#isRunningElsewhere = false;
    this.#run({ id }, { question, reply, hasBegun: true });
  }

  #run(request, exchange) {
    announce("Replying…");
    this.#turn = new Turn(request, (event) => {
      if (event.type === "done" || event.type === "error") return this.#finish(event, exchange);
      if (event.type === "route") this.#begin(event, exchange);
      advance(exchange.reply, event);
      this.transcript.viewOf(exchange.reply).drawSoon();
    });
  }

  #begin({ conversation_id, question_id, position }, exchange) {
    exchange.hasBegun = true;
    if (!conversation_id) return;
    this.id = conversation_id;
    this.#end = position;
    this.title ||= exchange.question.content.slice(0, 80);
    if (exchange.question) exchange.question.id = question_id;
    saveItem(`turn/${this.id}`, this.#turn.id);
    this.#tell("stored");
    if (this.#isOpen) this.#changed();
    else this.#turn.leave();
  }

  async #finish(event, exchange) {
    const { question, reply, before, takeBack } = exchange;
    const { error } = event;
    if (event.status && !exchange.hasBegun) this.#begin(event, exchange);
    this.#turn = null;
    if (error?.code !== "abandoned") saveItem(`turn/${this.id}`, "");
    if (!this.#isOpen) {
      if (error?.message && !exchange.hasBegun) toast(`Your message was not sent. ${error.message}`);
      return;
    }
    if (error?.code === "unknown_request") return this.#recover(exchange);
    if (!exchange.hasBegun) {
      this.messages = before;
      this.#changed();
      return takeBack(error.message);
    }
    if (question && event.route === "forget") question.id = event.question_id ?? undefined; // the question may not be stored
    const turn = event.status ? event : { ...reply.turn, status: "failed" };
    Object.assign(reply, {
      id: event.message_id,
      content: event.response ?? reply.content,
      turn,
      error: error?.message,
    });
    this.transcript.viewOf(reply).draw();
    this.#changed();
    const remark = error?.message ?? (turn.status === "stopped" ? "Stopped." : "");
    announce(`${withoutCitations(reply.content)} ${remark}`.trim());
    if (this.id) this.#tell("stored");
    if (event.forgotten?.length) {
      if (this.id) await this.reload();
      // The reply that confirms the deletion may have been deleted too.
      if (!this.#isOpen || !this.messages.includes(reply)) toast(reply.content);
      if (this.#isOpen && this.id && !this.messages.length) this.#tell("emptied");
      return;
    }
    // A saved request is stored in the place of its /name.
    if (event.is_version || (this.id && question?.content.startsWith("/"))) await this.reload();
    if (turn.status === "done" && question) this.#tell("answered", { text: question.content, turn });
  }

  // The server no longer knows the turn, so only the transcript can tell what became of it.
  async #recover({ question, before, takeBack }) {
    const known = new Set(before?.map(({ id }) => id));
    if (before) this.messages = before;
    if (this.id) await this.reload({});
    if (!this.#isOpen) return;
    this.#changed();
    this.#tell("stored");
    const isSame = ({ id, content }) => id === question?.id || (!known.has(id) && content === question?.content);
    const isWell = this.isRunning || this.messages.at(-1)?.turn?.status === "done";
    if (!this.messages.some((message) => message.id && isSame(message))) {
      takeBack?.("The connection was lost before that was answered. Send it again.");
    } else if (!isWell) {
      showProblem("The connection was lost before the reply was finished.");
    }
  }
}

function advance(reply, event) {
  const { type } = event;
  if (type === "replay") Object.assign(reply, newReply(), { thinking: "", steps: [] });
  recordStep((reply.steps ??= []), event);
  if (type === "domain") reply.domains = event.domains;
  if (type === "tool" && event.status === "running") reply.progress = "Using tools";
  if (type === "refused") reply.progress = `${BUSY[event.error.code] ?? "Recollect is busy"}. Trying again`;
  if (type === "route") reply.progress = newReply().progress;
  if (type === "dropped") reply.progress = "Connection lost. Reconnecting";
  if (type === "token") Object.assign(reply, { content: reply.content + event.text, progress: STEPS.writing });
  if (type === "workflow") {
    const found = event.step === "writing" && reply.turn.memories?.length;
    reply.progress = found ? `Writing from ${counted(found, "source")}` : (STEPS[event.step] ?? reply.progress);
    if (event.step === "thinking") reply.thinking = (reply.thinking ?? "") + (event.text ?? "");
    if (event.was_text) reply.content = reply.content.slice(0, -event.text.length);
  }
  if (type === "context") {
    Object.assign(reply.turn, { memories: event.memories, notice: event.notice });
    Object.assign(reply, { anchors: event.anchors, kos: event.kos });
  }
}
