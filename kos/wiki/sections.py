"""The part of a page that a heading or a ^block names."""

import re

from django.utils.text import slugify

from nlp.links import Markdown

BLOCK_ID = re.compile(r"(?:^|\s)\^([A-Za-z0-9-]+)\s*$")


def anchor(fragment: str) -> str:
    """The HTML id for a link's fragment. Obsidian writes a nested heading as `outer#inner`."""
    if fragment.startswith("^"):
        return f"b-{slugify(fragment)}"
    return f"h-{slugify(BLOCK_ID.sub('', re.split(r'#(?=[^ ])', fragment)[-1]), allow_unicode=True)}"


def headings(text: Markdown) -> list[tuple[int, str, int]]:
    """The level, text and offset of each heading."""
    pairs = zip(text.blocks, text.blocks[1:], strict=False)
    return [(int(b.tag[1]), words.content, text.span_of(b)[0]) for b, words in pairs if b.type == "heading_open"]


def section(content: str, fragment: str = "") -> str | None:
    """Without a fragment, everything below the front matter."""
    text = Markdown(content)
    if not fragment:
        return content[text.body_start :]
    if fragment.startswith("^"):
        return _block(text, fragment[1:].lower())
    found = headings(text)
    for place, (level, words, start) in enumerate(found):
        if anchor(words) == anchor(fragment):
            return content[start : next((at for other, _, at in found[place + 1 :] if other <= level), len(content))]
    return None


def _block(text: Markdown, name: str) -> str | None:
    outer = [block for block in text.blocks if block.level == 0 and block.map]
    for block in text.blocks:
        if block.type == "inline" and (found := BLOCK_ID.search(block.content)) and found[1].lower() == name:
            start, end = text.span_of(block)
            if found.start() == 0:  # an id on its own line refers to the block above
                start, end = max((span for span in map(text.span_of, outer) if span[0] < start), default=(start, end))
            return text.text[start:end].strip()
    return None
