"""Gathers all that was said in a period. Every conversation and note of that time gets a fair share of the budget."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import zip_longest

from django.db.models import Case, Exists, F, Min, OuterRef, Q, QuerySet, Subquery, Sum, When, Window
from django.db.models.functions import Coalesce, Least, RowNumber

from inference.tokens import estimate_tokens
from memories.branches import Tree
from memories.models import Conversation, Memory, MemoryType, Statement
from memories.retrieval.pipeline import Hit
from memories.selectors import LISTED_TYPES, visible_conversations, visible_memories
from nlp.dates import EARLIEST
from nlp.front_matter import read_front_matter
from nlp.loose_periods import latest_chats, read_bounds
from routing import formatting, prompts
from routing.context.types import Material
from routing.grammar.dialogue import is_small_talk
from routing.types import Context

_LEAST_SHARE = 36  # tokens, with the label; less says nothing of a conversation
_FIRST_CUT, _MAX_CUT = 90, 250  # tokens of one message: until each has been given, and at last
_MAX_TOLD_LATER = 8
_LISTED_TOKENS, _LISTED_QUOTES = 45, 12  # with no model: the length of a quote, and their number if there is room


@dataclass
class _Entry:
    """One conversation or one note, and how much of it has been chosen."""

    time: datetime
    memories: list[Memory]  # the most telling first
    title: str = ""
    is_told_later: bool = False
    chosen: dict[int, Hit] = field(default_factory=dict)  # by place in `memories`

    @property
    def cost(self) -> int:
        return sum(map(prompts.cost, self.chosen.values()))


def gather(context: Context, query: str, tokens: int, conversation_id: int | None = None) -> Material | None:
    """For a message that asks about a period, in the conversation with that id. None if it names no period."""
    readings = read_bounds(query, context.now)
    if count := 0 if readings else latest_chats(query):
        return _latest_chats(context, count, tokens, conversation_id)
    if not readings:
        return None
    start, end = next((each for each in readings if _said(context, *each).exists()), readings[0])
    return between(context, start, end, tokens)


def between(context: Context, start: datetime, end: datetime, tokens: int) -> Material:
    """`end` is exclusive."""
    with context.stopwatch.stage("context"):
        said = _said(context, start, end)
        return _material(context, said, _described(context, start, end), tokens, _told_later(context, start, end))


def _latest_chats(context: Context, count: int, tokens: int, current: int | None) -> Material:
    said = _said(context, EARLIEST, context.now)
    chats = visible_conversations(context.scope).filter(Exists(said.filter(conversation=OuterRef("pk"))))
    latest = list(chats.exclude(pk=current or 0).order_by("-updated_at", "-pk").values_list("pk", flat=True)[:count])
    with context.stopwatch.stage("context"):
        found = _material(context, said.filter(conversation__in=latest), "", tokens)
    return found if latest else _nothing("There is no earlier conversation in memory.")


def _said(context: Context, start: datetime, end: datetime) -> QuerySet[Memory]:
    kinds = (*LISTED_TYPES, MemoryType.PAGE)
    found = visible_memories(context.scope).filter(
        type__in=kinds, indexed=True, timestamp__gte=start, timestamp__lt=end
    )
    return found.exclude(role="assistant", superseded_by__isnull=False).exclude(length=0)


def _told_later(context: Context, start: datetime, end: datetime) -> list[_Entry]:
    """What happened in the period, and was told after it."""
    events = Statement.objects.filter(
        workspace__in=context.scope.workspace_ids, kind=Statement.Kind.EVENT, held_at__gte=start, held_at__lt=end
    )
    late = events.filter(memory__timestamp__gte=end, memory__indexed=True).order_by("-weight", "pk")
    found = {pk: (at, time) for pk, at, time in late.values_list("memory", "start", "held_at")[:_MAX_TOLD_LATER]}
    memories = visible_memories(context.scope).in_bulk(found) if found else {}
    for pk, memory in memories.items():
        vars(memory)["telling_from"] = found[pk][0]
    return [_Entry(found[pk][1], [memory], is_told_later=True) for pk, memory in memories.items()]


def _described(context: Context, start: datetime, end: datetime) -> str:
    zone = context.scope.user.zone
    first, last = start.astimezone(zone), min(end, context.now).astimezone(zone)
    days = [formatting.day(context, each) for each in (first, max(first, last - timedelta(seconds=1)))]
    if start <= EARLIEST:
        return f" up to {days[1]}"
    if end - start < timedelta(hours=20):
        return f" on {days[0]}, from {first:%H:%M} to {max(first, last):%H:%M}"
    return f" on {days[0]}" if days[0] == days[1] else f" from {days[0]} to {days[1]}"


def _nothing(sentence: str) -> Material:
    return Material(confidence=1.0, findings=[sentence], asks_for_memory=True, digest=sentence)


def _spread(ids: Sequence[int], count: int) -> list[int]:
    return list(ids) if len(ids) <= count else [ids[(2 * n + 1) * len(ids) // (2 * count)] for n in range(count)]


def _material(
    context: Context, said: QuerySet[Memory], when: str, tokens: int, told_later: Sequence[_Entry] = ()
) -> Material:
    in_chats = said.filter(conversation__isnull=False).values("conversation").annotate(first=Min("timestamp"))
    chats = [row["conversation"] for row in in_chats.order_by("first", "conversation")]
    notes = list(said.filter(conversation=None).order_by("timestamp", "pk").values_list("pk", flat=True))
    if not (chats or notes or told_later):
        return _nothing(f"Nothing was said or saved{when}.")
    counts = [formatting.counted(len(ids), noun) for ids, noun in ((chats, "conversation"), (notes, "note")) if ids]
    finding = f"Memory holds {' and '.join(counts) or 'no conversations'}{when}." if when else ""
    tokens -= estimate_tokens(finding)

    # An imported folder must not crowd out the chats, nor the chats the few notes.
    room = max(tokens // _LEAST_SHARE, 1)
    kept_notes = _spread(notes, max(room - len(chats), room // 4))
    kept_chats = _spread(chats, room - len(kept_notes))
    entries = _conversations(context, said, kept_chats, tokens)
    entries += [_Entry(note.timestamp, [note]) for note in _with_telling(said.filter(pk__in=kept_notes))]
    left_out = len(chats) + len(notes) - len(entries)
    entries = sorted([*entries, *told_later[: room - len(entries)]], key=lambda entry: entry.time)
    _share(entries, tokens)

    # Each entry's best comes first, in case a prompt has less room.
    hits = [hit for rank in zip_longest(*(entry.chosen.values() for entry in entries)) for hit in rank if hit]
    remark = f"{left_out:,} of them did not fit. Ask about a shorter time to see those." if left_out else ""
    lines, quotable = _listing(context, entries)
    heading = finding or f"The last {'conversation' if len(chats) == 1 else counts[0]}:"
    return Material(
        hits,
        quotable,
        1.0,
        findings=[finding or f"These memories are from the last {counts[0].removeprefix('1 ')} before this one."],
        is_partial=bool(left_out),
        asks_for_memory=True,
        digest="\n\n".join(filter(None, [heading, "\n".join(lines), remark])),
        remark=remark and f"{finding} {remark}".strip(),
    )


def _with_telling(memories: QuerySet[Memory]) -> QuerySet[Memory]:
    """With how much each tells, and where its weightiest statement starts. A secret is no news."""
    own = Statement.objects.filter(memory=OuterRef("pk")).exclude(kind=Statement.Kind.SECRET)
    total = own.values("memory").annotate(total=Sum("weight")).values("total")
    return memories.annotate(
        telling=Least(Coalesce(Subquery(total), 0.0), 3.0) + Least("length", 200) / 400.0,
        telling_from=Subquery(own.order_by("-weight", "start").values("start")[:1]),
    )


def _conversations(context: Context, said: QuerySet[Memory], ids: Sequence[int], tokens: int) -> list[_Entry]:
    if not ids:
        return []
    is_reply = Case(When(Q(role__in=("assistant", "tool", "system")), then=1), default=0)
    place = Window(RowNumber(), partition_by="conversation", order_by=[is_reply, F("telling").desc(), "position"])
    ranked = _with_telling(said.filter(conversation__in=ids)).annotate(place=place)
    messages = defaultdict(list)
    for message in ranked.filter(place__lte=tokens // (len(ids) * 20) + 3).order_by("place"):
        messages[message.conversation_id].append(message)
    entries = []
    chats = visible_conversations(context.scope).filter(pk__in=ids).select_related("summary")
    for chat in chats.annotate(is_within=~Exists(_outside(said))):
        shown = Tree.of(chat).shown
        if own := [each for each in messages[chat.pk] if (each.position or 0) in shown] or messages[chat.pk]:
            summary = _summary(chat, tokens // len(ids)) if chat.is_within else []
            entries.append(_Entry(min(each.timestamp for each in own), [*summary, *own], chat.title))
    return entries


def _outside(said: QuerySet[Memory]) -> QuerySet[Memory]:
    """A conversation's messages from other times, which its summary would cover too."""
    return Memory.objects.filter(~Exists(said.filter(pk=OuterRef("pk"))), conversation=OuterRef("pk"), indexed=True)


def _summary(chat: Conversation, share: int) -> list[Memory]:
    """Only a model's, since any other just repeats sentences, and only if it is up to date and half of it fits."""
    summary = chat.summary
    if not summary or summary.metadata.get("method") != "model" or chat.summarized_to < chat.next_position:
        return []
    return [summary] if estimate_tokens(summary.content) <= 2 * share else []


def _cut(memory: Memory, tokens: int) -> Hit:
    """The whole text if it fits, and otherwise a stretch with its weightiest statement."""
    text = memory.content
    start = read_front_matter(text)[1] if memory.type == MemoryType.PAGE else 0
    size = len(text[start : start + 4 * tokens].encode()[: 4 * tokens].decode(errors="ignore"))
    if len(text) - start <= size:
        return Hit(memory, text[start:].strip())
    if (telling := getattr(memory, "telling_from", None) or 0) > start + size // 3:
        start = min(telling, text.find(" ", len(text) - size) + 1 or telling)
    stretch = text[start:].encode()[: 4 * tokens].decode(errors="ignore")
    is_cut_in_a_word = start + len(stretch) < len(text) and " " in stretch[len(stretch) // 2 :]
    return Hit(memory, (stretch.rpartition(" ")[0] if is_cut_in_a_word else stretch).strip())


def _share(entries: Sequence[_Entry], tokens: int) -> None:
    """Gives each entry its best memory, then more to whichever has had least, and at last lengthens what was cut."""
    for entry in entries:
        first = max(tokens // len(entries) - prompts.cost(Hit(entry.memories[0], "")), 1)
        is_summary = entry.memories[0].type == MemoryType.SUMMARY
        entry.chosen[0] = _cut(entry.memories[0], first if is_summary else min(first, _FIRST_CUT))
    left = tokens - sum(entry.cost for entry in entries)
    for length in (_FIRST_CUT, _MAX_CUT):
        queue = [(entry.cost, number, 0) for number, entry in enumerate(entries)]
        heapq.heapify(queue)
        while queue:
            spent, number, place = heapq.heappop(queue)
            entry = entries[number]
            hit = _cut(entry.memories[place], length)
            more = prompts.cost(hit) - (prompts.cost(entry.chosen[place]) if place in entry.chosen else 0)
            if 0 < more <= left:
                entry.chosen[place], left, spent = hit, left - more, spent + more
            if place + 1 < len(entry.memories):
                heapq.heappush(queue, (spent, number, place + 1))


def _listing(context: Context, entries: Sequence[_Entry]) -> tuple[list[str], list[Hit]]:
    """A line for each entry, for a person to read, and what those lines quote."""
    lines, quoted = [], []
    local = [entry.time.astimezone(context.scope.user.zone) for entry in entries]
    on_the_day = Counter(time.date() for time in local)
    formatting.load_standing(memory for entry in entries for memory in entry.memories)
    for entry, time in zip(entries, local, strict=True):
        spoken = [each for each in entry.memories if each.role != "assistant" and not is_small_talk(each.content)]
        spoken = spoken or entry.memories[:1]
        is_summary = spoken[0].type == MemoryType.SUMMARY
        best = spoken[: 1 if is_summary else max(_LISTED_QUOTES // len(entries), 2)]
        length = _MAX_CUT if is_summary else _LISTED_TOKENS
        hits = [_cut(each, length) for each in sorted(best, key=lambda each: each.position or 0)]
        label = [f"{time:%A} {time.day} {time:%B}" + f", {time:%H:%M}" * (on_the_day[time.date()] > 1)]
        label += ["told later"] * entry.is_told_later + [formatting.one_line(entry.title)] * bool(entry.title)
        lines.append(f"- {', '.join(label)}: {' '.join(formatting.brief_quote(context, hit) for hit in hits)}")
        quoted += hits
    return lines, quoted
