"""markdown-it plugins for the parts of Obsidian's syntax that no published plugin has."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.helpers import parseLinkLabel
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.state_inline import Delimiter
from markdown_it.token import Token

from nlp.links import Markdown

_CALLOUT = re.compile(r"\[!(?P<kind>[^\]|\n]{1,50})(?:\|[^\]\n]*)?\](?P<fold>[+-]?)[ \t]*(?P<title>.*)\n?")
_STYLES = {
    "abstract": "abstract summary tldr",
    "info": "info",
    "todo": "todo",
    "tip": "tip hint important",
    "success": "success check done",
    "question": "question help faq",
    "warning": "warning caution attention",
    "failure": "failure fail missing",
    "danger": "danger error",
    "bug": "bug",
    "example": "example",
    "quote": "quote cite",
}
_STYLE_OF = {kind: style for style, kinds in _STYLES.items() for kind in kinds.split()}
_COMMENT = re.compile("%%")
_BLANK_LINE = re.compile(r"\n[ \t>]*\r?\n")
_LINE_END = re.compile(r"\r?\n")
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


def _make_callout(quote: Token, words: Token, found: re.Match[str]) -> list[Token]:
    """Changes the quote into a callout, and returns the tokens of its title."""
    kind, tag = found["kind"].strip(), "summary" if found["fold"] else "div"
    quote.tag = "details" if found["fold"] else "div"
    quote.attrs = {"class": f"callout callout-{_STYLE_OF.get(kind.lower(), 'note')}"}
    if found["fold"] == "+":
        quote.attrs["open"] = ""
    words.content = words.content[found.end() :]
    return [
        Token("callout_title_open", tag, 1, {"class": "callout-title"}, level=quote.level + 1, block=True),
        Token("inline", "", 0, content=found["title"].strip() or kind.capitalize(), children=[]),
        Token("callout_title_close", tag, -1, level=quote.level + 1, block=True),
    ]


def _callouts(state: StateCore) -> None:
    tokens, quotes = list[Token](), list[Token]()
    for place, token in enumerate(state.tokens):
        tokens.append(token)
        if token.type == "blockquote_close":
            token.tag = quotes.pop().tag
        elif token.type == "blockquote_open":
            quotes.append(token)
            words = state.tokens[place + 2] if state.tokens[place + 1].type == "paragraph_open" else None
            if words and (found := _CALLOUT.match(words.content)):
                tokens += _make_callout(token, words, found)
    state.tokens = tokens


def callouts(markdown: MarkdownIt) -> None:
    """`> [!tip] Title`, which folds with `-` or `+` after the bracket."""
    markdown.core.ruler.after("block", "callouts", _callouts)


def _highlight_sign(state: StateInline, silent: bool) -> bool:
    if silent or not state.src.startswith("==", state.pos, state.posMax):
        return False
    run = state.scanDelims(state.pos, True)
    state.push("text", "", 0).content = "=" * run.length
    if run.length == 2:
        state.delimiters.append(Delimiter(ord("="), 0, len(state.tokens) - 1, -1, run.can_open, run.can_close))
    state.pos += run.length
    return True


def _pair_highlights(state: StateInline) -> None:
    nested = (meta["delimiters"] for meta in state.tokens_meta if meta and "delimiters" in meta)
    for delimiters in (state.delimiters, *nested):
        for opening in delimiters:
            if opening.marker == ord("=") and opening.end >= 0:
                state.tokens[opening.token] = Token("mark_open", "mark", 1)
                state.tokens[delimiters[opening.end].token] = Token("mark_close", "mark", -1)


def highlights(markdown: MarkdownIt) -> None:
    """`==words==`"""
    markdown.inline.ruler.before("emphasis", "highlight", _highlight_sign)
    markdown.inline.ruler2.before("emphasis", "highlight", _pair_highlights)


def _comments_in(text: str) -> Iterator[tuple[int, int]]:
    """A comment that begins a line may span paragraphs, and one that is never closed hides the rest."""
    at = 0
    if "%%" not in text:
        return
    for start in (sign.start() for span in Markdown(text).prose for sign in _COMMENT.finditer(text, *span)):
        if start < at:
            continue
        line, closing = text.rfind("\n", at, start) + 1 or at, text.find("%%", start + 2)
        begins_line = text[line - 1 : line] in ("", "\n") and not text[line:start].strip()
        if not begins_line and (closing < 0 or _BLANK_LINE.search(text, start, closing)):
            continue
        end = closing + 2 if closing >= 0 else len(text)
        line_end = _LINE_END.match(text, end) if begins_line else None  # a blank line would end a list or a table
        at = line_end.end() if line_end else end
        yield line if line_end else start, at


def without_comments(text: str, *places: int) -> tuple[str, list[int]]:
    """With where those offsets then are. A part of a page cannot tell by itself whether it is inside a comment."""
    spans = list(_comments_in(text))
    kept = zip([0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)], strict=True)
    moved = [place - sum(min(end, place) - start for start, end in spans if start < place) for place in places]
    return "".join(text[start:end] for start, end in kept), moved


def _drop_comments(state: StateCore) -> None:
    state.src = without_comments(state.src)[0]


def comments(markdown: MarkdownIt) -> None:
    """`%%words%%` are not shown."""
    markdown.core.ruler.before("block", "comments", _drop_comments)


def _side_note(state: StateInline, silent: bool) -> bool:
    if not state.src.startswith("^[", state.pos, state.posMax) or (end := parseLinkLabel(state, state.pos + 1)) < 0:
        return False
    if not silent:
        limit, state.pos, state.posMax = state.posMax, state.pos + 2, end
        state.pending = f"{state.pending.rstrip(' ')} ("
        state.md.inline.tokenize(state)
        state.pending, state.posMax = ")", limit
    state.pos = end + 1
    return True


def side_notes(markdown: MarkdownIt) -> None:
    """`^[words]` stay where they are, in brackets."""
    markdown.inline.ruler.after("image", "side_note", _side_note)


def _line_break(state: StateInline, silent: bool) -> bool:
    if not (found := _LINE_BREAK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("hardbreak", "br", 0)
    state.pos = found.end()
    return True


def _align_cells(state: StateCore) -> None:
    """Pages may have no inline styles."""
    for token in state.tokens:
        if token.type in ("th_open", "td_open") and (style := token.attrs.pop("style", None)):
            token.attrs["class"] = str(style).replace("text-align:", "align-")


def tables(markdown: MarkdownIt) -> None:
    """With aligned columns, and `<br>`, which is the only way to break a line in a cell."""
    markdown.enable("table")
    markdown.inline.ruler.before("autolink", "line_break", _line_break)
    markdown.core.ruler.after("block", "align_cells", _align_cells)
