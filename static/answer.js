// Draws a protocol answer: what was found or written, its sources, and how it was reached.
import { day, element } from "./dom.js";

const LEVELS = { 1: "SQL", 2: "Search", 3: "Model" };

function source(memory) {
  const who = memory.speaker ?? { user: "you" }[memory.role] ?? memory.role ?? memory.type;
  const about = [who, day(memory.timestamp), memory.workspace, memory.id].join(" · ");
  const whole =
    memory.excerpt !== memory.content.trim() &&
    element("details", {}, element("summary", {}, "Whole text"), element("p", { className: "said", dir: "auto" }, memory.content));
  return element(
    "li",
    { className: "source" },
    element("p", { className: "said", dir: "auto" }, memory.excerpt),
    element("p", { className: "muted small" }, about),
    whole,
  );
}

function sources(memories) {
  return memories.length > 0 && element("ol", { className: "sources", ariaLabel: "Sources" }, ...memories.map(source));
}

function body(reply) {
  if (reply.operation === "get") return [sources([reply.answer])];
  if (reply.operation === "cluster" && reply.answer.length) {
    return reply.answer.map(({ label, memories }) =>
      element("details", {}, element("summary", {}, `${label} (${memories.length})`), sources(memories)),
    );
  }
  const memories = reply.memories ?? reply.answer;
  if (reply.html) return [element("div", { className: "written", innerHTML: reply.html }), sources(memories)];
  // The sources are drawn below, so the text's own quotes of them would only repeat them.
  const words = memories.length ? reply.text.replace(/(^(- )?|(?<=:) )“.*\]$/gm, "").replace(/\n{2,}/g, "\n").trim() : reply.text;
  return [words && element("p", { className: "said" }, words), sources(memories)];
}

export function drawAnswer(reply) {
  const kind = reply.degraded ? "No model" : LEVELS[reply.level_used];
  const tokens = reply.tokens_used ? `${reply.tokens_used} tokens` : "no tokens";
  const how = element(
    "details",
    { className: "how muted small" },
    element(
      "summary",
      {},
      element("span", { className: `badge level-${reply.level_used}` }, `Level ${reply.level_used} · ${kind}`),
      ` ${Math.round(reply.latency_ms)} ms · ${tokens} · why?`,
    ),
    element("p", {}, reply.explanation),
  );
  return [...body(reply).filter(Boolean), how];
}
