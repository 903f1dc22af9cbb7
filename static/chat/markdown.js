// Turns a reply into nodes. Raw HTML and others' images stay text, and links lead only to the web, to mail,
// or to Recollect's own pages.
import { element } from "../dom.js";
import markdownit from "../vendor/markdown-it/markdown-it.min.js";
import { copyButton } from "./controls.js";

const CITATIONS = / ?\[(mem_[0-9a-z]+(?:[,;] ?mem_[0-9a-z]+)*)\]/gi;
const UNFINISHED_CITATION = / ?\[(m|me|mem|mem_[\w,; ]*)?$/;
const ATTRIBUTION = /(?<=” )\([^()]*\)(?= \[mem_)/g;
const PAGE_LINK = /\[([^[\]]+)\]\(((?:https?:\/\/|mailto:|\/wiki\/)[^\s()]+)\)/g;
const OWN_IMAGE = /^\/v1\/images\/[\w-]+(\.\w+)?$/;
const MAX_HIGHLIGHTED_LENGTH = 30_000;

// Without `reference`, which would swallow a line that starts "[mem_4k2]:".
const written = markdownit({ html: false, linkify: true, breaks: true }).disable("reference");
// Quotes are the user's own words, so they are not parsed as Markdown. The server fences those of several lines,
// and gives a page as a block quote in which only links are marked up.
const quoted = markdownit("zero", { breaks: true }).enable(["list", "newline", "fence", "blockquote"]);
const { escapeHtml } = written.utils;

function withCitations(html, sources) {
  return html.replace(CITATIONS, (_, ids) =>
    [...new Set(ids.toLowerCase().split(/[,;] ?/))]
      .map((id) => sources.findIndex((source) => source.id === id) + 1)
      .filter(Boolean)
      .map(
        (number) =>
          `<button type="button" class="cite" value="${number}" aria-label="Source ${number}">${number}</button>`,
      )
      .join(""),
  );
}

written.validateLink = (url) =>
  /^(https?:\/\/|mailto:|\/(wiki|today|threads|requests|tools|memory\/forget|v1\/images)\b)/i.test(url);
Object.assign(written.renderer.rules, {
  text: (tokens, at, _, { sources }) => withCitations(escapeHtml(tokens[at].content), sources),
  image(tokens, at) {
    const [words, address] = [escapeHtml(tokens[at].content), escapeHtml(tokens[at].attrGet("src"))];
    if (!OWN_IMAGE.test(address)) return `![${words}](${address})`;
    return `<a href="${address}" target="_blank"><img src="${address}" alt="${words}"></a>`;
  },
  link_open(tokens, at) {
    const address = escapeHtml(tokens[at].attrGet("href"));
    return `<a href="${address}" title="${address}" target="_blank" rel="noopener noreferrer">`;
  },
  table_open: () => '<div class="table" tabindex="0"><table>',
  table_close: () => "</table></div>",
});
// The CSP forbids style attributes.
written.core.ruler.push("align_by_class", ({ tokens }) => {
  for (const token of tokens) {
    const style = token.attrGet("style");
    if (style) token.attrs = [["class", style.replace("text-align:", "to-")]];
  }
});
quoted.core.ruler.push("mark_pages", ({ tokens }) => {
  let depth = 0;
  for (const token of tokens) {
    if (token.tag === "blockquote") depth += token.nesting;
    for (const child of depth ? (token.children ?? []) : []) child.meta = { isOfPage: true };
  }
});
quoted.renderer.rules.text = (tokens, at, _, { sources }) => {
  const line = escapeHtml(tokens[at].content);
  if (tokens[at].meta?.isOfPage) {
    return line.replace(PAGE_LINK, '<a href="$2" title="$2" target="_blank" rel="noopener noreferrer">$1</a>');
  }
  // A line without a quote was written by Recollect, and may have bold text.
  if (!line.includes("“")) return withCitations(line.replace(/\*\*(.+?)\*\*/g, "<strong>$1</strong>"), sources);
  return withCitations(line.replace(ATTRIBUTION, '<span class="attribution">$&</span>'), sources);
};

let highlighter;
async function highlight(code, language) {
  highlighter ??= import("../vendor/highlight.js/highlight.min.js").catch(() => null); // code is then shown without highlighting
  const hljs = (await highlighter)?.default;
  if (hljs?.getLanguage(language)) code.innerHTML = hljs.highlight(code.textContent, { language }).value;
}

function frameCode(pre) {
  const code = pre.firstElementChild;
  const language = code.className.replace("language-", "");
  const copy = copyButton("Copy code", () => code.textContent.replace(/\n$/, ""));
  const frame = element(
    "div",
    { className: "code" },
    element("header", {}, element("span", {}, language || "text"), copy),
  );
  pre.replaceWith(frame);
  frame.append(Object.assign(pre, { tabIndex: 0, dir: "ltr" }));
  if (language && code.textContent.length < MAX_HIGHLIGHTED_LENGTH) highlight(code, language);
}

const drawnFrom = new WeakMap();

// Keeps the leading blocks that did not change, so that a selection or a scrolled code block survives the stream.
export function drawMarkdown(node, text, { sources = [], isQuoted = false, isGrowing = false } = {}) {
  const shown = isGrowing ? text.replace(UNFINISHED_CITATION, "") : text;
  const fresh = element("div", { innerHTML: (isQuoted ? quoted : written).render(shown, { sources }) });
  const [before, now] = [drawnFrom.get(node) ?? [], [...fresh.children].map((block) => block.outerHTML)];
  let same = 0;
  while (same < now.length && now[same] === before[same]) same++;
  drawnFrom.set(node, now);
  for (const block of [...node.children].slice(same)) block.remove();
  for (const block of [...fresh.children].slice(0, same)) block.remove();
  fresh.querySelectorAll("pre").forEach(frameCode);
  node.append(...fresh.children);
}

// For the clipboard and for screen readers. Code keeps its brackets.
export function withoutCitations(text) {
  return text
    .split(/(```[^]*?```|`[^`\n]*`)/)
    .map((part, index) => (index % 2 ? part : part.replace(CITATIONS, "")))
    .join("");
}
