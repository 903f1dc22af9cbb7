"""“My memory”: the pages on which users look through their own workspaces."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.access import Scope
from accounts.decorators import scoped_page
from accounts.models import Workspace
from curation import moves, review, selectors, services
from curation.forms import CriteriaForm, first_error
from memories.deletion.forgetting import BACKUPS
from memories.models import Memory
from routing.levels import recall
from routing.types import Context

_PAGE_SIZE = 30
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
    frame["can_move"] = len(moves.destinations(scope)) > 1
    return render(request, f"curation/{template}.html", frame | values, status=status)


@scoped_page
def timeline(request: HttpRequest, scope: Scope) -> HttpResponse:
    form = CriteriaForm(request.GET, selectors.own_workspaces(scope))
    if not form.is_valid():
        return _render_tab(request, scope, "timeline", 400, form=form, problem=first_error(form), is_filtered=True)
    criteria = form.criteria()
    memories = selectors.find(selectors.own_workspaces(scope), criteria)
    page: Any = Paginator(memories.values_list("pk", flat=True), _PAGE_SIZE).get_page(request.GET.get("page"))
    found = Memory.objects.in_bulk(list(page))
    shown, is_ranked = [found[pk] for pk in page if pk in found], criteria.q and not criteria.by_words
    if not is_ranked:  # an earlier version has the same timestamp, and goes below the current one
        shown.sort(key=lambda memory: (memory.timestamp, memory.superseded_by_id is None), reverse=True)
    return _render_tab(
        request,
        scope,
        "timeline",
        form=form,
        page=page,
        memories=shown,
        edited_out=services.edited_out(found.values()),
        is_ranked=is_ranked,
        is_cut=page.paginator.count >= selectors.MAX_SEARCH_RESULTS,
        is_filtered=bool(set(form.changed_data) - {"q"}),
    )


@scoped_page
def topics(request: HttpRequest, scope: Scope) -> HttpResponse:
    answer = recall.cluster(Context(selectors.own_workspaces(scope)))
    is_cut = len(answer.sources) == recall.MAX_CLUSTERED
    return _render_tab(request, scope, "topics", clusters=answer.value, most=is_cut and recall.MAX_CLUSTERED)


@scoped_page
def about_me(request: HttpRequest, scope: Scope) -> HttpResponse:
    return _render_tab(request, scope, "about", groups=selectors.anchors_by_kind(selectors.own_workspaces(scope)))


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
