// A reply's source: its card, and the dialog that shows it in context to pin or forget it.
import { call } from "../api.js";
import { day, element } from "../dom.js";
import { askToForget } from "../forget/preview.js";
import { fill, icon, iconButton, toast } from "./controls.js";
import { openDialog } from "./dialogs.js";
import { drawMarkdown } from "./markdown.js";

const fileOf = (memory) => memory.type === "note" && memory.external_id?.startsWith("file:") && memory.metadata?.source;

export function who(memory) {
  if ((memory.type === "page" || fileOf(memory)) && memory.metadata?.title) return String(memory.metadata.title);
  const name = { user: "you", assistant: "assistant" }[memory.role] ?? memory.role ?? memory.type;
  return memory.speaker ?? name[0].toUpperCase() + name.slice(1);
}

const FEW = 4; // more cards than this become rows
const SHOWN_FIRST = 8;
const LONG = 700; // characters

const about = (memory) => `${who(memory)} · ${day(memory.timestamp)}`;

export function sourceCard(source, lead, onclick) {
  const place = source.workspace === "default" ? "" : ` · ${source.workspace}`;
  return element(
    "button",
    { type: "button", className: "source-card", onclick, ariaHasPopup: "dialog" },
    lead,
    element("span", { className: "excerpt", dir: "auto" }, source.excerpt ?? source.content),
    element("span", { className: "muted about" }, about(source) + place),
  );
}

// A turn may have dozens of short sources.
export function sourceList(cards, tag, ariaLabel) {
  const rows = cards.map((card) => element("li", {}, card));
  const list = element(tag, { className: rows.length > FEW ? "panel many" : "panel", ariaLabel }, ...rows);
  if (rows.length <= SHOWN_FIRST + 2) return list;
  const rest = rows.slice(SHOWN_FIRST);
  const onclick = () => {
    for (const row of rest) row.hidden = false;
    more.remove();
    cards[SHOWN_FIRST].focus({ preventScroll: true });
  };
  const more = element("li", {}, element("button", { className: "link rest", onclick }, `Show ${rest.length} more`));
  for (const row of rest) row.hidden = true;
  list.append(more);
  return list;
}

function marked(content, excerpt) {
  const start = excerpt ? content.indexOf(excerpt) : -1;
  if (start < 0) return [content];
  return [content.slice(0, start), element("mark", {}, excerpt), content.slice(start + excerpt.length)];
}

// The server counts characters, and JavaScript halves of some.
function readingAddress({ id, content }, excerpt) {
  const at = excerpt && excerpt !== content ? content.indexOf(excerpt) : -1;
  if (at < 0) return `/memory/read/${id}`;
  const start = [...content.slice(0, at)].length;
  return `/memory/read/${id}?at=${start}-${start + [...excerpt].length}#passage`;
}

// The source itself is shown exactly as it is stored.
function passage(memory, className, excerpt) {
  const isWritten = className === "around" && memory.role === "assistant";
  const text = element("div", { className: isWritten ? "prose" : "said", dir: "auto" });
  if (isWritten) drawMarkdown(text, memory.content);
  else text.append(...marked(memory.content, excerpt));
  return element("div", { className }, element("p", { className: "muted small" }, about(memory)), text);
}

function relevance(source, messageId, attempt) {
  const buttons = Object.entries({ relevant: "Yes", irrelevant: "No" }).map(([verdict, label]) => {
    const judge = async () => {
      await call("POST", "/v1/feedback", { message_id: messageId, [verdict]: [source.id] });
      for (const each of buttons) each.ariaPressed = each === button;
    };
    const button = element("button", { className: "pill", ariaPressed: false, onclick: attempt(judge) }, label);
    return button;
  });
  const question = "Relevant to the reply?";
  return element(
    "span",
    { className: "relevance muted small", role: "group", ariaLabel: question },
    question,
    ...buttons,
  );
}

// `messageId` is the reply that used it, if there is one to give feedback on.
export async function openSource(source, messageId) {
  let context;
  try {
    context = await call("GET", `/v1/memories/${source.id}/context`);
  } catch (error) {
    return toast(error.status === 404 ? "That memory is no longer there." : error.message);
  }
  const { memory, conversation, before, after } = context;
  const path = `/v1/memories/${memory.id}`;
  const problem = element("p", { className: "error small", role: "alert" });
  const attempt = (action) => () =>
    action().then(
      () => problem.replaceChildren(),
      (error) => fill(problem, error.message),
    );

  const pin = element("button", { title: "A pinned memory is given to the model in every chat." });
  const drawPin = () => fill(pin, icon("pin"), context.pinned ? "Unpin" : "Pin");
  pin.onclick = attempt(async () => {
    context.pinned = (await call("PATCH", path, { anchor: !context.pinned })).anchor;
    drawPin();
  });
  drawPin();

  const forget = async () => {
    if (!(await askToForget([memory.id]))) return;
    dialog.close();
    toast("Forgotten.");
    document.dispatchEvent(new CustomEvent("forgotten", { detail: [memory.id] }));
  };

  const link = conversation && { href: `/c/${conversation.id}#${memory.id}`, onclick: () => dialog.close() };
  const page = memory.type === "page" && /^\/wiki\//.test(memory.metadata.url) && memory.metadata.url;
  const whole = !page && memory.content.length > LONG && readingAddress(memory, source.excerpt);
  const dialog = openDialog(
    "Source",
    "wide",
    element(
      "header",
      {},
      element("h2", { dir: "auto" }, conversation ? conversation.title || "Conversation" : who(memory)),
      iconButton("close", "Close", () => dialog.close()),
      element(
        "p",
        { className: "muted small" },
        fileOf(memory) && `${fileOf(memory)} · `,
        `${memory.id} in ${memory.workspace}`,
        link && " · ",
        link && element("a", link, "Open the conversation"),
        page && " · ",
        page && element("a", { href: page }, "Open the page"),
        whole && " · ",
        whole && element("a", { href: whole }, "Read in full"),
      ),
    ),
    element(
      "div",
      { className: "context", tabIndex: 0, role: "region", ariaLabel: "The source in context" },
      ...before.map((each) => passage(each, "around")),
      passage(memory, "original", source.excerpt),
      ...after.map((each) => passage(each, "around")),
    ),
    problem,
    element(
      "footer",
      {},
      messageId && relevance(source, messageId, attempt),
      context.can_write && pin,
      context.can_write && element("button", { className: "danger", onclick: attempt(forget) }, icon("delete"), "Forget this"),
    ),
  );
  const found = dialog.querySelector("mark") ?? dialog.querySelector(".original");
  found.scrollIntoView({ block: found.offsetHeight > 200 ? "start" : "center" });
}
