"""Loads the user's focus, threads and plan for the prompt, in one query and with bounded size."""

import datetime
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db import connection
from django.utils.text import Truncator

from accounts.access import Scope
from accounts.confinement import is_bound
from core.ids import public_id
from kos.work import agenda, selectors
from kos.work.days import today_of
from kos.work.models import Item, Plan

MAX_THREADS = 8
MAX_ITEMS = 20
_MAX_ITEM_LENGTH = 160

# Raw SQL: every chat turn waits for this, and the ORM takes far longer to build it than PostgreSQL to run it.
_CONTEXT_SQL = """
    WITH state AS (
        SELECT coalesce(nullif(s.focus, ''), t.title, '') AS focus, s.domain, t.id AS thread
        FROM work_session s LEFT JOIN work_thread t ON t.id = s.thread_id AND t.workspace_id = ANY(%(workspaces)s)
        WHERE s.user_id = %(user)s
    )
    SELECT (SELECT json_build_array(focus, domain, thread) FROM state), ARRAY(
        SELECT json_build_array(id, title, left(coalesce(
            (
                SELECT text FROM work_note WHERE thread_id = t.id AND (NOT private OR author_id = %(user)s)
                ORDER BY created_at DESC, id DESC LIMIT 1
            ),
            description
        ), %(latest)s))
        FROM work_thread t WHERE workspace_id = ANY(%(workspaces)s) AND status = 'active'
        ORDER BY id IS DISTINCT FROM (SELECT thread FROM state), updated_at DESC, id DESC LIMIT %(threads)s
    ), ARRAY(
        SELECT json_build_array(i.id, i.text, i.position, i.done_on, p.date, i.time)
        FROM work_item i JOIN work_plan p ON p.id = i.plan_id
        WHERE i.user_id = %(user)s AND (i.done_on IS NULL OR i.done_on >= %(today)s) AND p.date <= %(today)s
        -- A long backlog must not crowd out what was planned for today.
        ORDER BY i.done_on NULLS FIRST, p.date DESC, i.time, i.position LIMIT %(items)s
    ), EXISTS (SELECT FROM work_item WHERE user_id = %(user)s AND done_on IS NULL)
"""


@dataclass(frozen=True)
class ActiveThread:
    id: str
    title: str
    latest: str = ""  # the start of its last note, or else its description


@dataclass(frozen=True)
class PlanItem:
    text: str
    done: bool = False
    id: str = ""
    carried_from: date | None = None
    time: datetime.time | None = None


@dataclass(frozen=True)
class KosContext:
    focus: str = ""
    domain: str = ""
    threads: tuple[ActiveThread, ...] = ()  # the one in focus, then the most recently changed
    plan: tuple[PlanItem, ...] = ()  # today's; when it is cut short, open items are kept before done ones
    focus_thread: str | None = None  # its id
    has_open_items: bool = False  # on any day


def _item(pk: int, text: str, position: int, done_on: str | None, day: str, at: str | None) -> Item:
    done = date.fromisoformat(done_on) if done_on else None
    time = datetime.time.fromisoformat(at) if at else None
    return Item(pk=pk, text=text, position=position, done_on=done, time=time, plan=Plan(date=date.fromisoformat(day)))


def _plan(rows: list[list[Any]], today: date) -> tuple[PlanItem, ...]:
    return tuple(
        PlanItem(Truncator(line.text).chars(_MAX_ITEM_LENGTH), line.done, line.id, line.carried_from, line.time)
        for line in agenda.lines_for_day([_item(*row) for row in rows], today, today)
    )


def load(scope: Scope, *, personal: bool = True) -> KosContext:
    """Without `personal`, loads only threads. That is for a reply that others can read."""
    today, personal = today_of(scope.user), personal and not is_bound(scope.user)
    params = {"user": scope.user.pk if personal else None, "workspaces": scope.workspace_ids, "today": today}
    limits = {"threads": MAX_THREADS, "items": MAX_ITEMS, "latest": selectors.LATEST_LENGTH}
    with connection.cursor() as cursor:
        cursor.execute(_CONTEXT_SQL, params | limits)
        state, threads, items, has_open_items = cursor.fetchone()
    focus, domain, focused = state or ("", "", None)
    active = tuple(ActiveThread(public_id("thread", pk), title, " ".join(last.split())) for pk, title, last in threads)
    thread_id = focused and public_id("thread", focused)
    return KosContext(focus, domain, active, _plan(items, today), thread_id, has_open_items)
