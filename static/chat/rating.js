// "Did this get it done?" and five stars, at the end of a conversation that has run for a while, or on request.
import { call } from "../api.js";
import { announce, byId, reporting } from "./controls.js";

const REPLIES_BEFORE_ASKING = 3;
const form = byId("rating");
const requested = new WeakSet();

export function drawRating(conversation) {
  const replies = conversation.messages.filter(({ id, turn }) => id && turn);
  const canRate = replies.length > 0 && conversation.canWrite;
  const isRated = conversation.rating !== null || conversation.goal_met !== null;
  const isDue = isRated || requested.has(conversation) || replies.length >= REPLIES_BEFORE_ASKING;
  byId("rate").hidden = !canRate;
  // Hidden while a reply shows its own Yes and No buttons.
  const isChoosing = conversation.messages.at(-1)?.turn?.choices?.length > 0;
  const isQuiet = conversation.isRunning || isChoosing;
  byId("rate").disabled = isQuiet;
  form.hidden = !canRate || !isDue || isQuiet;
  for (const button of form.elements) {
    button.ariaPressed = `${conversation[button.name]}` === button.value;
    if (button.name === "rating") button.classList.toggle("lit", button.value <= conversation.rating);
  }
  byId("rate").onclick = () => {
    requested.add(conversation);
    drawRating(conversation);
    form.elements[0].focus();
  };
  form.onsubmit = reporting(async (event) => {
    event.preventDefault();
    const verdict = { [event.submitter.name]: JSON.parse(event.submitter.value) };
    await call("POST", "/v1/feedback", { message_id: replies.at(-1).id, ...verdict });
    Object.assign(conversation, verdict).dispatchEvent(new Event("change"));
    announce("Thank you.");
  });
}
