"""Finds chats, memories, pages, threads and plan items. What holds the words comes before what only means the same."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import chain

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Length

from accounts.access import Scope
from chat.selectors import listed_chats, titles_of
from curation import reading
from curation.search.snippets import Highlighter
from kos.wiki import renderer, sections
from kos.wiki.models import Page
from kos.wiki.selectors import visible_pages
from kos.work import agenda
from kos.work.models import Note, Status
from kos.work.selectors import visible_threads
from memories.models import Memory, MemoryType
from memories.retrieval import pipeline
from memories.retrieval.pipeline import Hit
from memories.search_results import holds_every_part, holds_words_or_parts, worth_listing
from memories.selectors import holds_every_word, visible_memories, with_first_words
from nlp.links import Markdown
from nlp.terms import query_terms

_MARKUP = re.compile(r"\[mem_[0-9a-z]+\]|^[> ]*```.*|^(?:> ?)+", re.MULTILINE)  # of a reply with quotes
_MIN_RANKED = 30
_NOTES = (MemoryType.NOTE, MemoryType.PATTERN, MemoryType.PROCEDURE)
_PASSAGE = 400  # characters of a page's source, on either side of the match


@dataclass(frozen=True)
class Result:
    url: str
    title: str
    text: str
    when: date
    workspace: str = ""
    state: str = ""  # such as "Done"


@dataclass(frozen=True)
class _Query:
    scope: Scope
    text: str
    limit: int
    hits: Sequence[Hit]  # of every type, best first
    highlighter: Highlighter

    def workspace(self, pk: int) -> str:
        """Empty for a user who has only one."""
        return self.scope.names[pk] if len(self.scope.grants) > 1 else ""

    def holding(self, types: Sequence[str]) -> QuerySet[Memory]:
        return visible_memories(self.scope).filter(holds_words_or_parts(self.scope, self.text), type__in=types)

    def ordered(self, types: Sequence[str], newest: Iterable[Memory]) -> list[Hit]:
        """The ranked hits that hold the words, then the newest others that hold them or their letters.

        Hits by meaning alone follow only if none holds the words: beside a real match, they read as mistakes.
        """
        ranked = [hit for hit in self.hits if hit.memory.type in types]
        among = visible_memories(self.scope).filter(pk__in=[hit.memory.pk for hit in ranked])
        exact = set(among.filter(holds_every_word(self.scope, self.text)).values_list("pk", flat=True))
        first, similar = [hit for hit in ranked if hit.memory.pk in exact], [] if exact else ranked
        return _distinct([*first, *(Hit(each, each.content) for each in newest), *similar], lambda hit: hit.memory.pk)

    def holds_in_entry(self) -> Q:
        """For a thread's note or a plan item."""
        terms = query_terms(self.text)
        return holds_every_part("text", self.text) | (Q(entry__terms__contains=terms) if terms else Q())


def _distinct(hits: Iterable[Hit], key: Callable[[Hit], int | None]) -> list[Hit]:
    firsts: dict[int | None, Hit] = {}
    for hit in hits:
        firsts.setdefault(key(hit), hit)
    return list(firsts.values())


def _chats(query: _Query) -> list[Result]:
    mark, types, chats = query.highlighter, [MemoryType.MESSAGE], with_first_words(listed_chats(query.scope))
    one_each = query.holding(types).order_by("conversation_id", "-indexed", "position").distinct("conversation_id")
    # An unindexed message is small talk, an order, or a reply that quotes memory. What it quotes comes first.
    newest = visible_memories(query.scope).filter(pk__in=one_each.values("pk"))
    newest = newest.order_by("-indexed", "-timestamp", "-pk")[: query.limit]
    ordered = _distinct(query.ordered(types, newest), lambda hit: hit.memory.conversation_id)
    said = {hit.memory.conversation_id: hit for hit in ordered if hit.memory.conversation_id}
    named = chats.filter(holds_every_part("title", query.text))[: query.limit]
    others = chats.in_bulk(list(said)[: query.limit])
    found = list(dict.fromkeys([*named, *(others[pk] for pk in said if pk in others)]))
    titles, results = titles_of(found), []
    for chat in found:
        hit, title = said.get(chat.pk), titles[chat.pk]
        results.append(
            Result(
                f"/c/{chat.public_id}#{hit.memory.public_id}" if hit else f"/c/{chat.public_id}",
                mark.marked(title),
                mark.snippet(_MARKUP.sub("", hit.excerpt)) if hit and hit.excerpt != title else "",
                hit.memory.timestamp if hit else chat.updated_at,
                query.workspace(chat.workspace_id),
            )
        )
    return results


def _memory(query: _Query, hit: Hit) -> Result:
    """The user's own short note opens on its card, where it can be changed. Any other opens at its passage."""
    mark, memory = query.highlighter, hit.memory
    if memory.owner_id == query.scope.user.pk and len(memory.content) <= reading.CARD_CHARS:
        url = f"/memory?q={memory.public_id}"
    else:
        url = reading.address(memory, hit.excerpt[slice(*mark.span(hit.excerpt))])
    title, state = mark.marked(reading.title_of(memory)), "Earlier version" if memory.superseded_by_id else ""
    return Result(url, title, mark.snippet(hit.excerpt), memory.timestamp, query.workspace(memory.workspace_id), state)


def _memories(query: _Query) -> list[Result]:
    is_named = holds_every_part("metadata__title", query.text) | holds_every_part("metadata__source", query.text)
    notes = query.holding(_NOTES) | visible_memories(query.scope).filter(is_named, type__in=_NOTES)
    newest = notes.order_by(F("superseded_by_id").desc(nulls_first=True), "-timestamp", "-pk")[: query.limit]
    return [_memory(query, hit) for hit in query.ordered(_NOTES, newest)[: query.limit]]


def _page(query: _Query, page: Page, excerpt: str) -> Result:
    """It opens at the heading above the match."""
    mark, source = query.highlighter, Markdown(page.content)
    place = max(page.content.find(excerpt), 0) + mark.place(excerpt)
    headings = sections.headings(source)
    above = [words for _, words, at in headings if at <= place]
    start = max(page.content.rfind("\n", 0, place) + 1, place - _PASSAGE, source.body_start)
    end = min([max(place, start) + _PASSAGE, *(at for _, _, at in headings if at > max(place, start))])
    text = mark.snippet(renderer.plain(page.content[start:end]))
    url = f"{page.url}#{sections.anchor(above[-1])}" if above else page.url
    return Result(url, mark.marked(page.title), text, page.updated_at, query.workspace(page.workspace_id))


def _pages(query: _Query) -> list[Result]:
    types, pages = [MemoryType.PAGE], visible_pages(query.scope).select_related("memory")
    newest = query.holding(types).order_by("-page__updated_at")[: query.limit]
    excerpts = {hit.memory.pk: hit.excerpt for hit in query.ordered(types, newest)[: query.limit]}
    is_named = holds_every_part("title", query.text) | holds_every_part("aliases", query.text)
    named = pages.filter(is_named).order_by(Length("title"), "pk")[: query.limit]
    others = pages.in_bulk(list(excerpts))
    found = list(dict.fromkeys([*named, *(others[pk] for pk in excerpts if pk in others)]))[: query.limit]
    return [_page(query, page, excerpts.get(page.pk, "")) for page in found]


def _threads(query: _Query) -> list[Result]:
    mark, notes = query.highlighter, Note.objects.visible_to(query.scope.user).filter(query.holds_in_entry())
    threads = visible_threads(query.scope).alias(named=holds_every_part("title", query.text))
    is_logged = Exists(notes.filter(thread=OuterRef("pk")))
    matching = threads.filter(Q(named=True) | holds_every_part("description", query.text) | is_logged)
    found = list(matching.order_by("-named", "-updated_at")[: query.limit])
    newest = notes.filter(thread__in=found).order_by("thread_id", "-created_at").distinct("thread_id")
    logged = {note.thread_id: note for note in newest}
    return [
        Result(
            f"{thread.url}?note={note.public_id}#{note.public_id}" if (note := logged.get(thread.pk)) else thread.url,
            mark.marked(thread.title),
            mark.snippet(note.text if note else thread.description),
            note.created_at if note else thread.updated_at,
            query.workspace(thread.workspace_id),
            "" if thread.status == Status.ACTIVE else thread.get_status_display(),
        )
        for thread in found
    ]


def _plan_items(query: _Query) -> list[Result]:
    items = agenda.items_of(query.scope.user).filter(query.holds_in_entry())
    return [
        Result(
            f"{agenda.url_of(item.plan.date)}#{item.public_id}",
            "",
            query.highlighter.snippet(item.text),
            item.plan.date,
            state="Done" if item.done else "",
        )
        for item in items.order_by(F("done_on").desc(nulls_first=True), "plan__date", "pk")[: query.limit]
    ]


@dataclass(frozen=True)
class Kind:
    name: str
    label: str
    icon: str
    find: Callable[[_Query], list[Result]]
    types: Sequence[str] = ()  # of the memories that it lists


KINDS = (
    Kind("chats", "Chats", "chat", _chats, [MemoryType.MESSAGE]),
    Kind("memories", "Memories", "memory", _memories, _NOTES),
    Kind("pages", "Pages", "wiki", _pages, [MemoryType.PAGE]),
    Kind("threads", "Threads", "thread", _threads),
    Kind("plan", "Plan items", "today", _plan_items),
)


@dataclass(frozen=True)
class Group:
    kind: Kind
    results: list[Result]
    has_more: bool


def search_everything(scope: Scope, text: str, kinds: Sequence[Kind], limit: int) -> list[Group]:
    """Up to `limit` results of each kind. Kinds without any are left out."""
    if not text:
        return []
    types = list(chain.from_iterable(kind.types for kind in kinds))
    hits = pipeline.search(scope, pipeline.Search(text, max(limit, _MIN_RANKED), types=types)).hits if types else []
    # An empty page's vector is near to every short text.
    listed = [hit for hit in worth_listing(text, hits) if hit.memory.content.strip()]
    query = _Query(scope, text, limit + 1, listed, Highlighter(text))
    return [Group(kind, found[:limit], len(found) > limit) for kind in kinds if (found := kind.find(query))]
