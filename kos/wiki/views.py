"""The wiki in the browser."""

from collections import Counter
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from accounts import move_checks
from accounts.access import DEFAULT_WORKSPACE, Scope
from accounts.decorators import scoped_page
from core.cleaning import clean_text
from kos.wiki import history, naming, renderer, selectors, services
from kos.wiki import suggestions as wiki_suggestions
from kos.wiki.files.selectors import list_files, visible_files
from kos.wiki.forms import PageForm
from kos.wiki.models import Page, Revision
from memories.api.fields import MAX_CONTENT_CHARS, MAX_TOPIC_CHARS

_PAGE_SIZE, _MAX_RESULTS, _MAX_TAGS, _MAX_COMPLETIONS = 50, 30, 30, 8


def _param(request: HttpRequest, name: str) -> str:
    return clean_text(request.GET.get(name, ""))[:MAX_TOPIC_CHARS].strip()


def _page_context(scope: Scope, page: Page) -> dict[str, Any]:
    return {"page": page, "place": scope.names[page.workspace_id], "can_write": scope.can_write(page.workspace_id)}


@scoped_page
def index(request: HttpRequest, scope: Scope) -> HttpResponse:
    q, tag, workspace = (_param(request, name) for name in ("q", "tag", "workspace"))
    within, excerpts = scope.within(workspace or None), {}
    pages: Any = selectors.list_pages(within, tag=tag)
    if q:
        found = selectors.search_pages(within, q, _MAX_RESULTS)
        excerpts = {page.pk: renderer.plain(hit.excerpt) for page, hit in found}
        exact, partly = pages.filter(names__contains=[naming.key(q)]), pages.filter(title__icontains=q)[:_MAX_RESULTS]
        tagged = [page for page, _ in found if not tag or tag.lower() in page.tags]
        pages = list(dict.fromkeys([*exact, *tagged, *partly]))
    listing = Paginator(pages, _PAGE_SIZE).get_page(request.GET.get("page"))
    tags = Counter(each for own in selectors.visible_pages(within).values_list("tags", flat=True) for each in own)
    used = selectors.visible_pages(scope).values_list("workspace", flat=True).distinct()
    values = {
        "rows": [(page, scope.names[page.workspace_id], excerpts.get(page.pk)) for page in listing],
        "tags": sorted(name for name, _ in tags.most_common(_MAX_TAGS)),
        "workspaces": sorted(scope.names[pk] for pk in used),
        "can_write": not workspace or all(grant.can_write for grant in within.grants),
        "has_files": visible_files(within).exists(),
        "can_export": selectors.visible_pages(scope.own_unless_named(workspace)).exists(),
    }
    return render(request, "wiki/index.html", {"listing": listing, "q": q, "tag": tag, "place": workspace} | values)


@scoped_page
def files(request: HttpRequest, scope: Scope) -> HttpResponse:
    q, workspace = _param(request, "q"), _param(request, "workspace")
    listing = Paginator(list_files(scope.within(workspace or None), q), _PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [(file, scope.names[file.workspace_id], scope.can_write(file.workspace_id)) for file in listing]
    return render(request, "wiki/files.html", {"listing": listing, "rows": rows, "q": q, "place": workspace})


@scoped_page
def read(request: HttpRequest, scope: Scope, id: str) -> HttpResponse:
    page = selectors.get_page(scope, id)
    near, html = selectors.neighbours_of(scope, [page])[page.pk], renderer.render(scope, page, page.content)
    values = {"html": html, "near": near, "file_version": history.file_in_conflict(scope, page)}
    return render(request, "wiki/read.html", _page_context(scope, page) | values)


@scoped_page
def suggestions(request: HttpRequest, scope: Scope, id: str) -> HttpResponse:
    """A fragment that the page loads separately, because it needs a search."""
    page = selectors.get_page(scope, id)
    found = [(each, scope.can_write(each.source.workspace_id)) for each in wiki_suggestions.suggestions(scope, page)]
    return render(request, "wiki/suggestions.html", {"suggestions": found})


def _editor(request: HttpRequest, form: PageForm, status: int = 200, **values: Any) -> HttpResponse:
    return render(request, "wiki/edit.html", {"form": form} | values, status=status)


def _add_error(form: PageForm, error: Exception) -> None:
    """Shows the error in the editor, so that the typed text is kept."""
    form.add_error(None, error.messages if isinstance(error, ValidationError) else str(error))


@scoped_page
def new(request: HttpRequest, scope: Scope) -> HttpResponse:
    choices = move_checks.workspace_choices(scope)
    if request.method != "POST":
        grant = scope.find(_param(request, "workspace"))
        initial = {"title": _param(request, "title"), "workspace": grant.name if grant else DEFAULT_WORKSPACE}
        return _editor(request, PageForm(initial=initial, workspaces=choices))
    form = PageForm(request.POST, workspaces=choices)
    if form.is_valid():
        fields = {name: form.cleaned_data[name] for name in ("title", "content", "aliases", "workspace")}
        try:
            return redirect(services.create_page(user=scope.user, **fields).url)
        except (ValidationError, PermissionDenied, Http404) as error:
            _add_error(form, error)
    return _editor(request, form, 400)


def _conflict(request: HttpRequest, scope: Scope, page: Page, form: PageForm) -> HttpResponse:
    page = selectors.get_page(scope, page.public_id)
    began = page.revisions.visible_to(scope.user).filter(version=form.cleaned_data["version"]).first()
    typed = {name: form.data.get(name) for name in form.fields} | {"version": page.version}
    if began and form.cleaned_data["title"] == began.title:  # otherwise saving again would undo the other rename
        typed["title"] = page.title
    theirs = history.diff(began.content if began else "", page.content)
    again = PageForm(typed, workspaces=form.workspaces)
    return _editor(request, again, 409, **_page_context(scope, page), is_conflict=True, lines=theirs)


def _save(request: HttpRequest, scope: Scope, page: Page) -> HttpResponse:
    context, posted = _page_context(scope, page), request.POST.dict()
    workspace, confirm = move_checks.move_in_form(posted)
    typed = posted | {"workspace": workspace or context["place"]}
    form = PageForm(typed, workspaces=move_checks.workspace_choices(scope, page.workspace_id))
    if not form.is_valid():
        return _editor(request, form, 400 if context["can_write"] else 403, **context)
    edits: dict[str, Any] = form.edits(page.aliases) | {"workspace": workspace, "confirm": confirm}
    edits["share_history"] &= confirm
    try:
        return redirect(services.edit_page(scope=scope, page=page, **edits).url)
    except move_checks.ReadersChange as move:
        return _editor(request, form, 409, **context, move=move, destination=workspace)
    except (ValidationError, PermissionDenied, Http404) as error:
        if "version" in getattr(error, "error_dict", ()):
            return _conflict(request, scope, page, form)
        _add_error(form, error)
        return _editor(request, form, 403 if isinstance(error, PermissionDenied) else 400, **context)


@scoped_page
def edit(request: HttpRequest, scope: Scope, id: str) -> HttpResponse:
    if request.method == "POST":
        try:
            return _save(request, scope, selectors.get_page(scope, id))
        except Http404:
            return _offer_new_page(request, scope)
    page = selectors.get_page(scope, id)
    scope.require_write(page.workspace_id)
    context = _page_context(scope, page)
    initial = {name: getattr(page, name) for name in ("title", "content", "version")}
    initial |= {"aliases": ", ".join(page.aliases), "workspace": context["place"]}
    choices = move_checks.workspace_choices(scope, page.workspace_id)
    return _editor(request, PageForm(initial=initial, workspaces=choices), **context)


def _offer_new_page(request: HttpRequest, scope: Scope) -> HttpResponse:
    choices = move_checks.workspace_choices(scope)
    form = PageForm(request.POST.dict() | {"workspace": choices[0][0]}, workspaces=choices)
    form.add_error(None, "That page is gone, or is no longer shared with you. You can save your text as a new page.")
    return _editor(request, form, 404)


@require_POST
@scoped_page
def preview(request: HttpRequest, scope: Scope) -> HttpResponse:
    title, content, page_id = (clean_text(request.POST.get(name, "")) for name in ("title", "content", "page"))
    grant = scope.find(request.POST.get("workspace") or DEFAULT_WORKSPACE)
    page = selectors.get_page(scope, page_id) if page_id else Page(workspace_id=grant.workspace_id if grant else 0)
    page.title = title
    return HttpResponse(renderer.render(scope, page, content[:MAX_CONTENT_CHARS]))


@scoped_page
def titles(request: HttpRequest, scope: Scope) -> HttpResponse:
    found = selectors.completions(scope, _param(request, "q"), _MAX_COMPLETIONS)
    return JsonResponse({"results": [{"title": page.title, "name": naming.link_name(page)} for page in found]})


@scoped_page
def versions(request: HttpRequest, scope: Scope, id: str) -> HttpResponse:
    page = selectors.get_page(scope, id)
    wanted = _param(request, "version")
    shown = history.get_version(scope, page, int(wanted) if wanted.isdecimal() else page.version)
    known = history.versions(scope, page)
    listing = Paginator(known, _PAGE_SIZE).get_page(request.GET.get("page"))
    values: dict[str, Any] = {"listing": listing, "shown": shown, "lines": history.changes_in(scope, page, shown)}
    if any(grant.is_shared for grant in scope.grants if grant.workspace_id == page.workspace_id):
        members = move_checks.readers_of([page.workspace_id])[page.workspace_id]
        restricted = (each for each in known if isinstance(each, Revision) and each.readers is not None)
        values["private"] = {each.version for each in restricted if not members <= set(each.readers or ())}
    return render(request, "wiki/history.html", _page_context(scope, page) | values)


@scoped_page
def graph(request: HttpRequest, scope: Scope, id: str = "") -> HttpResponse:
    context = _page_context(scope, selectors.get_page(scope, id)) if id else {"place": _param(request, "workspace")}
    return render(request, "wiki/graph.html", context)
