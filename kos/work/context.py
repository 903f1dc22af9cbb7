"""What the assistant is told of a user's work, in three queries and a bounded number of words."""

from dataclasses import dataclass
from datetime import date

from django.db.models import F, Q
from django.utils.text import Truncator

from accounts.access import Scope
from kos.work import agenda, selectors
from kos.work.days import today_of
from kos.work.models import Status

MOST_THREADS = 8
MOST_ITEMS = 20
_ITEM_LENGTH = 160


@dataclass(frozen=True)
class ActiveThread:
    id: str
    title: str
    latest: str = ""  # how its last note begins, or else its description


@dataclass(frozen=True)
class PlanItem:
    text: str
    done: bool = False
    id: str = ""
    carried_from: date | None = None


@dataclass(frozen=True)
class KosContext:
    focus: str = ""
    domain: str = ""
    threads: tuple[ActiveThread, ...] = ()  # the one in focus, then the most recently changed
    plan: tuple[PlanItem, ...] = ()  # today's; if it is long, what is open comes before what is done
    focus_thread: str | None = None  # its id

    @property
    def is_empty(self) -> bool:
        return not (self.focus or self.domain or self.threads or self.plan)


def _threads(scope: Scope, focused: int) -> tuple[ActiveThread, ...]:
    active = selectors.visible_threads(scope).filter(status=Status.ACTIVE).only("title")
    rows = selectors.with_latest(active).alias(is_focus=Q(pk=focused)).order_by("-is_focus", "-updated_at", "-pk")
    return tuple(ActiveThread(row.public_id, row.title, " ".join(row.latest.split())) for row in rows[:MOST_THREADS])


def _plan(scope: Scope) -> tuple[PlanItem, ...]:
    today = today_of(scope.user)
    rows = agenda.items_of(scope.user).filter(Q(done_on=None) | Q(done_on__gte=today), plan__date__lte=today)
    # A long backlog must not crowd out what was planned for today.
    first = rows.order_by(F("done_on").asc(nulls_first=True), "-plan__date", "position")[:MOST_ITEMS]
    return tuple(
        PlanItem(Truncator(line.text).chars(_ITEM_LENGTH), line.done, line.id, line.carried_from)
        for line in agenda.lines_among(list(first), today, today)
    )


def load(scope: Scope, *, personal: bool = True) -> KosContext:
    """Without `personal` it holds only threads, for a reply that others can read."""
    if not personal:
        return KosContext(threads=_threads(scope, 0))
    state = selectors.state_of(scope)
    threads = _threads(scope, state.thread.pk if state.thread else 0)
    return KosContext(
        state.focus, state.domain, threads, _plan(scope), state.thread.public_id if state.thread else None
    )
