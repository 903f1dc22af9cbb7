// Shows what a turn did: its context, domain, handoffs, tool calls and changes.
import { element } from "../dom.js";
import { counted, fill } from "./controls.js";

const TOOLS = {
  kb_search: "Search notes and wiki",
  kb_read: "Read a page",
  kb_write: "Write a page",
  kb_list: "List pages",
  kb_synthesize: "Sum up pages",
  kb_cross_reference: "Follow links",
  memory_search: "Search memory",
  memory_save: "Save a memory",
  memory_forget: "Forget",
  session_state: "Focus",
  daily_plan: "Daily plan",
  thread_management: "Threads",
  saved_requests: "Saved requests",
  image_generate: "Make an image",
  image_edit: "Edit an image",
  web_search: "Search the web",
};
const STATES = { running: "running", done: "done", failed: "failed", waiting: "waits for you" };

const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const duration = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

// Records a streamed event. An event that ends a step replaces the one that began it.
export function recordStep(steps, event) {
  const isStep = event.type === "tool" || event.step === "handoff" || event.step === "reported";
  const begun = isStep && steps.find(({ type, id }) => type === event.type && id === event.id);
  if (begun) Object.assign(begun, event);
  else if (isStep || event.type === "state") steps.push({ status: "running", ...event });
}

function row(status, label, ...more) {
  const mark = element("span", { className: "mark", role: "img", ariaLabel: STATES[status] ?? status });
  return element("li", { className: status }, mark, element("strong", {}, label), ...more);
}

const detail = (text) => text && element("span", { className: "detail", dir: "auto", title: text }, text);

function toolRow({ name, status, arguments: given = {}, latency_ms, cached, error, agent }, lead) {
  const words = Object.values(given).filter((value) => value && typeof value === "string");
  const figure = status === "waiting" ? STATES.waiting : cached ? "cached" : latency_ms >= 0 && duration(latency_ms);
  const drawn = row(
    status,
    TOOLS[name] ?? name,
    detail(error || words.map((word) => word.slice(0, 120)).join(" · ")),
    figure && element("span", { className: "figure" }, figure),
  );
  drawn.classList.toggle("nested", Boolean(agent) && lead.has(agent));
  return drawn;
}

function changeRow({ kind, action, title, url }) {
  const label = `${capital(kind)} ${action}`;
  const link = /^\/(?![/\\])/.test(url) && element("a", { href: url, className: "detail", dir: "auto" }, title || "Open");
  return row("changed", label, link || detail(title));
}

function contextRow({ focus, threads, plan }) {
  const parts = [
    focus && `focus on ${focus}`,
    threads.length > 0 && counted(threads.length, "thread"),
    plan.length > 0 && `${counted(plan.length, "item")} on today’s plan`,
  ].filter(Boolean);
  return parts.length > 0 && row("known", "Context", detail(parts.join(" · ")));
}

export function drawActivity(node, { steps, kos, domains, turn }) {
  const all = steps ?? turn?.activity ?? [];
  const isRunning = turn?.status === "running";
  const fields = domains ?? (turn?.domain ? [turn.domain] : []);
  const delegates = new Set(all.filter(({ type }) => type === "workflow").map(({ agent }) => agent));
  const rows = all.map((step) => {
    const status = step.status === "running" && !isRunning ? "failed" : (step.status ?? "done");
    if (step.type === "state") return changeRow(step);
    if (step.type === "tool") return toolRow({ ...step, status }, delegates);
    return row(status, `${capital(step.agent)} agent`, detail(step.task));
  });
  node.hidden = rows.length === 0;
  if (node.hidden) return fill(node);
  const domainRow = fields.length > 0 && row("known", "Domain", detail(fields.join(", ")));
  fill(node, kos && contextRow(kos), domainRow, ...rows);
}
