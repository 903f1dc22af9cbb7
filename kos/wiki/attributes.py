"""A page's title, aliases and tags, whether given explicitly or read from its text."""

import posixpath
import re
from typing import Any

from kos.wiki.models import MAX_TITLE_LENGTH
from memories.models import MemoryType
from memories.wiki_hooks import Write
from nlp.front_matter import read_front_matter, with_field
from nlp.links import MARKDOWN_SUFFIX, Markdown
from transfer.readers.drafts import as_name

MAX_NAMES = 50  # aliases, or tags, of one page

_HEADING = re.compile(r"\s*(?:<!--[^>]{0,500}-->\s*)?#[ \t]+(.{1,1000}?)[ \t#]*\r?$", re.MULTILINE)
_TAG = re.compile(r"(?<!\S)#([^\W\d][\w/-]*)")
_MAX_FIRST_WORDS_LENGTH = 60


def _as_list(value: Any, separator: str = ",") -> list[str]:
    values = value if isinstance(value, list) else re.split(separator, value) if isinstance(value, str) else []
    return [name for each in values if (name := as_name(each, MAX_TITLE_LENGTH))]


def _tags(value: Any) -> list[str]:
    return [name for tag in _as_list(value, r",|\s+(?=#)") if (name := tag.lstrip("#"))]


def names_in_text(content: str) -> dict[str, list[str]]:
    """The aliases and tags in the front matter, plus the #tags in the text."""
    fields = read_front_matter(content)[0]
    prose = Markdown(content).prose if _TAG.search(content) else []
    inline = [tag[:MAX_TITLE_LENGTH] for span in prose for tag in _TAG.findall(content, *span)]
    return {
        "aliases": _as_list(fields.get("aliases") or fields.get("alias")),
        "tags": _tags(fields.get("tags") or fields.get("tag")) + inline,
    }


def _front_matter_title(content: str) -> str:
    return as_name(read_front_matter(content)[0].get("title"), MAX_TITLE_LENGTH)


def heading_of(content: str) -> re.Match[str] | None:
    return _HEADING.match(content, read_front_matter(content)[1])


def title_from(content: str, path: str = "") -> str:
    """Foam names a file with a slug and gives the title as a heading; in Obsidian the file's name is the title."""
    name, heading = MARKDOWN_SUFFIX.sub("", posixpath.basename(path)), heading_of(content)
    is_slug = not name or (" " not in name and (name.islower() or name == "README"))
    first_words = as_name(content[read_front_matter(content)[1] :].lstrip("# \r\n").partition("\n")[0], 400)
    if len(first_words) > _MAX_FIRST_WORDS_LENGTH:
        first_words = first_words[:_MAX_FIRST_WORDS_LENGTH].rsplit(" ", 1)[0]
    found = _front_matter_title(content) or (heading[1] if heading and is_slug else "") or name or first_words
    return as_name(found, MAX_TITLE_LENGTH) or "Untitled"


def replace_title(content: str, old: str, new: str) -> str:
    """Replaces the old title in the heading and the front matter."""
    if (heading := heading_of(content)) and heading[1] == old:
        content = content[: heading.start(1)] + new + content[heading.end(1) :]
    return with_field(content, "title", new) if _front_matter_title(content) not in ("", new) else content


def page_metadata(write: Write) -> dict[str, Any]:
    """The metadata to store for a write. If the given title and the front matter disagree, the changed one wins."""
    memory, given = write.memory, dict(write.memory.metadata)
    if memory.type != MemoryType.PAGE:
        return {name: value for name, value in given.items() if name != "url"}
    before = write.before if write.before and write.before.type == MemoryType.PAGE else None
    old, old_text = (before.metadata, before.content) if before else ({}, "")
    title, old_title = as_name(given.get("title"), MAX_TITLE_LENGTH), as_name(old.get("title"), MAX_TITLE_LENGTH)
    if title in ("", old_title):
        restated = _front_matter_title(memory.content)
        title = restated if restated and restated != _front_matter_title(old_text) else old_title
    given["title"] = title or title_from(memory.content)
    was, now = names_in_text(old_text), names_in_text(memory.content)
    for name, read in (("aliases", _as_list), ("tags", _tags)):
        added = [each for each in read(given.pop(name, old.get(name))) if each not in was[name]]
        if values := list(dict.fromkeys([*now[name], *added]))[:MAX_NAMES]:
            given[name] = values
    if given.get("url") and not str(given["url"]).startswith("/wiki/"):
        given["original_url"] = given.pop("url")
    return given
