"""The parsers of a page's Markdown."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from kos.wiki import obsidian
from nlp.links import WIKI_LINK, Reference, local_file, wiki_reference
from nlp.markdown_limits import bounded

MEMORY = re.compile(r"mem_[0-9a-z]+")

_CITATION = re.compile(rf"\[{MEMORY.pattern}(?:[,;] ?{MEMORY.pattern})*\]")
_FOOTNOTE = re.compile(r"\[\^([^\[\]\s]{1,100})\]:")
_HTML_SOURCE = re.compile(r"""\bsrc=["']([^"'\n]{1,1000})["']""")


def _wiki_link(state: StateInline, silent: bool) -> bool:
    match = WIKI_LINK.match(state.src, state.pos, state.posMax)
    if not (match and (reference := wiki_reference(match))):
        return False
    if not silent:
        state.push("wiki", "", 0).meta = {"reference": reference, "is_embed": match[0].startswith("!")}
    state.pos = match.end()
    return True


def _citation(state: StateInline, silent: bool) -> bool:
    match = _CITATION.match(state.src, state.pos, state.posMax)
    if silent or state.linkLevel or not match:  # a link's label cannot contain another link
        return False
    state.push("citation", "", 0).content = match[0]
    state.pos = match.end()
    return True


def _parser() -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("strikethrough").use(bounded)
    markdown.inline.ruler.before("link", "wiki", _wiki_link)
    markdown.inline.ruler.after("link", "citation", _citation)
    return markdown.use(obsidian.tables).use(obsidian.callouts).use(obsidian.highlights)


AS_SHOWN = _parser().use(footnote_plugin).use(obsidian.comments)
# Comments and footnotes stay where they are, since a search may have matched just those words.
AS_WRITTEN = _parser().use(footnote_plugin, inline=False, move_to_end=False).use(obsidian.side_notes)


def parse_part(part: str, page: str) -> list[Token]:
    """As written. A footnote's mark is known as one even if the footnote is elsewhere on the page."""
    labels = {f":{label}": -1 for label in _FOOTNOTE.findall(page)}
    return AS_WRITTEN.parse(part, {"footnotes": {"refs": labels, "list": {}}})


def _addressed(address: str) -> Reference | None:
    file = local_file(address)
    return Reference("markdown", file[0], (0, 0), file[1]) if file else None


def reference_of(token: Token) -> Reference | None:
    """What a link or an image names, unless that is on the web."""
    return token.meta.get("reference") or _addressed(str(token.attrs.get("href") or token.attrs.get("src") or ""))


def references(text: str) -> Iterator[Reference]:
    """Also those that are not shown here: in front matter, comments and HTML."""
    for block in AS_WRITTEN.parse(text):
        yield from filter(None, map(reference_of, block.children or ()))
        yield from filter(None, map(_addressed, _HTML_SOURCE.findall(block.content) if block.children else ()))
