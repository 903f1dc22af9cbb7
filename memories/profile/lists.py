"""The user's running lists, read by going through what they added and crossed off, in order."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts.access import Scope
from memories.changes import links
from memories.deletion.leaks import among
from memories.documents import is_first_hand
from memories.models import Correction, Memory, MemoryType, Posting, Statement
from memories.profile.clauses import CODING_KEY, NOTE_KEY, Clause, Note, clause_of, notes_of, own_workspace_ids
from memories.statements import fiction
from memories.statements.extraction import Kind
from memories.statements.selectors import visible_statements
from nlp import list_orders
from nlp.list_orders import SHOPPING, TO_DO, Act, Order, Span
from nlp.sentences import own_sentences
from nlp.terms import query_terms

_Key = tuple[str, frozenset[str] | str]

_MAX_ORDERS, _MAX_REPORTS, _MAX_NOTES = 400, 1500, 2000  # the newest
_MAX_LENGTH = 2000  # characters of a message
_SHORT = 40  # characters
_MIN_WEIGHT = 0.7
_SURE = 0.95  # for a task in a wording that shows no item to be listed whole
_UNLISTED_FOR = timedelta(days=30)  # how long a task stays that was only mentioned, and never put on a list
_RECENT = timedelta(days=60)  # how long "the list" means the last one
_NEXT_TURN = 2  # positions
_LIST_TERMS = query_terms("list todo cross tick")
_COMMAND = r"\m(list|todo|cross|tick|strike|scratch|remove|delete|drop|scrap|off|mark)\M"
_MAY_ORDER = re.compile(r"(?i)\b(?:list|to[- ]?dos?|cross|tick|remove|off)\b|^\W*(?:oh |ok )?(?:and|also|plus|add)\b")
# The steps in "save as /shop: add milk to my list" are kept for later, and are no order yet.
_SAVES_A_REQUEST = re.compile(
    r"(?i)[^:\n]{0,30}\b(?:save|store|keep|create|make|add|change|edit|update|replace)\b"
    r"(?:[^:\n]{0,60}(?:\s\W?/|(?:request|shortcut|command) (?:\w+ )?)[\w-]+\W?\s?(?::|\n| - )"
    r"|\s[\"“][\s\S]+[\"”] (?:as|under) (?:\W?/|an? ))"
)
_NOTE = re.compile(r"(?:On|(?P<done>Crossed off)) my (?P<name>[^:]+) list: (?P<item>.+)", re.DOTALL)


@dataclass(frozen=True)
class RunningList:
    name: str  # in lower case, without "list": "shopping", "to-do", "camping"
    items: Sequence[Clause]  # the open ones, oldest first
    updated_at: datetime


@dataclass(frozen=True)
class ListChange:
    name: str
    added: str = ""  # empty if an item was crossed off


def note_on(name: str, item: str, *, is_done: bool = False) -> str:
    """The text of a note that `lists_of` reads back."""
    return f"{'Crossed off' if is_done else 'On'} my {list_orders.list_name(name) or TO_DO} list: {item}"


def lists_of(scope: Scope, now: datetime | None = None) -> list[RunningList]:
    """Those with open items, the last changed first. From the user's own workspaces."""
    now = now or timezone.now()
    return _read(scope, now).current(now)


def lists_with_changes(scope: Scope, now: datetime) -> tuple[list[RunningList], Mapping[int, Sequence[ListChange]]]:
    """With what each memory did to them."""
    lists = _read(scope, now)
    return lists.current(now), lists.changes


def is_a_report(text: str) -> bool:
    """Whether its words alone say that something was fetched, as "got the miso" does."""
    return len(text) <= _SHORT and "?" not in text and list_orders.says_fetched(text)


def orders_in(text: str) -> list[Order | None]:
    """For each sentence, the order to a list that it is worded as. "And I got the stamps" is none."""
    spans = _sentences(text) if len(text) <= _MAX_LENGTH else []
    read = [(list_orders.read_order(text, *span), list_orders.says_fetched(text[slice(*span)])) for span in spans]
    return [
        None if not order or order.act == Act.INTEND or (order.act == Act.CONTINUE and is_report) else order
        for order, is_report in read
    ]


def is_only_orders(memory: Memory) -> bool:
    """Every turn asks this of its hits, so a rough test comes first."""
    may_be = memory.role == "user" and not memory.speaker and _MAY_ORDER.search(memory.content[:_MAX_LENGTH])
    orders = orders_in(memory.content) if may_be else []
    return bool(orders) and all(orders)


def changes_by(scope: Scope, message: Memory) -> list[ListChange]:
    """What a stored message did to the lists."""
    lists = _read(scope, message.timestamp)
    if is_a_report(message.content) and message.workspace_id in own_workspace_ids(scope):  # it is not yet indexed
        lists.drop_fetched([Clause(message, 0, len(message.content), message.timestamp)])
    return lists.changes[message.pk]


def _sentences(text: str) -> list[Span]:
    spans = [(each.start, each.start + len(each.text)) for each in own_sentences(text) if not each.scripted]
    return [part for span in spans for part in list_orders.split_orders(text, *span)]


def _read(scope: Scope, now: datetime) -> "_Lists":
    own = own_workspace_ids(scope)
    said = Memory.objects.filter(
        Q(role="user") | Q(role=None),
        ~Exists(Correction.objects.filter(earlier=OuterRef("pk"))),
        owner=scope.user,
        workspace__in=own,
        type__in=(MemoryType.MESSAGE, MemoryType.NOTE),
        speaker=None,
        length__lte=_MAX_LENGTH,
    ).exclude(metadata__has_any_keys=[NOTE_KEY, CODING_KEY])
    tasks = Statement.objects.filter(workspace__in=own, kind=Kind.TASK, weight__gte=_MIN_WEIGHT)
    postings = Posting.objects.filter(workspace_id__in=own, term__in=_LIST_TERMS)
    worded = _newest(said.filter(pk__in=postings.values("memory")), _MAX_ORDERS)
    # Chat leaves commands out of the index.
    commands = said.filter(indexed=False, content__iregex=_COMMAND)
    worded += _newest(commands, _MAX_ORDERS)
    in_those_chats = Q(conversation__in={each.conversation_id for each in worded if each.conversation_id})
    may_last = in_those_chats | Q(timestamp__gt=now - _UNLISTED_FOR) | Q(content__iregex=r"to[- ]?dos? ?[:-]")
    opening = _newest(said.filter(may_last, pk__in=tasks.filter(topic="open").values("memory")), _MAX_ORDERS)
    afterthoughts = said.filter(in_those_chats, content__iregex=r"^\W*(oh |ok )?(and|also|plus|add)\M")
    orders = {*worded, *opening, *_newest(afterthoughts, _MAX_ORDERS)}
    notes = set(notes_of(scope, Note.LIST)[:_MAX_NOTES])
    later = said.filter(timestamp__gte=min((each.timestamp for each in orders | notes), default=now))
    reports = _newest(later.filter(pk__in=tasks.filter(topic="done").values("memory")), _MAX_REPORTS)
    played = fiction.among(orders)
    memories = {each for each in (*orders, *reports) if each.pk not in played and _counts(each)}
    tags: dict[int, list[_Tag]] = defaultdict(list)
    tagged = tasks.filter(memory__in=among({each.pk for each in memories})).order_by("start")
    for pk, start, end, topic, weight in tagged.values_list("memory", "start", "end", "topic", "weight"):
        tags[pk].append(_Tag(start, end, topic, weight))
    lists = _Lists()
    for memory in sorted(memories | notes, key=lambda each: (each.timestamp, each.pk)):
        if memory in notes:
            lists.read_note(memory)
        elif memory in orders:
            lists.read(memory, tags[memory.pk])
        else:
            lists.read_tags(memory, [tag for tag in tags[memory.pk] if tag.topic == "done"])
    lists.drop_fetched(_events_about(scope, said, lists.open_items()))
    return lists


def _events_about(scope: Scope, said: QuerySet[Memory], items: Sequence["_Item"]) -> list[Clause]:
    """Later events and purchases that name any of the items."""
    if not items:
        return []
    terms = {term for each in items for term in ([each.head] if each.name == TO_DO else each.terms)}
    heads = Posting.objects.filter(workspace_id__in=own_workspace_ids(scope), term__in=terms)
    later = said.filter(pk__in=heads.values("memory"), timestamp__gt=min(each.clause.since for each in items))
    events = visible_statements(scope).filter(memory__in=later, kind__in=(Kind.EVENT, Kind.AMOUNT), subject="")
    # The tagger may find nothing in a message as short as "got the miso".
    short = _newest(later.filter(length__lte=_SHORT).exclude(content__contains="?"), _MAX_ORDERS)
    whole = [Clause(each, 0, len(each.content), each.timestamp) for each in short if _counts(each)]
    return [*map(clause_of, events.order_by("-held_at")[:_MAX_ORDERS]), *whole]


def _newest(memories: QuerySet[Memory], most: int) -> list[Memory]:
    return list(memories.order_by("-timestamp", "-pk")[:most])


def _counts(memory: Memory) -> bool:
    """A message that was edited in chat does not. One whose fact changed still put its other items on the list."""
    if _SAVES_A_REQUEST.match(memory.content):
        return False
    return is_first_hand(memory) and not (memory.superseded_by and links.is_version(memory, memory.superseded_by))


@dataclass(frozen=True)
class _Tag:
    start: int
    end: int
    topic: str
    weight: float


@dataclass(frozen=True)
class _Item:
    clause: Clause
    name: str
    terms: frozenset[str]
    head: str
    is_listed: bool  # and not only mentioned


class _Lists:
    def __init__(self) -> None:
        self._open: dict[_Key, _Item] = {}
        self._changed: dict[str, datetime] = {}
        self.changes: dict[int, list[ListChange]] = defaultdict(list)  # by memory
        self._spoken_of: tuple[Memory, str] | None = None  # the last list that was

    def open_items(self) -> list[_Item]:
        return list(self._open.values())

    def drop_fetched(self, events: Iterable[Clause]) -> None:
        """A purchase, as in "bought the stamps on the way home", is as much an event as a task that is done."""
        for event in (each for each in events if list_orders.says_fetched(each.text)):
            report = list_orders.read_report(event.text)
            is_named_whole = any(item.terms <= report.terms for item in self._open.values())
            for key, item in list(self._open.items()):
                shared = item.terms & report.terms
                if not shared or item.clause.since >= event.since or item.clause.memory == event.memory:
                    continue
                rest = None if shared.isdisjoint(report.unqualified) else _left_of(item, report.terms)
                # "Got the eggs" is enough for "six large eggs", unless plain eggs are listed too.
                is_meant = item.name != TO_DO and item.head in report.unqualified and not is_named_whole
                if shared == item.terms or rest or is_meant:
                    self._take_off(key, rest)
                    self.changes[event.memory.pk] += [ListChange(item.name)] * item.is_listed

    def current(self, now: datetime) -> list[RunningList]:
        items = defaultdict(list)
        for item in self._open.values():
            if item.is_listed or now - item.clause.since < _UNLISTED_FOR:
                items[item.name].append(item.clause)
        found = [RunningList(name, own, self._changed[name]) for name, own in items.items()]
        return sorted(found, key=lambda each: each.updated_at, reverse=True)

    def read_note(self, note: Memory) -> None:
        if found := _NOTE.fullmatch(note.content):
            name = list_orders.list_name(found["name"])
            self._speak_of(note, name)
            if found["done"]:
                self._open.pop(_key(name, found["item"]), None)
            else:
                self._add(note, name, [found.span("item")])

    def read(self, memory: Memory, tags: Sequence[_Tag]) -> None:
        text, before, skipped = memory.content, "", 0
        for start, end in _sentences(text):
            if start < skipped:
                continue
            own = [tag for tag in tags if tag.start < end and start < tag.end]
            if text[start:end].rstrip().endswith(":"):  # its items are on the next lines
                end = skipped = (text + "\n\n").index("\n\n", min(end + 2, len(text)))
            order = list_orders.read_order(text, start, end)
            if order and order.act == Act.CONTINUE and any(tag.topic == "done" for tag in own):
                order = None  # "and I got the stamps"
            if order and order.act == Act.REMOVE and not all(self._holds(text[a:b]) for a, b in order.items):
                order = None  # "remove the milk stain"
            if order and order.act == Act.REMOVE:
                if not self._close(memory, text[start:end], order.name):  # "Got the eggs. Cross them off."
                    self._close(memory, before, order.name)
            elif not (order and self._follow(memory, order, any(tag.topic == "open" for tag in own))):
                self.read_tags(memory, own)
            before = text[start:end]

    def read_tags(self, memory: Memory, tags: Iterable[_Tag]) -> None:
        for tag in tags:
            clause = memory.content[tag.start : tag.end]
            if tag.topic == "done":
                self._close(memory, clause, "")
            elif (order := list_orders.read_order(memory.content, tag.start, tag.end)) and order.act != Act.REMOVE:
                self._follow(memory, order, is_task=True)
            elif order and not order.items:
                continue
            elif tag.weight >= _SURE and "?" not in clause and set(query_terms(clause)).isdisjoint(_LIST_TERMS):
                self._add(memory, TO_DO, list_orders.items_in(memory.content, tag.start, tag.end, splits=False), False)

    def _follow(self, memory: Memory, order: Order, is_task: bool) -> bool:
        """Returns whether the order was one. "Add a node to the linked list" is not."""
        at_hand, name = self._last_list(memory, is_near=True), order.name
        if order.act == Act.INTEND:
            if is_task and (at_hand or name):
                self._add(memory, at_hand or name, order.items, is_listed=bool(at_hand))
            return is_task
        if order.act == Act.CONTINUE:
            is_short = all(end - start < 40 for start, end in order.items)
            name = at_hand if is_task or is_short else ""
        else:
            is_known = name in (SHOPPING, TO_DO) or name in self._changed or order.is_own
            if not (is_task or is_known or (name and order.act == Act.START) or (at_hand and not name)):
                return False
            name = name or self._last_list(memory, is_near=False) or TO_DO
        if not name or (name == TO_DO and not memory.indexed):  # chat took that as a command to the plan
            return False
        self._speak_of(memory, name)
        if order.act == Act.CLEAR:
            self.changes[memory.pk] += [ListChange(name) for item in self._open.values() if item.name == name]
            self._open = {key: item for key, item in self._open.items() if item.name != name}
        self._add(memory, name, order.items)
        return True

    def _last_list(self, memory: Memory, *, is_near: bool) -> str:
        """If it must be near: in this message or the user's last one."""
        if not self._spoken_of:
            return ""
        last, name = self._spoken_of
        if not is_near:
            return name if memory.timestamp - last.timestamp <= _RECENT else ""
        is_same_chat = memory.conversation_id and memory.conversation_id == last.conversation_id
        is_next = is_same_chat and (memory.position or 0) - (last.position or 0) <= _NEXT_TURN
        return name if memory == last or is_next else ""

    def _speak_of(self, memory: Memory, name: str) -> None:
        self._spoken_of = memory, name
        self._changed[name] = memory.timestamp

    def _add(self, memory: Memory, name: str, spans: Iterable[Span], is_listed: bool = True) -> None:
        for start, end in spans:
            clause = Clause(memory, start, end, memory.timestamp, Kind.TASK, "open")
            self._put(clause, name, is_listed)
            self.changes[memory.pk].append(ListChange(name, clause.text))
            self._changed[name] = memory.timestamp

    def _put(self, clause: Clause, name: str, is_listed: bool) -> None:
        key, terms = _key(name, clause.text), frozenset(list_orders.item_terms(clause.text))
        was_listed = key in self._open and self._open[key].is_listed
        self._open[key] = _Item(clause, name, terms, list_orders.head_term(clause.text), is_listed or was_listed)

    def _take_off(self, key: _Key, rest: Sequence[Span] | None) -> _Item:
        item = self._open.pop(key)
        for start, end in rest or ():
            self._put(replace(item.clause, start=start, end=end), item.name, item.is_listed)
        return item

    def _holds(self, words: str) -> bool:
        listed = {term for item in self._open.values() if item.is_listed for term in item.terms}
        return bool(terms := set(query_terms(words))) and terms <= listed

    def _close(self, memory: Memory, text: str, name: str) -> bool:
        """Takes off the items that the text says are done. "Got the milk" prefers "milk" to "oat milk"."""
        report = list_orders.read_report(text)
        near = {
            key: item
            for key, item in self._open.items()
            if item.terms & report.terms and (name not in self._changed or item.name == name)
        }
        rests = {key: _left_of(item, report.terms) for key, item in near.items()}
        fitting = {
            key: shared
            for key, item in near.items()
            if (shared := item.terms & report.terms) == item.terms
            or (len(shared) > 1 and 2 * len(shared) >= min(len(item.terms), 6))
            or (item.head in report.unqualified and len(item.terms) <= 3)
            or (rests[key] and not shared.isdisjoint(report.unqualified))
        }
        whole = [shared for key, shared in fitting.items() if shared == self._open[key].terms]
        for key, shared in fitting.items():
            is_outdone = shared != self._open[key].terms and shared in whole
            if not (is_outdone or any(shared < other for other in fitting.values())):
                item = self._take_off(key, rests[key])
                self.changes[memory.pk].append(ListChange(item.name))
                if item.is_listed:
                    self._speak_of(memory, item.name)
        return bool(fitting)


def _left_of(item: _Item, done: frozenset[str]) -> list[Span] | None:
    """A task is one thing, and so is an item that has a line to itself."""
    clause, text = item.clause, item.clause.memory.content
    if item.name == TO_DO or "\n" in text[max(clause.start - 4, 0) : clause.start]:
        return None
    return list_orders.left_of(text, (clause.start, clause.end), done)


def _key(name: str, item: str) -> _Key:
    return name, frozenset(list_orders.item_terms(item)) or item.strip().lower()
