"""Suggests links: to pages whose titles a text mentions, and to pages with similar meaning."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from django.db import transaction

from accounts.access import Scope
from kos.wiki import naming, sections
from kos.wiki.models import Page
from kos.wiki.selectors import list_pages, neighbours_of, search_pages, visible_pages
from kos.wiki.services import append_to_page, edit_page, lock_page
from nlp.english import STOP_WORDS
from nlp.links import Markdown
from nlp.terms import query_terms

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_MAX_NAME_WORDS = 12
_MAX_SCANNED_LENGTH = 100_000  # characters of a page
_MAX_MENTIONS, _MAX_SCANNED_PAGES, _MAX_SIMILAR = 10, 30, 5
_MIN_TERMS = 8  # the embedding of a shorter page is close to all others
_EXCERPT_MARGIN = 50  # characters on each side of a mention


@dataclass(frozen=True)
class Suggestion:
    kind: Literal["mention", "mentioned_by", "similar"]
    source: Page  # where the link would go
    target: Page
    excerpt: str = ""


def _mentions(content: str, pages: Iterable[Page]) -> Iterator[tuple[Page, int, int]]:
    """Each page and span at which the prose mentions its title or an alias, in order. The longest name wins."""
    named = {}
    for page in pages:
        for name in (*page.aliases, page.title):
            words = tuple(word.casefold() for word in _WORD.findall(name))
            if len(name) > (2 if name.isascii() else 1) and not STOP_WORDS.issuperset(words):
                named[words] = page
    firsts, text = {words[0] for words in named}, Markdown(content[:_MAX_SCANNED_LENGTH])
    in_headings = {at for block in text.blocks if block.type == "heading_open" for at in range(*text.span_of(block))}
    for start, end in (span for span in text.prose if span[0] not in in_headings):
        found, at = list(_WORD.finditer(content, start, end)), start
        folded = [word[0].casefold() for word in found]
        for place in (place for place, word in enumerate(folded) if word in firsts):
            for last in reversed(range(place, min(place + _MAX_NAME_WORDS, len(found)))):
                first, stop = found[place].start(), found[last].end()
                is_free = first >= at and content[first - 1 : first] not in ("#", "^", "/", "!", "\\")
                page_named = named.get(tuple(folded[place : last + 1]))
                if page_named and is_free and not re.search(r"[\n\r|\[\]*]", content[first:stop]):
                    yield page_named, first, (at := stop)


def _excerpt(content: str, start: int, end: int) -> str:
    before = content[max(start - _EXCERPT_MARGIN, 0) : start].rpartition("\n")[2]
    after = content[end : end + _EXCERPT_MARGIN].partition("\n")[0]
    before = f"… {before.partition(' ')[2]}" if len(before) == _EXCERPT_MARGIN else before
    after = f"{after.rpartition(' ')[0]} …" if len(after) == _EXCERPT_MARGIN else after
    return before + content[start:end] + after


def _opening(title: str, content: str) -> str:
    """The text to embed for the similarity search. Empty if the page is too short to compare."""
    gist = f"{title}\n{sections.section(content[:2000])}"[:1000]
    return gist if len(set(query_terms(gist))) >= _MIN_TERMS else ""


def _similar_pages(scope: Scope, page: Page) -> list[Page]:
    gist = _opening(page.title, page.content)
    found = search_pages(scope, gist, 4 * _MAX_SIMILAR, "semantic") if gist else []
    return [other for other, hit in found if _opening(other.title, hit.memory.content)]


def suggestions(scope: Scope, page: Page) -> list[Suggestion]:
    near = neighbours_of(scope, [page])[page.pk]
    linked, outward, inward = {page, *near.links}, list[Suggestion](), list[Suggestion]()
    for target, start, end in _mentions(page.content, visible_pages(scope).only("title", "aliases", "workspace")):
        if target not in linked and len(outward) < _MAX_MENTIONS:
            linked.add(target)
            outward.append(Suggestion("mention", page, target, _excerpt(page.content, start, end)))
    mentioning = visible_pages(scope).none()
    for name in (page.title, *page.aliases[:5]):
        mentioning |= list_pages(scope, q=name).order_by()
    others = mentioning.exclude(pk__in=[each.pk for each in (page, *near.backlinks)]).select_related("memory")
    for source in others.order_by("-updated_at")[:_MAX_SCANNED_PAGES]:
        if len(inward) < _MAX_MENTIONS and (first := next(_mentions(source.content, [page]), None)):
            inward.append(Suggestion("mentioned_by", source, page, _excerpt(source.content, *first[1:])))
    linked |= {*near.backlinks, *(each.source for each in inward)}
    similar_pages = [other for other in _similar_pages(scope, page) if other not in linked]
    return [*outward, *inward, *(Suggestion("similar", page, other) for other in similar_pages[:_MAX_SIMILAR])]


def name_for(scope: Scope, source: Page, target: Page) -> str:
    """The simplest link name that resolves from `source` to `target`."""
    names = [naming.link_name(target), posixpath.basename(target.path), target.path]
    directory = naming.PageResolver(scope.workspace_ids, map(naming.key, names))
    return next((name for name in names if directory.find([naming.key(name)], source) == target), f"/{target.path}")


@transaction.atomic
def add_link(*, scope: Scope, source: Page, target: Page) -> Page:
    """Links the first mention of the target, or else adds it to a final "See also" line."""
    source = lock_page(scope, source)
    if source == target or source.links.filter(target=target).exists():
        return source
    content, name = source.content, name_for(scope, source, target)
    if not (mention := next(_mentions(content, [target]), None)):
        if content.rstrip().rpartition("\n")[2].startswith("See also: [["):
            return edit_page(scope=scope, page=source, content=f"{content.rstrip()}, [[{name}]]\n")
        return append_to_page(scope=scope, page=source, content=f"See also: [[{name}]]\n")
    _, start, end = mention
    link = name if content[start:end] == name else f"{name}{naming.label_separator(content, start)}{content[start:end]}"
    return edit_page(scope=scope, page=source, content=f"{content[:start]}[[{link}]]{content[end:]}")
