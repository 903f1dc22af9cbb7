// Patterns and procedures that fit what was just said, under the reply.
import { call } from "../api.js";
import { element } from "../dom.js";
import { byId, fill, icon } from "./controls.js";
import { openSource, sourceCard } from "./sources.js";

const MOST = 2;
const LONGEST_CONTEXT = 1000;
// These are about the store itself.
const UNSUITED_ROUTES = ["lookup", "remember", "forget"];
const box = byId("suggestions");
const shownIn = new WeakMap(); // once in a conversation is enough
let newestRequest = 0;

export function clearSuggestions() {
  newestRequest++;
  box.hidden = true;
}

export async function suggest(conversation, { text, turn }) {
  if (!("hasAdvice" in byId("app").dataset) || UNSUITED_ROUTES.includes(turn.route)) return;
  const request = ++newestRequest;
  const body = { context: text.slice(0, LONGEST_CONTEXT), limit: MOST, workspace: conversation.workspace };
  const found = await call("POST", "/api/v1/advice", body).catch(() => null); // nobody asked for them
  const shown = shownIn.get(conversation) ?? [];
  const fresh = found?.memories.filter(({ id }) => !turn.response.includes(`[${id}]`) && !shown.includes(id)) ?? [];
  if (request !== newestRequest || !fresh.length) return;
  shownIn.set(conversation, [...shown, ...fresh.map(({ id }) => id)]);
  const cards = fresh.map((memory) => sourceCard(memory, icon("idea"), () => openSource(memory)));
  fill(box, element("p", { className: "muted small" }, "This may help"), ...cards);
  box.hidden = false;
}
