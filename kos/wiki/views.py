"""The wiki in the browser."""

from collections import Counter
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.access import DEFAULT_WORKSPACE, Scope, scope_of
from accounts.authentication import user_of
from kos.wiki import history, naming, rendering, selectors, suggesting, writing
from kos.wiki.forms import PageForm
from kos.wiki.models import Page
from memories.api.fields import LONGEST_CONTENT, LONGEST_TOPIC
from restapi.cleaning import clean_text

_A_PAGE, _FOUND, _TAGS, _COMPLETIONS = 50, 30, 30, 8


def wiki_view(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Gives the view the user's scope and the page that the address names."""

    @login_required
    @never_cache
    @wraps(view)
    def scoped(request: HttpRequest, id: str | None = None) -> HttpResponse:
        scope = scope_of(user_of(request))
        with timezone.override(scope.user.zone):
            try:
                return view(request, scope, *([selectors.get_page(scope, id)] if id else []))
            except PermissionDenied as refusal:
                return render(request, "error.html", {"message": str(refusal)}, status=403)

    return scoped


def _asked(request: HttpRequest, name: str) -> str:
    return clean_text(request.GET.get(name, ""))[:LONGEST_TOPIC].strip()


def _about(scope: Scope, page: Page) -> dict[str, Any]:
    return {"page": page, "place": scope.names[page.workspace_id], "can_write": scope.can_write(page.workspace_id)}


@wiki_view
def index(request: HttpRequest, scope: Scope) -> HttpResponse:
    q, tag, workspace = (_asked(request, name) for name in ("q", "tag", "workspace"))
    within, excerpts = scope.within(workspace or None), {}
    pages: Any = selectors.list_pages(within, tag=tag)
    if q:
        found = selectors.search_pages(within, q, _FOUND)
        excerpts = {page.pk: rendering.plain(hit.excerpt) for page, hit in found}
        exact, partly = pages.filter(names__contains=[naming.key(q)]), pages.filter(title__icontains=q)[:_FOUND]
        tagged = [page for page, _ in found if not tag or tag.lower() in page.tags]
        pages = list(dict.fromkeys([*exact, *tagged, *partly]))
    listing = Paginator(pages, _A_PAGE).get_page(request.GET.get("page"))
    tags = Counter(each for own in selectors.visible_pages(within).values_list("tags", flat=True) for each in own)
    used = selectors.visible_pages(scope).values_list("workspace", flat=True).distinct()
    values = {
        "rows": [(page, scope.names[page.workspace_id], excerpts.get(page.pk)) for page in listing],
        "tags": sorted(name for name, _ in tags.most_common(_TAGS)),
        "workspaces": sorted(scope.names[pk] for pk in used),
        "can_write": not workspace or all(grant.can_write for grant in within.grants),
        "can_export": selectors.visible_pages(scope.own_unless_named(workspace)).exists(),
    }
    return render(request, "wiki/index.html", {"listing": listing, "q": q, "tag": tag, "place": workspace} | values)


@wiki_view
def read(request: HttpRequest, scope: Scope, page: Page) -> HttpResponse:
    near, html = selectors.neighbours_of(scope, [page])[page.pk], rendering.render(scope, page, page.content)
    return render(request, "wiki/read.html", _about(scope, page) | {"html": html, "near": near})


@wiki_view
def suggestions(request: HttpRequest, scope: Scope, page: Page) -> HttpResponse:
    """A part of the page that comes later, since it takes a search."""
    found = [(each, scope.can_write(each.source.workspace_id)) for each in suggesting.suggestions(scope, page)]
    return render(request, "wiki/suggestions.html", {"suggestions": found})


def _editor(request: HttpRequest, scope: Scope, form: PageForm, status: int = 200, **values: Any) -> HttpResponse:
    writable = {DEFAULT_WORKSPACE, *(grant.name for grant in scope.grants if grant.can_write)}
    return render(request, "wiki/edit.html", {"form": form, "workspaces": sorted(writable)} | values, status=status)


@wiki_view
def new(request: HttpRequest, scope: Scope) -> HttpResponse:
    if request.method != "POST":
        initial = {"title": _asked(request, "title"), "workspace": _asked(request, "workspace") or DEFAULT_WORKSPACE}
        return _editor(request, scope, PageForm(initial=initial))
    form = PageForm(request.POST)
    if form.is_valid():
        fields = {name: value for name, value in form.cleaned_data.items() if name != "version"}
        try:
            return redirect(writing.create_page(user=scope.user, **fields).url)
        except (ValidationError, PermissionDenied, Http404) as error:
            _refuse(form, error)
    return _editor(request, scope, form, 400)


def _refuse(form: PageForm, error: Exception) -> None:
    """In the editor, so that what was typed is still there."""
    form.add_error(None, error.messages if isinstance(error, ValidationError) else str(error))


@wiki_view
def edit(request: HttpRequest, scope: Scope, page: Page) -> HttpResponse:
    about = _about(scope, page)
    if request.method != "POST":
        scope.require_write(page.workspace_id)
        initial = {name: getattr(page, name) for name in ("title", "content", "version")}
        initial |= {"aliases": ", ".join(page.aliases), "workspace": about["place"]}
        return _editor(request, scope, PageForm(initial=initial), **about)
    form = PageForm(request.POST)
    if not form.is_valid():
        return _editor(request, scope, form, 400, **about)
    try:
        return redirect(writing.edit_page(scope=scope, page=page, **form.edits(page.aliases)).url)
    except (ValidationError, PermissionDenied, Http404) as error:
        if "version" not in getattr(error, "error_dict", ()):
            _refuse(form, error)
            return _editor(request, scope, form, 403 if isinstance(error, PermissionDenied) else 400, **about)
    page = selectors.get_page(scope, page.public_id)
    began = page.revisions.filter(version=form.cleaned_data["version"]).first()
    typed = request.POST.dict() | {"version": page.version}
    if began and form.cleaned_data["title"] == began.title:  # or saving again would undo their rename
        typed["title"] = page.title
    theirs = history.diff(began.content if began else "", page.content)
    return _editor(request, scope, PageForm(typed), 409, **_about(scope, page), is_conflict=True, lines=theirs)


@require_POST
@wiki_view
def preview(request: HttpRequest, scope: Scope) -> HttpResponse:
    title, content, page_id = (clean_text(request.POST.get(name, "")) for name in ("title", "content", "page"))
    grant = scope.find(request.POST.get("workspace") or DEFAULT_WORKSPACE)
    page = selectors.get_page(scope, page_id) if page_id else Page(workspace_id=grant.workspace_id if grant else 0)
    page.title = title
    return HttpResponse(rendering.render(scope, page, content[:LONGEST_CONTENT]))


@wiki_view
def titles(request: HttpRequest, scope: Scope) -> HttpResponse:
    found = selectors.completions(scope, _asked(request, "q"), _COMPLETIONS)
    return JsonResponse({"results": [{"title": page.title, "name": naming.link_name(page)} for page in found]})


@wiki_view
def versions(request: HttpRequest, scope: Scope, page: Page) -> HttpResponse:
    wanted = _asked(request, "version")
    shown = history.get_version(page, int(wanted) if wanted.isdecimal() else page.version)
    listing = Paginator(history.versions(page), _A_PAGE).get_page(request.GET.get("page"))
    values = {"listing": listing, "shown": shown, "lines": history.changes_in(page, shown)}
    return render(request, "wiki/history.html", _about(scope, page) | values)


@wiki_view
def graph(request: HttpRequest, scope: Scope, page: Page | None = None) -> HttpResponse:
    return render(request, "wiki/graph.html", _about(scope, page) if page else {"place": _asked(request, "workspace")})
