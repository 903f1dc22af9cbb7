"""kb_write."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.http import Http404

from accounts.access import Grant, Scope, scope_of
from kos.effects import journal
from kos.effects.models import Kind
from kos.markup import as_text
from kos.tools.types import Arguments, Caller, Change, Concern, Result, ToolError, Write
from kos.wiki import provenance, selectors, services, undo
from kos.wiki.models import Page
from kos.wiki.tools.read import LONGEST_READ, as_hits, link
from memories.models import Memory
from memories.pages import Origin

_LONGEST_SHOWN = 4000  # characters of a text that the user is asked about


@dataclass(frozen=True)
class _Order:
    scope: Scope
    mode: str
    page: Page | None  # None: there is none yet, in any mode
    workspace: str
    grant: Grant | None  # None: the workspace is new too
    sources: list[Memory]


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise ToolError(" ".join(error.messages)) from None
    except (PermissionDenied, Http404) as error:
        raise ToolError(str(error)) from None


def _read(caller: Caller, arguments: Arguments) -> _Order:
    if not caller.may_write:
        raise ToolError("Nothing is saved in a private chat.")
    scope, mode = scope_of(caller.scope.user), arguments.get("mode", "create")
    workspace, title = arguments.get("workspace") or caller.workspace or scope.default_name, arguments["title"]
    there = scope.within(workspace)
    if mode == "create":
        page = next((each for pk in there.workspace_ids for each in services.titled(pk, title)), None)
    else:
        page = selectors.find_page(there, title)
        page = page or (None if arguments.get("workspace") else selectors.find_page(caller.scope, title))
    if page and page.workspace_id not in scope.names:
        raise ToolError("That page is no longer shared with you.")
    workspace = scope.names[page.workspace_id] if page else workspace
    if grant := scope.find(workspace):
        scope.require_write(grant.workspace_id)
    sources = provenance.repeated(scope, f"{title}\n{arguments['content']}", caller.in_view) if caller.by_model else []
    return _Order(scope, mode, page, workspace, grant, [each for each in sources if not page or each.pk != page.pk])


def _written_before(caller: Caller, arguments: Arguments, order: _Order) -> Page | None:
    """The page on which an earlier version of the message made this write, if that could not be undone."""
    if order.page:
        kept = journal.already_kept(caller, undo.KINDS, arguments["content"], target=order.page.pk)
    else:  # it may have been renamed or moved since
        kept = journal.already_kept(caller, [Kind.PAGE_CREATED], f"{arguments['title']} {arguments['content']}")
    return selectors.visible_pages(caller.scope).filter(pk=kept.target).first() if kept else None


def _shown(content: str) -> str:
    rest = len(content) - _LONGEST_SHOWN
    return f"“{as_text(content[:_LONGEST_SHOWN])}”" + f" and {rest:,} more characters" * (rest > 0)


@_refusals()
def concern(caller: Caller, arguments: Arguments) -> Concern | None:
    order = _read(caller, arguments)
    if not (page := order.page) or order.mode == "append" or _written_before(caller, arguments, order):
        return None
    pinned = {"workspace": order.workspace, "title": f"/{page.path}", "mode": "replace", "version": page.version}
    text = f"replace the text of the page “{as_text(page.title)}” with {_shown(arguments['content'])}"
    if (size := len(page.content)) > LONGEST_READ:  # a model that rewrites it may have seen only its start
        text += f", dropping all of its {size:,} characters, of which one reading shows only the first {LONGEST_READ:,}"
    return Concern(f"{text} (its history keeps the old text)", {**arguments, **pinned}, as_hits([page]))


@_refusals()
def writes_to(caller: Caller, arguments: Arguments) -> Write | None:
    order = _read(caller, arguments)
    if _written_before(caller, arguments, order):
        return None
    pinned, content = {**arguments, "workspace": order.workspace}, _shown(arguments["content"])
    if page := order.page:
        return Write(order.workspace, f"add {content} to the page “{as_text(page.title)}”", pinned, as_hits([page]))
    text = f"create the page “{as_text(arguments['title'], 200)}”" + f" with {content}" * bool(arguments["content"])
    return Write(order.workspace, text, pinned)


@_refusals()
@transaction.atomic
def kb_write(caller: Caller, arguments: Arguments) -> Result:
    order, content = _read(caller, arguments), arguments["content"]
    scope, page, origin = order.scope, order.page, Origin.MODEL if caller.by_model else Origin.PERSON
    if written := _written_before(caller, arguments, order):
        data = {"id": written.public_id, "title": written.title, "url": written.url, "version": written.version}
        return Result(journal.not_repeated(f"wrote that to the page {link(written)}"), data, as_hits([written]))
    version = services.take_turn(scope, page).version if page else 0
    before = selectors.neighbours_of(scope, [page])[page.pk].links if page else []
    if page is None and "version" in arguments and arguments["title"].startswith("/"):
        raise ToolError("That page has been renamed or forgotten meanwhile, so nothing was replaced.")
    if page is None or order.mode == "create":  # which refuses, if the page has come since it was looked for
        if caller.by_model:
            read = [hit.memory for hit in caller.in_view]
            unseen = provenance.kept_from_readers(order.grant.workspace_id, read) if order.grant else set()
            in_view = [hit for hit in caller.in_view if hit.memory.pk not in unseen]
            content = provenance.with_sources_line(scope, content, in_view, order.sources)
        kind, action, said = Kind.PAGE_CREATED, "created", "Created the page"
        page = services.create_page(
            user=scope.user, title=arguments["title"], content=content, workspace=order.workspace, origin=origin
        )
    elif order.mode == "append":
        kind, action, said = Kind.PAGE_APPENDED, "updated", "Added to the page"
        page = services.append_to_page(scope=scope, page=page, content=content, origin=origin)
    else:
        kind, action, said = Kind.PAGE_REPLACED, "replaced", "Replaced the text of the page"
        page = services.edit_page(
            scope=scope, page=page, content=content, version=arguments.get("version"), origin=origin
        )
    if page.version != version:
        undo.record(caller, kind, page, f"{arguments['title']} " * (order.page is None) + arguments["content"])
    if order.sources and provenance.is_only_a_models(page):
        page.memory.sources.add(*order.sources)
    linked = [each for each in selectors.neighbours_of(scope, [page])[page.pk].links if each not in before]
    changes = [
        Change("page", action, page.title, page.public_id, page.url),
        *(Change("link", "added", f"{page.title} → {each.title}", each.public_id, each.url) for each in linked),
    ]
    text = f"{said} {link(page)}." + (f" It now links to {', '.join(map(link, linked))}." if linked else "")
    data = {"id": page.public_id, "title": page.title, "url": page.url, "version": page.version}
    return Result(text, data, as_hits([page, *linked]), changes)
