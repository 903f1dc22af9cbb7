"""Finds where a Markdown text refers to other pages, with offsets, so that a reference can be rewritten in place."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from nlp.front_matter import read_front_matter
from nlp.markdown_limits import bounded

WIKI_LINK = re.compile(r"!?\[\[(?P<inner>[^\[\]\r\n]{1,1000})\]\]")
MARKDOWN_SUFFIX = re.compile(r"\.(?:md|markdown|mdx|mdown)$", re.IGNORECASE)

_ATTACHMENT = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|avif|bmp|pdf|mp[34]|m4a|wav|ogg|flac|mov|mkv|webm|canvas|base)$", re.IGNORECASE
)
# A table cell needs `\|`. The sign in "C# notes" starts no heading.
_PARTS = re.compile(r"(?P<target>.*?)(?:#(?=[^\s|\\])(?P<fragment>.*?))?(?:\\?\|(?P<shown>.*))?", re.DOTALL)
_ADDRESS = r"(?:<(?P<bracketed>[^<>\n]{1,1000})>|(?P<bare>(?:[^\s()]|\([^\s()]{0,200}\)){1,1000}))"
_PIECE = re.compile(
    rf"\\[^\w\s]|(?P<ticks>`+)|{WIKI_LINK.pattern}"
    rf"|\[(?P<text>(?:[^\[\]`]|`[^`\[\]]{{1,200}}`){{0,500}})\]\(\s*{_ADDRESS}(?:\s+[\"'][^\n]{{0,500}}?[\"'])?\s*\)"
    r"|\[(?P<label>[^\[\]`]{1,500})\]|\b[a-z]{2,10}://[^\s`\[\]]+"
)
_DEFINED = re.compile(rf"\]:\s*{_ADDRESS}")
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_BLOCKS = MarkdownIt("commonmark", {"html": False, "inline_definitions": True}).enable("table").disable("inline")
_BLOCKS.use(bounded).use(footnote_plugin, inline=False, move_to_end=False)


@dataclass(frozen=True)
class Reference:
    kind: Literal["wiki", "markdown", "definition"]
    target: str  # empty: the same page
    span: tuple[int, int]  # of the target, as it is written
    fragment: str = ""  # a heading, or ^block
    shown: str = ""  # for a definition, its label
    end: int = 0  # of a wiki link


def wiki_reference(match: re.Match[str]) -> Reference | None:
    """From a match of WIKI_LINK."""
    parts = _PARTS.fullmatch(match["inner"])
    assert parts
    target, fragment, start = parts["target"].strip(), (parts["fragment"] or "").strip(), match.start("inner")
    if not (target or fragment):
        return None
    span = start, start + parts.end("target")
    return Reference("wiki", target, span, fragment, (parts["shown"] or "").strip(), match.end())


def is_attachment(target: str) -> bool:
    return bool(_ATTACHMENT.search(target))


def local_file(address: str) -> tuple[str, str] | None:
    """The path and the fragment, if the address is that of a file beside this one."""
    path, _, fragment = address.partition("#")
    if not path or _ELSEWHERE.match(path):
        return None
    return unquote(path).replace("\0", ""), unquote(fragment)


def markdown_file(address: str) -> tuple[str, str] | None:
    file = local_file(address)
    return file if file and MARKDOWN_SUFFIX.search(file[0]) else None


def _addressed(match: re.Match[str], kind: Literal["markdown", "definition"], shown: str) -> Reference | None:
    group = "bracketed" if match["bracketed"] else "bare"
    if not (file := markdown_file(match[group])):
        return None
    start = match.start(group)
    return Reference(kind, file[0], (start, start + len(match[group].partition("#")[0])), file[1], shown)


class Markdown:
    """A parsed text. markdown-it locates code only by line, so the lines of prose are scanned here."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.fields, self.body_start = read_front_matter(text)
        breaks = re.compile(r"\r\n?|\n").finditer(text, self.body_start)
        self._lines = [self.body_start, *(each.end() for each in breaks), len(text)]
        self.blocks = _BLOCKS.parse(text[self.body_start :])

    def span_of(self, block: Token) -> tuple[int, int]:
        first, last = block.map or (0, 0)
        return self._lines[first], self._lines[last]

    @cached_property
    def _pieces(self) -> list[re.Match[str] | tuple[int, int]]:
        """Markup as its match, and the plain words between as their spans."""
        spans = dict.fromkeys(self.span_of(block) for block in self.blocks if block.type == "inline")
        return [piece for start, end in spans for piece in self._scan(start, end)]

    def _scan(self, at: int, end: int) -> Iterator[re.Match[str] | tuple[int, int]]:
        runs = defaultdict(list)
        for run in re.compile("`+").finditer(self.text, at, end):
            runs[len(run[0])].append(run.end())
        while match := _PIECE.search(self.text, at, end):
            yield at, match.start()
            at = match.end()
            if not match["ticks"]:
                yield match
            elif (closing := bisect_right(same := runs[len(match[0])], at)) < len(same):
                at = same[closing]
        yield at, end

    @property
    def prose(self) -> list[tuple[int, int]]:
        """The spans that are neither code nor links."""
        return [piece for piece in self._pieces if isinstance(piece, tuple)]

    @cached_property
    def definitions(self) -> dict[str, Reference]:
        """Such as Foam's `[name]: folder/name.md "Title"`, by their labels in lower case."""
        found: dict[str, Reference] = {}
        for block in self.blocks:
            match = _DEFINED.search(self.text, *self.span_of(block)) if block.type == "definition" else None
            if match and (reference := _addressed(match, "definition", block.meta["label"])):
                found.setdefault(reference.shown.lower(), reference)
        return found

    @cached_property
    def all_references(self) -> list[Reference]:
        """In order. A definition counts where its label is used. Front matter may hold wiki links too."""
        found = [wiki_reference(match) for match in WIKI_LINK.finditer(self.text, 0, self.body_start)]
        for match in (piece for piece in self._pieces if not isinstance(piece, tuple)):
            if match["inner"]:
                found.append(wiki_reference(match))
            elif match["text"] is not None:
                found.append(_addressed(match, "markdown", match["text"]))
            elif match["label"]:
                found.append(self.definitions.get(match["label"].lower()))
        return [each for each in dict.fromkeys(found) if each]

    @cached_property
    def references(self) -> list[Reference]:
        """Less those that look like attachments."""
        return [each for each in self.all_references if not is_attachment(each.target)]
