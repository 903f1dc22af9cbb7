"""“My memory”: the pages on which users look through their own workspaces."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.access import Scope
from accounts.decorators import scoped_page
from accounts.models import Workspace
from core.crypto import keyed_hash
from curation import moves, profile, reading, review, selectors, services
from curation.forms import CriteriaForm, first_error
from memories.deletion.forgetting import BACKUPS
from memories.models import Memory
from memories.profile.overview import overview_of
from memories.selectors import get_memory
from routing.levels import recall
from routing.types import Context

_PAGE_SIZE = 30
_SPAN = re.compile(r"(\d{1,9})-(\d{1,9})")
_FIRST_FACTS, _FIRST_PEOPLE = 8, 20
_TABS = {
    "my-memory": "Timeline",
    "my-topics": "Topics",
    "about-me": "About me",
    "my-changes": "To review",
    "my-data": "Your data",
}


def _render_tab(request: HttpRequest, scope: Scope, template: str, status: int = 200, **values: Any) -> HttpResponse:
    own = selectors.own_workspaces(scope)
    frame = {"tabs": _TABS.items(), "waiting": review.open_pairs(own).count(), "workspaces": own.names}
    frame["excerpts"] = {}  # for cards, after a search
    frame["can_move"] = len(moves.destinations(scope)) > 1
    return render(request, f"curation/{template}.html", frame | values, status=status)


@scoped_page
def timeline(request: HttpRequest, scope: Scope) -> HttpResponse:
    form = CriteriaForm(request.GET, selectors.own_workspaces(scope))
    if not form.is_valid():
        return _render_tab(request, scope, "timeline", 400, form=form, problem=first_error(form), is_filtered=True)
    criteria = form.criteria()
    memories, excerpts = selectors.find(selectors.own_workspaces(scope), criteria)
    page: Any = Paginator(memories.values_list("pk", flat=True), _PAGE_SIZE).get_page(request.GET.get("page"))
    found = Memory.objects.in_bulk(list(page))
    shown, is_ranked = [found[pk] for pk in page if pk in found], criteria.q and not criteria.by_words
    if not is_ranked:  # an earlier version has the same timestamp, and goes below the current one
        shown.sort(key=lambda memory: (memory.timestamp, memory.superseded_by_id is None), reverse=True)
        excerpts = reading.excerpts_with(criteria.q, shown)
    return _render_tab(
        request,
        scope,
        "timeline",
        form=form,
        page=page,
        memories=shown,
        excerpts=excerpts,
        edited_out=services.edited_out(found.values()),
        is_ranked=is_ranked,
        is_cut=page.paginator.count >= selectors.MAX_SEARCH_RESULTS,
        is_filtered=bool(set(form.changed_data) - {"q"}),
    )


@scoped_page
def read(request: HttpRequest, scope: Scope, id: str) -> HttpResponse:
    """Any memory that the user may see, since a chat's sources may be shared ones. `?at=120-980` marks a passage."""
    memory, at = get_memory(scope, id), _SPAN.fullmatch(request.GET.get("at", ""))
    earlier_part, later_part = reading.neighbouring_parts(scope, memory)
    values = {
        "memory": memory,
        "text": reading.as_html(memory.content, (int(at[1]), max(map(int, at.groups()))) if at else (0, 0)),
        "workspace": scope.names[memory.workspace_id],
        "is_own": memory.owner_id == scope.user.pk,
        "earlier_part": earlier_part,
        "later_part": later_part,
    }
    return render(request, "curation/read.html", values)


@scoped_page
def topics(request: HttpRequest, scope: Scope) -> HttpResponse:
    answer = recall.cluster(Context(selectors.own_workspaces(scope)))
    is_cut = len(answer.sources) == recall.MAX_CLUSTERED
    return _render_tab(request, scope, "topics", clusters=answer.value, most=is_cut and recall.MAX_CLUSTERED)


@dataclass(frozen=True)
class _Part:
    """A heading's facts, a person's or a list's, or as many as are shown at first."""

    of: object
    key: str  # an element's id; a hash, so that no name ends up in an address
    rows: Sequence[object]
    total: int

    @property
    def rest(self) -> int:
        return self.total - len(self.rows)


def _part(of: object, name: str, rows: Sequence[object], first: int, whole: str) -> _Part:
    key = f"part-{keyed_hash('profile part', name)[:12]}"
    return _Part(of, key, rows if key == whole or len(rows) <= first + 2 else rows[:first], len(rows))


@scoped_page
def about_me(request: HttpRequest, scope: Scope) -> HttpResponse:
    """`?all=KEY` shows one part alone and whole."""
    own, whole = selectors.own_workspaces(scope), request.GET.get("all", "")
    overview = overview_of(own, with_lists=not whole)
    groups = [_part(heading, heading, entries, _FIRST_FACTS, whole) for heading, entries in overview.groups]
    people = [
        _part(each, f"person {each.name} {each.relation}", each.facts, _FIRST_FACTS, whole) for each in overview.people
    ]
    if whole:
        groups = [each for each in groups if each.key == whole]
        people = [each for each in people if whole in ("people", each.key)]
    return _render_tab(
        request,
        scope,
        "about",
        whole=whole,
        groups=groups,
        people=_Part(None, "people", people if whole else people[:_FIRST_PEOPLE], len(people)),
        lists=[_part(each, f"list {each.name}", each.items, len(each.items), whole) for each in overview.lists],
        ended=profile.ended_notes(own),
        taken_out=profile.taken_out(own),
    )


@scoped_page
def changes(request: HttpRequest, scope: Scope) -> HttpResponse:
    own = selectors.own_workspaces(scope)
    comparisons = [review.compare_pair(scope, pair) for pair in review.open_pairs(own)[:_PAGE_SIZE]]
    decided = Paginator(review.decided_pairs(own), _PAGE_SIZE).get_page(request.GET.get("page"))
    return _render_tab(request, scope, "review", comparisons=comparisons, page=decided)


@scoped_page
def your_data(request: HttpRequest, scope: Scope) -> HttpResponse:
    owned = Workspace.objects.filter(owner=scope.user).order_by("name")
    return _render_tab(request, scope, "data", owned=owned, backups=BACKUPS)
