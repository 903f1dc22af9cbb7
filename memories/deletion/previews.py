"""The one preview: an offer's plan, as far as its audience may see it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from accounts.audience import Audience
from memories.deletion import handlers, offers, records
from memories.deletion.clauses import Cut
from memories.deletion.forgetting import BACKUPS
from memories.deletion.leaks import among
from memories.deletion.plans import Effect, Kind, Plan
from memories.deletion.records import Record
from memories.models import Memory, MemoryType, Offer
from memories.selectors import visible_memories

PAGE_SIZE = 500
NOTICE = f"Logged questions and tool calls that give it away are cleared too. It cannot be undone. {BACKUPS}"


@dataclass(frozen=True)
class Entry:
    item: Memory | Record
    number: int = 0  # 0 for a related memory, which has no tick box
    is_ticked: bool = True
    workspace: str = ""  # named only where the audience has several
    possible_cut: Cut | None = None  # if the memory also tells other things, which can stay
    is_whole: bool = False  # the user chose that they go too

    @property
    def cut(self) -> Cut | None:
        return None if self.is_whole else self.possible_cut

    @property
    def text(self) -> str:
        """The words that would go."""
        return self.cut.text if self.cut else self.item.content

    @property
    def timestamp(self) -> datetime:
        return self.item.timestamp

    @property
    def label(self) -> str:
        item = self.item
        if isinstance(item, Record):
            return item.label
        if item.type == MemoryType.PAGE:
            return f"the whole page “{item.metadata.get('title', '')}”, with its history"
        who = item.speaker or {"user": "you", "assistant": "reply"}.get(item.role or "") or item.role or item.type
        who = f"{who}, earlier version" if item.superseded_by_id else who
        if self.cut:
            return f"{who}, only these words: the rest stays"
        return f"{who}, says other things too, which would go with it" if self.possible_cut else who


@dataclass(frozen=True)
class Preview:
    token: str
    plan: Plan
    entries: list[Entry]  # one page of those with a tick box
    related: list[Entry]  # the same page of what goes with them
    effects: list[Effect]
    hidden: int  # memories and other things that go, and that this audience may not see
    offset: int
    next_offset: int | None
    has_changed: bool = False  # since the user last saw it

    @property
    def count(self) -> int:
        return len(self.plan.chosen) + len(self.plan.cuts)

    @property
    def derived_count(self) -> int:
        return len(self.plan.memory_ids) - len(self.plan.chosen)

    @property
    def has_ticks(self) -> bool:
        return not self.plan.is_empty

    @property
    def what_goes(self) -> str:
        return what_goes(self.plan)

    @property
    def previous_offset(self) -> int:
        return max(self.offset - PAGE_SIZE, 0)

    @property
    def notice(self) -> str:
        return NOTICE

    @property
    def url(self) -> str:
        return offers.url_of(self.token)

    @property
    def memories(self) -> list[Memory]:
        """The memories whose text the preview shows."""
        return [entry.item for entry in (*self.entries, *self.related) if isinstance(entry.item, Memory)]

    @property
    def going(self) -> list[Memory]:
        """Whole or in part."""
        entries = (*self.entries, *self.related)
        return [entry.item for entry in entries if isinstance(entry.item, Memory) and entry.is_ticked]

    @property
    def quoted_ids(self) -> list[int]:
        """The memories that the preview quotes. A stored copy of the preview is deleted with any of them."""
        pages = [entry.item.page_id for entry in self.entries if isinstance(entry.item, Record) and entry.item.page_id]
        return [*(memory.pk for memory in self.memories), *pages, *self.plan.changed(Kind.CURRENT_AGAIN)]

    @property
    def hidden_text(self) -> str:
        things = "1 thing that cannot be shown here goes" if self.hidden == 1 else ""
        things = things or f"{self.hidden:,} things that cannot be shown here go"
        return f"{things} too, such as a reply in someone else's chat or a private plan item." if self.hidden else ""


def counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def what_goes(plan: Plan) -> str:
    versions = len(records.pks_of("rev", plan.record_ids))
    others = len(plan.record_ids) - versions
    parts = [
        counted(len(plan.chosen), "memory", "memories") if plan.chosen else "",
        "part of " + counted(len(plan.cuts), "memory", "memories") if plan.cuts else "",
        counted(versions, "earlier version", "earlier versions") if versions else "",
        counted(others, "entry", "entries") + " on a page, a thread or the plan" if others else "",
    ]
    return " and ".join(filter(None, parts)) or "nothing"


def visible_effects(audience: Audience, plan: Plan) -> list[Effect]:
    readable, user_id = set(audience.scope.workspace_ids), audience.scope.user.pk
    return [
        effect
        for effect in plan.effects
        if effect.workspace_id in readable or (effect.user_id == user_id and audience.is_private)
    ]


def _entry(audience: Audience, item: Memory | Record, number: int = 0, is_ticked: bool = True) -> Entry:
    grants = audience.scope.grants
    name = next((grant.name for grant in grants if grant.workspace_id == item.workspace_id and len(grants) > 1), "")
    return Entry(item, number, is_ticked, name)


def _entries(audience: Audience, offer: Offer, page: slice) -> Iterator[Entry]:
    """An entry keeps its number even if an earlier one has been deleted meanwhile."""
    numbered = list(enumerate(offers.listed_ids(offer), 1))[page]
    others = handlers.load_records(audience, [each for number, each in numbered if number > len(offer.memories)])
    memories = visible_memories(audience.scope).filter(pk__in=among(offer.memories[page]))
    items: Sequence[Memory | Record] = [*memories, *others]
    by_id, unticked = {item.public_id: item for item in items}, set(offer.unticked)
    whole = offers.whole_ids(offer)
    for number, each in numbered:
        if item := by_id.get(each):
            cut = offers.possible_cut(offer, item) if isinstance(item, Memory) else None
            yield replace(
                _entry(audience, item, number, each not in unticked), possible_cut=cut, is_whole=each in whole
            )


def preview(audience: Audience, offer: Offer, offset: int = 0, size: int = PAGE_SIZE) -> Preview:
    """Also saves the ticks and what they would delete. Accepting the offer may delete no more than that."""
    scope, page = audience.scope, slice(offset, offset + size)
    plan = offers.plan_of(scope, offer)
    following = set(plan.memory_ids).difference(plan.chosen)
    related = visible_memories(scope).filter(pk__in=among(following)).order_by("-timestamp", "-pk")
    readable, effects = related.count(), visible_effects(audience, plan)
    hidden = len(following) - readable + _losses(plan.effects) - _losses(effects)
    has_more = max(len(offer.memories) + len(offer.records), readable) > page.stop
    entries, echoes = list(_entries(audience, offer, page)), [_entry(audience, memory) for memory in related[page]]
    made = Preview(offer.token, plan, entries, echoes, effects, hidden, offset, page.stop if has_more else None)
    offer.shown = offers.losses(plan) | {"quoted": made.quoted_ids}
    saved = {name: getattr(offer, name) for name in ("unticked", "clauses", "questions", "shown")}
    Offer.objects.filter(pk=offer.pk).update(**saved)
    return made


def _losses(effects: Sequence[Effect]) -> int:
    return sum(effect.kind != Kind.CURRENT_AGAIN for effect in effects)
