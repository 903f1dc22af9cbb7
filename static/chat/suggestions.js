// Patterns and procedures that fit what was just said, under the reply.
import { call } from "../api.js";
import { element } from "../dom.js";
import { byId, fill, icon } from "./controls.js";
import { openSource, sourceCard } from "./sources.js";

const MAX_SUGGESTIONS = 2;
const MAX_CONTEXT_LENGTH = 1000;
// These routes are about the store itself, so suggestions do not help.
const UNSUITED_ROUTES = ["lookup", "remember", "forget"];
const box = byId("suggestions");
const shownIn = new WeakMap(); // each suggestion is shown once in a conversation
let newestRequest = 0;

export function clearSuggestions() {
  newestRequest++;
  box.hidden = true;
}

export async function suggest(conversation, { text, turn }) {
  if (!("hasAdvice" in byId("app").dataset) || UNSUITED_ROUTES.includes(turn.route)) return;
  const request = ++newestRequest;
  const body = { context: text.slice(0, MAX_CONTEXT_LENGTH), limit: MAX_SUGGESTIONS, workspace: conversation.workspace };
  const found = await call("POST", "/api/v1/advice", body).catch(() => null); // optional, so a failure is not shown
  const shown = shownIn.get(conversation) ?? [];
  const fresh = found?.memories.filter(({ id }) => !turn.response.includes(`[${id}]`) && !shown.includes(id)) ?? [];
  if (request !== newestRequest || !fresh.length) return;
  shownIn.set(conversation, [...shown, ...fresh.map(({ id }) => id)]);
  const cards = fresh.map((memory) => sourceCard(memory, icon("idea"), () => openSource(memory)));
  fill(box, element("p", { className: "muted small" }, "This may help"), ...cards);
  box.hidden = false;
}
