"""Distinguishes a vault, whose Markdown files become pages, from loose files, which become notes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from memories.services import Draft
from nlp.links import MARKDOWN_SUFFIX, Markdown
from transfer.readers.types import Item, Note, Skipped

MARKERS = (".obsidian", ".foam")

# Not a shell's `[[ -f x ]]`, R's `x[["a"]]`, a matrix or a footnote.
_LIKE_A_LINK = re.compile(r"(?<![\w)\]])\[\[(?=\w)[^\[\]\n]{0,200}?[^\W\d]")


@dataclass
class Vault:
    """The evidence that an import is a vault, and what its files gave."""

    marked: list[str] = field(default_factory=list)  # folders that hold a marker, each ending in a slash
    wrapper: str = ""  # the one folder that holds all of a zip
    has_links: bool = False
    has_canvas: bool = False
    empty_files: set[str] = field(default_factory=set)
    side_files: set[str] = field(default_factory=set)  # of an export of chats
    items: dict[str, range] = field(default_factory=dict)  # by file: the numbers of its items in the spool

    @property
    def is_one(self) -> bool:
        return self.has_links or self.has_canvas or bool(self.marked)

    def see_path(self, parts: list[str]) -> None:
        for place in (place for place, part in enumerate(parts) if part in MARKERS):
            if (folder := "".join(f"{part}/" for part in parts[:place])) not in self.marked:
                self.marked.append(folder)

    def see_text(self, text: str) -> None:
        """Only wiki links count, since any folder of documents has Markdown links."""
        if not self.is_one and _LIKE_A_LINK.search(text):
            starts = (each.span[0] - 2 for each in Markdown(text).all_references if each.kind == "wiki")
            self.has_links = any(_LIKE_A_LINK.match(text, start) for start in starts)

    def placed(self, item: Item) -> Item:
        """A Markdown file with its path in the vault. An empty one is a page too, since links lead to it."""
        if self.is_one and isinstance(item, Skipped) and item.where in self.empty_files:
            item = Note(Draft("", metadata={"source": item.where}, external_id=f"file:{item.where}"), file_text="")
        if not (self.is_one and isinstance(item, Note) and item.file_text is not None):
            return item
        return replace(item, vault_path=self.path_of(item.draft.metadata["source"]))

    def path_of(self, name: str) -> str:
        return name.removeprefix(self.marked[0] if len(self.marked) == 1 else self.wrapper)

    def items_from(self, name: str) -> Sequence[int]:
        """A zip has those of the files in it."""
        if name in self.items:
            return self.items[name]
        return [number for inner, own in self.items.items() if inner.startswith(f"{name}/") for number in own]


def is_markdown(name: str) -> bool:
    return bool(MARKDOWN_SUFFIX.search(name))
