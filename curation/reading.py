"""A memory in full: its title, the address of a passage in it, and its text as HTML."""

import re
from collections.abc import Iterator, Sequence

from django.db.models import Count, Q
from django.urls import reverse
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from accounts.access import Scope
from memories.documents import DOCUMENT_PREFIX
from memories.models import Memory, Passage, Posting
from memories.selectors import visible_memories
from nlp.layout import Span, code_blocks
from nlp.terms import query_terms

CARD_CHARS = 700  # a card shows no more of a text

_STRUCTURE = re.compile(
    r"^(?P<level>#{1,6})[ \t]+(?P<heading>\S.*)|^(?P<header>\|.*)\n\|[-:| ]+(?P<rows>(?:\n\|.*)+|$)", re.MULTILINE
)
_ROW = re.compile(r".+")
_CELL = re.compile(r"\|(?!\s*$)((?:\\\||[^|])*)")
_PARAGRAPH = re.compile(r"^.*\S.*(?:\n.*\S.*)*", re.MULTILINE)
_PART = re.compile(r"(.*?)(?:#([1-9]\d{0,3}))?")


def title_of(memory: Memory) -> str:
    title = memory.metadata.get("title")
    return title[:500] if isinstance(title, str) else ""


def file_of(memory: Memory) -> str:
    """The name of the file that it was imported from, if it is a whole one."""
    name = memory.metadata.get("source")
    return name if isinstance(name, str) and (memory.external_id or "").startswith(DOCUMENT_PREFIX) else ""


def address(memory: Memory, excerpt: str = "") -> str:
    """Of the page that shows it. The passage is given by offsets, so that no words end up in an address."""
    page = reverse("read-memory", args=[memory.public_id])
    start = memory.content.find(excerpt) if excerpt and excerpt != memory.content else -1
    return page if start < 0 else f"{page}?at={start}-{start + len(excerpt)}#passage"


def excerpts_with(words: str, memories: Sequence[Memory]) -> dict[int, str]:
    """For each long memory, the first passage with the most of these words."""
    texts = {memory.pk: memory.content for memory in memories if len(memory.content) > CARD_CHARS}
    if not (texts and (terms := query_terms(words))):
        return {}
    counted = Posting.objects.filter(memory__in=texts, term__in=terms).values_list("memory", "passage")
    best = {pk: ordinal for pk, ordinal, _ in counted.annotate(held=Count("term")).order_by("held", "-passage")}
    wanted = Q(Q(pk__in=[]), *(Q(memory=pk, ordinal=ordinal) for pk, ordinal in best.items()), _connector=Q.OR)
    spans = Passage.objects.filter(wanted).values_list("memory", "start", "end")
    return {pk: texts[pk][start:end] for pk, start, end in spans}


def neighbouring_parts(scope: Scope, memory: Memory) -> list[Memory | None]:
    """The parts before and after it, of a file that was too long for one memory."""
    if not (file_of(memory) and (part := _PART.fullmatch(memory.external_id or ""))):
        return [None, None]
    parts = visible_memories(scope).filter(workspace=memory.workspace_id).only("pk").order_by("pk")
    numbers = (int(part[2] or 1) + step for step in (-1, 1))
    return [parts.filter(external_id=part[1] if each == 1 else f"{part[1]}#{each}").last() for each in numbers]


def as_html(text: str, passage: Span) -> SafeString:
    """Only headings, tables and code are set apart. A Markdown parser would take characters out of a plain text."""
    return mark_safe("".join(_Writer(text, passage).blocks()))


class _Writer:
    def __init__(self, text: str, passage: Span) -> None:
        self._text, self._passage, self._anchor = text, passage, ' id="passage"'

    def blocks(self) -> Iterator[str]:
        start = 0
        for code in code_blocks(self._text):
            yield from self._prose(start, code.outer[0])
            yield self._element("pre", code.inner)
            start = code.outer[1]
        yield from self._prose(start, len(self._text))

    def _prose(self, start: int, end: int) -> Iterator[str]:
        for found in _STRUCTURE.finditer(self._text, start, end):
            yield from self._paragraphs(start, found.start())
            if found["level"]:  # the page's own title is the h1
                yield self._element(f"h{min(len(found['level']) + 1, 6)}", found.span("heading"))
            else:
                yield f'<div class="table" tabindex="0"><table>{self._row("th", found.span("header"))}'
                yield from (self._row("td", row.span()) for row in _ROW.finditer(self._text, *found.span("rows")))
                yield "</table></div>"
            start = found.end()
        yield from self._paragraphs(start, end)

    def _paragraphs(self, start: int, end: int) -> Iterator[str]:
        return (self._element("p", each.span()) for each in _PARAGRAPH.finditer(self._text, start, end))

    def _row(self, tag: str, span: Span) -> str:
        cells = "".join(self._element(tag, cell.span(1)) for cell in _CELL.finditer(self._text, *span))
        return "<tr>{}</tr>".format(cells.replace("\\|", "|"))

    def _element(self, tag: str, span: Span) -> str:
        """Every character of the text passes through here, and is escaped."""
        start, end = span
        low, high = (min(max(edge, start), end) for edge in self._passage)
        before, inside, after = (escape(self._text[a:b]) for a, b in ((start, low), (low, high), (high, end)))
        if inside.strip():
            anchor, self._anchor = self._anchor, ""
            return f'<{tag} dir="auto">{before}<mark{anchor}>{inside}</mark>{after}</{tag}>'
        return f'<{tag} dir="auto">{before}{inside}{after}</{tag}>'
