"""Finds the documents that a request may mean: by name, by the conversation, or by what was just imported."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from django.db.models import Q, QuerySet

from memories.branches import Tree
from memories.changes import links
from memories.documents import DOCUMENT_PREFIX, is_document
from memories.ids import MENTION, memory_pk
from memories.models import Memory, MemoryType
from memories.selectors import other_halves_of_turns, visible_conversations, visible_memories
from nlp.dates import EARLIEST
from nlp.layout import code_blocks, errors_in, is_code, is_log
from nlp.passages import PASSAGE_BYTES
from nlp.terms import fold, query_terms
from routing.context.document_requests import GENRES, Request, Want
from routing.formatting import is_markdown
from routing.levels import recall
from routing.models import Trace
from routing.types import Context, RouteRequest

_TURNS = 20  # that are looked back over
_LONG_REPLY = 300  # characters; after such a reply of the model's own, "it" is that reply
_JUST_NOW, _LATELY = timedelta(hours=1), timedelta(days=7)
_A_FOLDER = 4  # of so many files imported together, none is "it"
_SEARCHED = 10  # as many as the context builder asks for, which can then reuse the search
_MAX_TITLES, _MAX_TRIED, _MAX_VERSIONS = 500, 5, 20
_OPENING = 300  # characters in which a text says what it is
_IS_DOCUMENT = Q(type=MemoryType.PAGE) | Q(external_id__startswith=DOCUMENT_PREFIX)


def mentioned(context: Context, ids: Sequence[str], most: int) -> list[Memory]:
    pks = list(dict.fromkeys(filter(None, map(memory_pk, ids))))[:most]
    found = visible_memories(context.scope).in_bulk(pks) if pks else {}
    return [found[pk] for pk in pks if pk in found]


def ids_in(message: str) -> list[str]:
    """Only the form mem_4k2 counts, since "#412" may be a ticket."""
    return [each for each in MENTION.findall(message) if not each.startswith("#")]


def title_of(memory: Memory) -> str:
    is_titled = memory.type == MemoryType.PAGE or is_document(memory)
    return str(memory.metadata.get("title") or "") if is_titled else ""


def candidates(context: Context, turn: RouteRequest, request: Request) -> Iterator[tuple[Memory, bool]]:
    """Likeliest first, each with whether it is surely the one. A step runs only if the caller asks for more."""
    seen = set()
    for memory, is_sure in _in_order(context, turn, request):
        if memory.pk not in seen and _suits(memory, request.want):
            seen.add(memory.pk)
            yield _newest_version(context, memory), is_sure


def _in_order(context: Context, turn: RouteRequest, request: Request) -> Iterator[tuple[Memory, bool]]:
    phrases = request.phrases(with_subjects=False)
    names = [own for phrase in phrases if (own := [term for term in phrase if term not in GENRES])]
    is_a_pronoun = request.want not in (Want.SECTION, Want.ERRORS) and not (request.has_a_noun or request.names_it)
    held = _at_hand(context, turn, request, is_a_pronoun=is_a_pronoun)
    if not (request.names_it and phrases):
        yield from ((memory, True) for memory in held)
        if is_a_pronoun:
            return
    titled = _by_title(context, [*phrases, *names])
    yield from ((memory, True) for memory in sorted(titled, key=lambda memory: memory not in held))
    named = [memory for memory in held if not names or _has_a_name(_description(memory, request.want), names)]
    # A note that only speaks of the code must not come before the code, however old that is.
    yield from ((memory, True) for memory in named if request.want != Want.TEXT or is_code(memory.content))
    if (request.names_it and phrases) or (request.want == Want.ERRORS and not turn.earlier):
        yield from _by_search(context, request, names or phrases)
    yield from ((memory, True) for memory in named)


def _description(memory: Memory, want: Want) -> str:
    """Where its name would be: in its opening, or anywhere in its code."""
    text = memory.content
    if want != Want.TEXT:
        return text[:PASSAGE_BYTES]
    blocks = [text[max(each.outer[0] - _OPENING, 0) : each.outer[1]] for each in code_blocks(text)]
    is_prose = blocks or is_markdown(memory) or not is_code(text)
    return " ".join([text[:_OPENING], *blocks]) if is_prose else text


def _suits(memory: Memory, want: Want) -> bool:
    if want == Want.ERRORS:
        return is_log(memory.content)
    is_long = memory.length > PASSAGE_BYTES or memory.type == MemoryType.PAGE or is_document(memory)
    return is_long or (want == Want.TEXT and ("\n" in memory.content.strip() or is_code(memory.content)))


def _has_a_name(text: str, names: Sequence[Sequence[str]]) -> bool:
    """By substring, since code runs its words together. A stem may end in an "i" that the word lacks."""
    folded, terms = fold(text), set(query_terms(text[:PASSAGE_BYTES]))
    return any(all(term in terms or (len(term) > 3 and term.rstrip("i") in folded) for term in name) for name in names)


def _newest_version(context: Context, memory: Memory) -> Memory:
    for _ in range(_MAX_VERSIONS):
        newer = (
            visible_memories(context.scope).filter(pk=memory.superseded_by_id).first()
            if memory.superseded_by_id
            else None
        )
        if not (newer and links.is_version(memory, newer)):
            break
        memory = newer
    return memory


def _at_hand(context: Context, turn: RouteRequest, request: Request, *, is_a_pronoun: bool) -> list[Memory]:
    """What the conversation held or cited, and what was just stored, latest first. A pronoun reaches less far back."""
    messages, since = _messages(context, turn.conversation_id), EARLIEST
    if is_a_pronoun:
        own = messages.filter(role="assistant", indexed=True, length__gt=_LONG_REPLY)
        if (position := own.values_list("position", flat=True).first()) is not None:
            since = messages.filter(position__lt=position).values_list("timestamp", flat=True).first() or since
    roles = ["user"] if request.want != Want.TEXT else ["user", "assistant"]
    # A reply that is not indexed only quotes, and its source is among the cited.
    spoken = messages.filter(Q(role="user") | Q(indexed=True, content__contains="```"), role__in=roles)
    pasted = spoken.filter(Q(length__gt=PASSAGE_BYTES) | Q(content__contains="\n")).values_list("timestamp", "pk")
    timed = [*pasted[:_MAX_TRIED], *_cited(turn.conversation_id, is_any=since == EARLIEST)]
    # An error that was typed into this chat is meant rather than one in a file from another day.
    is_told = request.want == Want.ERRORS and any(errors_in(text) for text in turn.earlier[-_TURNS:])
    timed += _just_stored(context, request.want, _JUST_NOW if is_a_pronoun or is_told else _LATELY)
    latest = [pk for time, pk in sorted(timed, key=lambda pair: pair[0], reverse=True) if time >= since]
    if turn.conversation_id is None:  # nothing of a private chat is stored, but its client resends what was said
        named = (each for text in reversed(turn.earlier[-_TURNS:]) for each in ids_in(text))
        latest = [*filter(None, map(memory_pk, named)), *latest]
    pks = list(dict.fromkeys(latest))[: 3 * _MAX_TRIED]
    found = visible_memories(context.scope).in_bulk(pks) if pks else {}
    return [found[pk] for pk in pks if pk in found and found[pk].content != turn.message]


def _messages(context: Context, conversation_id: int | None) -> QuerySet[Memory]:
    """Those of the shown branch, latest first."""
    chat = visible_conversations(context.scope).filter(pk=conversation_id).first() if conversation_id else None
    return chat.messages.filter(Tree.of(chat).shown.holds()).order_by("-position") if chat else Memory.objects.none()


def _cited(conversation_id: int | None, *, is_any: bool) -> list[tuple[datetime, int]]:
    """Unless `is_any`, it leaves out the replies that memories only bore on."""
    if conversation_id is None:
        return []
    traces = Trace.objects.filter(conversation=conversation_id).exclude(Q() if is_any else Q(route="direct"))
    return [
        (time, pk) for time, pks in traces.order_by("-pk").values_list("created_at", "sources")[:_TURNS] for pk in pks
    ]


def _just_stored(context: Context, want: Want, within: timedelta) -> list[tuple[datetime, int]]:
    is_text = _IS_DOCUMENT | Q(length__gt=PASSAGE_BYTES)
    if want in (Want.TEXT, Want.ERRORS):
        is_text |= Q(content__contains="\n")
    kinds = (MemoryType.NOTE, MemoryType.PAGE, MemoryType.PATTERN, MemoryType.PROCEDURE)
    own = visible_memories(context.scope).filter(owner=context.scope.user, type__in=kinds, indexed=True)
    recent = own.filter(is_text, created_at__gte=context.now - within).order_by("-pk")
    latest = list(recent.values_list("created_at", "pk")[:_A_FOLDER])
    is_a_folder = len(latest) == _A_FOLDER and latest[0][0] - latest[-1][0] < timedelta(milliseconds=10)
    return [] if is_a_folder else latest


def _by_title(context: Context, phrases: Sequence[Sequence[str]]) -> list[Memory]:
    """Files and pages whose title or file name has all of a phrase: by phrase, then closest, then newest."""
    if not phrases:
        return []
    starts = {max(phrase, key=len).rstrip("i") for phrase in phrases}
    either = (Q(metadata__title__icontains=start) | Q(external_id__icontains=start) for start in starts)
    documents = visible_memories(context.scope).filter(_IS_DOCUMENT, Q(*either, _connector=Q.OR), indexed=True)
    ranks = []
    for pk, title, file in documents.order_by("-pk").values_list("pk", "metadata__title", "external_id")[:_MAX_TITLES]:
        name = PurePosixPath((file or "").removeprefix(DOCUMENT_PREFIX)).name.replace(".", " ")
        for own in (set(query_terms(str(title or ""))), set(query_terms(name))):
            ranks += [(place, len(own), -pk) for place, phrase in enumerate(phrases) if own.issuperset(phrase)]
    pks = list(dict.fromkeys(-newest for _, _, newest in sorted(ranks)))[:_MAX_TRIED]
    found = visible_memories(context.scope).in_bulk(pks) if pks else {}
    return [found[pk] for pk in pks if pk in found]


def _by_search(context: Context, request: Request, names: Sequence[Sequence[str]]) -> Iterator[tuple[Memory, bool]]:
    """For texts without a title. Code is often described only by the question that it answers."""
    hits = [hit for hit in recall.retrieve(context, request.message, _SEARCHED).hits if hit.is_related]
    found = [hit.memory for hit in hits]
    if request.want != Want.TEXT:
        is_any = request.want == Want.ERRORS and not request.names_it
        own = (each for each in found if each.role != "assistant")
        yield from ((each, True) for each in own if is_any or _has_a_name(each.content[:_OPENING], names))
        return
    found += [each for each in other_halves_of_turns(context.scope, found[:3]) if each.role == "assistant"]
    asked = {(each.conversation_id, (each.position or 0) + 1): each.content for each in found if each.role == "user"}
    described = (
        (each, f"{asked.get((each.conversation_id, each.position or 0), '')} {_description(each, Want.TEXT)}")
        for each in found
    )
    named = [each for each, text in described if _has_a_name(text, names) and _suits(each, Want.TEXT)]
    if code := [each for each in named if is_code(each.content)]:
        revisions = [each for each in code if each.conversation_id and each.conversation_id == code[0].conversation_id]
        yield max(revisions, key=lambda each: each.position or 0, default=code[0]), True
    yield from ((each, _has_a_name(each.content[:_OPENING], names)) for each in named)
    yield from ((each, False) for each in found[:1] if is_code(each.content) and not is_markdown(each))
