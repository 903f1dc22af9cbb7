// The card that has the model read imported chats: an estimate, a confirmation, progress, and a way to stop.
import { call } from "./api.js";

const PATH = "/api/v1/learning";
const POLL_MS = 4000;
const card = document.querySelector("#learning");
const [status, progress, question, error, ask, start, cancel, stop] = "status progress question error ask start cancel stop"
  .split(" ")
  .map((name) => document.querySelector(`#learning-${name}`));
let state;
let isAsking = false;
let hasRun = false;
let latest = 0;
let timer;

const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

function cost({ tokens, days }) {
  const rounded = tokens.toLocaleString(undefined, { maximumSignificantDigits: 2 });
  if (days === null) return "The operator has turned background learning off.";
  return `About ${rounded} tokens, which ${days > 1 ? `take ${days} days of the daily budget` : "fit in one day's budget"}.`;
}

function summary() {
  const { done, left } = state;
  if (!left) return "All of them have been read.";
  if (state.status === "idle") return `${counted(left, "conversation")} not read yet. ${cost(state)}`;
  const waiting = state.status === "waiting" && state.days ? " Today's budget is spent, so it goes on tomorrow." : "";
  return `Read ${done.toLocaleString()} of ${counted(done + left, "conversation")}.${waiting} Left: ${cost(state).replace(/^About/, "about")}`;
}

function show() {
  const isRunning = state.status !== "idle";
  const mayStart = !isRunning && state.left > 0 && state.days !== null;
  hasRun ||= isRunning;
  isAsking &&= mayStart;
  card.hidden = !(isRunning || (state.model && (state.left || hasRun)));
  status.textContent = summary();
  Object.assign(progress, { hidden: !isRunning, max: state.done + state.left || 1, value: state.done });
  question.textContent = `Send ${counted(state.left, "conversation")} to ${state.model}? Secrets that Recollect recognises are withheld.`;
  question.hidden = start.hidden = cancel.hidden = !isAsking;
  ask.hidden = !mayStart || isAsking;
  stop.hidden = !isRunning;
}

async function update(method = "GET", body = undefined) {
  const mine = ++latest;
  clearTimeout(timer);
  try {
    const answer = await call(method, PATH, body);
    if (mine !== latest) return;
    state = answer;
    error.hidden = true;
    show();
  } catch (failure) {
    if (mine !== latest) return;
    Object.assign(error, { hidden: false, textContent: failure.message });
  }
  if (state && state.status !== "idle") timer = setTimeout(update, state.status === "waiting" ? 15 * POLL_MS : POLL_MS);
}

function setAsking(value, focused) {
  isAsking = value;
  show();
  focused.focus();
}

ask.onclick = () => setAsking(true, cancel);
cancel.onclick = () => setAsking(false, ask);
start.onclick = () => update("POST", { newest: state.newest }).then(() => stop.focus());
stop.onclick = () => update("DELETE").then(() => ask.focus());

// An import that ends adds to the estimate. While the question is open, its figures must not change.
let finished = 0;
new MutationObserver(() => {
  const count = document.querySelectorAll("#imports [data-status=done]").length;
  if (count !== finished && !isAsking) update();
  finished = count;
}).observe(document.querySelector("#imports"), { subtree: true, childList: true, attributeFilter: ["data-status"] });
update();
