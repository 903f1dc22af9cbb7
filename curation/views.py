"""“My memory”: the pages on which users look through their own workspaces."""

from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from accounts.access import Scope, scope_of
from accounts.authentication import user_of
from accounts.models import Workspace
from curation import moves, profile, review, selectors, services
from curation.forms import CriteriaForm, problem_of
from memories.deletion.forgetting import BACKUPS
from memories.models import Memory
from routing.levels import recall
from routing.types import Context

_A_PAGE = 30
_TABS = {
    "my-memory": "Timeline",
    "my-topics": "Topics",
    "about-me": "About me",
    "my-changes": "To review",
    "my-data": "Your data",
}


def own_scope(request: HttpRequest) -> Scope:
    return selectors.own(scope_of(user_of(request)))


def _tab(request: HttpRequest, scope: Scope, template: str, status: int = 200, **values: Any) -> HttpResponse:
    frame = {"tabs": _TABS.items(), "waiting": review.open_pairs(scope).count(), "workspaces": scope.names}
    frame["can_move"] = len(moves.destinations(scope_of(scope.user))) > 1
    return render(request, f"curation/{template}.html", frame | values, status=status)


@login_required
@never_cache
def timeline(request: HttpRequest) -> HttpResponse:
    scope = own_scope(request)
    form = CriteriaForm(request.GET, scope)
    if not form.is_valid():
        return _tab(request, scope, "timeline", 400, form=form, problem=problem_of(form), is_filtered=True)
    criteria = form.criteria()
    memories = selectors.find(scope, criteria)
    page: Any = Paginator(memories.values_list("pk", flat=True), _A_PAGE).get_page(request.GET.get("page"))
    found = Memory.objects.in_bulk(list(page))
    shown, is_ranked = [found[pk] for pk in page if pk in found], criteria.q and not criteria.by_words
    if not is_ranked:  # the text before an edit has the memory's own time, and belongs below it
        shown.sort(key=lambda memory: (memory.timestamp, memory.superseded_by_id is None), reverse=True)
    return _tab(
        request,
        scope,
        "timeline",
        form=form,
        page=page,
        memories=shown,
        edited_out=services.edited_out(found.values()),
        is_ranked=is_ranked,
        is_cut=page.paginator.count >= selectors.MOST_BY_MEANING,
        is_filtered=bool(set(form.changed_data) - {"q"}),
    )


@login_required
@never_cache
def topics(request: HttpRequest) -> HttpResponse:
    scope = own_scope(request)
    answer = recall.cluster(Context(scope))
    is_cut = len(answer.sources) == recall.MOST_CLUSTERED
    return _tab(request, scope, "topics", clusters=answer.value, most=is_cut and recall.MOST_CLUSTERED)


@login_required
@never_cache
def about_me(request: HttpRequest) -> HttpResponse:
    scope = own_scope(request)
    return _tab(request, scope, "about", groups=profile.anchors_by_kind(scope))


@login_required
@never_cache
def changes(request: HttpRequest) -> HttpResponse:
    scope = own_scope(request)
    comparisons = [review.compared(scope, pair) for pair in review.open_pairs(scope)[:_A_PAGE]]
    decided = Paginator(review.decided_pairs(scope), _A_PAGE).get_page(request.GET.get("page"))
    return _tab(request, scope, "review", comparisons=comparisons, page=decided)


@login_required
@never_cache
def your_data(request: HttpRequest) -> HttpResponse:
    scope = own_scope(request)
    owned = Workspace.objects.filter(owner=scope.user).order_by("name")
    return _tab(request, scope, "data", owned=owned, backups=BACKUPS)
