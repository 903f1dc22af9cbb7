"""Tells a vault, whose Markdown files become pages, from loose files, which become notes."""

import re
from dataclasses import dataclass, field, replace

from memories.text.links import MARKDOWN_SUFFIX, Markdown
from memories.writing import Draft
from transfer.readers.shapes import Item, Note, Skipped

MARKERS = (".obsidian", ".foam")

_MAY_LINK = re.compile(r"\[\[|\.md\b", re.IGNORECASE)


@dataclass
class Vault:
    """What one import has shown of being a vault."""

    marked: list[str] = field(default_factory=list)  # folders that hold a marker, each ending in a slash
    wrapper: str = ""  # the one folder that holds all of a zip
    has_links: bool = False
    empty_files: set[str] = field(default_factory=set)

    @property
    def is_one(self) -> bool:
        return self.has_links or bool(self.marked)

    def see_path(self, parts: list[str]) -> None:
        for place in (place for place, part in enumerate(parts) if part in MARKERS):
            if (folder := "".join(f"{part}/" for part in parts[:place])) not in self.marked:
                self.marked.append(folder)

    def see_text(self, text: str, *, is_alone: bool) -> None:
        """A lone file's links to other files say nothing, since any README has those."""
        if not self.is_one and _MAY_LINK.search(text):
            for reference in Markdown(text).references:
                is_wiki = reference.kind == "wiki" and any(map(str.isalpha, reference.target))
                self.has_links |= is_wiki or (reference.kind != "wiki" and not is_alone)

    def placed(self, item: Item) -> Item:
        """A Markdown file with its path in the vault. An empty one is a page too, since links lead to it."""
        if self.is_one and isinstance(item, Skipped) and item.where in self.empty_files:
            item = Note(Draft("", metadata={"source": item.where}, external_id=f"file:{item.where}"), file_text="")
        if not (self.is_one and isinstance(item, Note) and item.file_text is not None):
            return item
        name = item.draft.metadata["source"]
        root = self.marked[0] if len(self.marked) == 1 else self.wrapper
        return replace(item, vault_path=name.removeprefix(root))


def is_markdown(name: str) -> bool:
    return bool(MARKDOWN_SUFFIX.search(name))
