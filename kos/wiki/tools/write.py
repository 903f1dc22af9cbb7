"""The tool `kb_write`."""

from dataclasses import dataclass

from django.db import transaction

from accounts.access import Grant, Scope, scope_of
from kos.effects import journal
from kos.effects.models import Kind
from kos.markup import as_text
from kos.tools.types import Arguments, Caller, Change, Confirmation, Result, ToolError, ToolSpec, WriteTarget
from kos.wiki import provenance, selectors, services, undo
from kos.wiki.models import Page
from kos.wiki.tools import TITLE, schema, text_parameter
from kos.wiki.tools.read import MAX_READ_LENGTH, as_hits, link
from memories.api.fields import MAX_CONTENT_CHARS
from memories.models import Memory
from memories.wiki_hooks import Origin

_MAX_SHOWN_LENGTH = 4000  # characters of a text that the user is asked about


@dataclass(frozen=True)
class _WriteRequest:
    scope: Scope
    mode: str
    page: Page | None  # None if it does not exist yet
    workspace: str
    grant: Grant | None  # None: the workspace is new too
    sources: list[Memory]


def _resolve(caller: Caller, arguments: Arguments) -> _WriteRequest:
    scope, mode = scope_of(caller.scope.user), arguments.get("mode", "create")
    workspace, title = arguments.get("workspace") or caller.workspace or scope.default_name, arguments["title"]
    there = scope.within(workspace)
    if mode == "create":
        page = next((each for pk in there.workspace_ids for each in services.pages_titled(pk, title)), None)
    else:
        page = selectors.find_page(there, title)
        page = page or (None if arguments.get("workspace") else selectors.find_page(caller.scope, title))
    if page and page.workspace_id not in scope.names:
        raise ToolError("That page is no longer shared with you.")
    workspace = scope.names[page.workspace_id] if page else workspace
    if grant := scope.find(workspace):
        scope.require_write(grant.workspace_id)
    sources = (
        provenance.revealed_memories(scope, f"{title}\n{arguments['content']}", caller.in_view)
        if caller.by_model
        else []
    )
    return _WriteRequest(
        scope, mode, page, workspace, grant, [each for each in sources if not page or each.pk != page.pk]
    )


def _written_before(caller: Caller, arguments: Arguments, request: _WriteRequest) -> Page | None:
    """The page on which an earlier version of the message made this write, if that could not be undone."""
    if request.page:
        kept = journal.kept_effect(caller, undo.KINDS, arguments["content"], target=request.page.pk)
    else:  # it may have been renamed or moved since
        kept = journal.kept_effect(caller, [Kind.PAGE_CREATED], f"{arguments['title']} {arguments['content']}")
    return selectors.visible_pages(caller.scope).filter(pk=kept.target).first() if kept else None


def _shown(content: str) -> str:
    rest = len(content) - _MAX_SHOWN_LENGTH
    return f"“{as_text(content[:_MAX_SHOWN_LENGTH])}”" + f" and {rest:,} more characters" * (rest > 0)


def _confirmation(caller: Caller, arguments: Arguments) -> Confirmation | None:
    request = _resolve(caller, arguments)
    if not (page := request.page) or request.mode == "append" or _written_before(caller, arguments, request):
        return None
    pinned = {"workspace": request.workspace, "title": f"/{page.path}", "mode": "replace", "version": page.version}
    text = f"replace the text of the page “{as_text(page.title)}” with {_shown(arguments['content'])}"
    if (size := len(page.content)) > MAX_READ_LENGTH:  # a model that rewrites it may have seen only its start
        text += (
            f", dropping all of its {size:,} characters, of which one reading shows only the first {MAX_READ_LENGTH:,}"
        )
    return Confirmation(f"{text} (its history keeps the old text)", {**arguments, **pinned}, as_hits([page]))


def _writes_to(caller: Caller, arguments: Arguments) -> WriteTarget | None:
    request = _resolve(caller, arguments)
    if _written_before(caller, arguments, request):
        return None
    pinned, content = {**arguments, "workspace": request.workspace}, _shown(arguments["content"])
    if page := request.page:
        text = f"add {content} to the page “{as_text(page.title)}”"
        return WriteTarget(request.workspace, Confirmation(text, pinned, as_hits([page])))
    text = f"create the page “{as_text(arguments['title'], 200)}”" + f" with {content}" * bool(arguments["content"])
    return WriteTarget(request.workspace, Confirmation(text, pinned))


@transaction.atomic
def kb_write(caller: Caller, arguments: Arguments) -> Result:
    request, content = _resolve(caller, arguments), arguments["content"]
    scope, page, origin = request.scope, request.page, Origin.MODEL if caller.by_model else Origin.PERSON
    if written := _written_before(caller, arguments, request):
        data = {"id": written.public_id, "title": written.title, "url": written.url, "version": written.version}
        return Result(journal.not_repeated_text(f"wrote that to the page {link(written)}"), data, as_hits([written]))
    version = services.lock_page(scope, page).version if page else 0
    before = selectors.neighbours_of(scope, [page])[page.pk].links if page else []
    if page is None and "version" in arguments and arguments["title"].startswith("/"):
        raise ToolError("That page has been renamed or forgotten meanwhile, so nothing was replaced.")
    if page is None or request.mode == "create":  # create_page refuses a title taken meanwhile
        if caller.by_model:
            read = [hit.memory for hit in caller.in_view]
            unseen = provenance.hidden_from_readers(request.grant.workspace_id, read) if request.grant else set()
            in_view = [hit for hit in caller.in_view if hit.memory.pk not in unseen]
            content = provenance.with_sources_line(scope, content, in_view, request.sources)
        kind, action, said = Kind.PAGE_CREATED, "created", "Created the page"
        page = services.create_page(
            user=scope.user, title=arguments["title"], content=content, workspace=request.workspace, origin=origin
        )
    elif request.mode == "append":
        kind, action, said = Kind.PAGE_APPENDED, "updated", "Added to the page"
        page = services.append_to_page(scope=scope, page=page, content=content, origin=origin)
    else:
        kind, action, said = Kind.PAGE_REPLACED, "replaced", "Replaced the text of the page"
        page = services.edit_page(
            scope=scope, page=page, content=content, version=arguments.get("version"), origin=origin
        )
    if page.version != version:
        undo.record(caller, kind, page, f"{arguments['title']} " * (request.page is None) + arguments["content"])
    if request.sources and provenance.is_model_written(page):
        page.memory.sources.add(*request.sources)
    linked = [each for each in selectors.neighbours_of(scope, [page])[page.pk].links if each not in before]
    changes = [
        Change("page", action, page.title, page.public_id, page.url),
        *(Change("link", "added", f"{page.title} → {each.title}", each.public_id, each.url) for each in linked),
    ]
    text = f"{said} {link(page)}." + (f" It now links to {', '.join(map(link, linked))}." if linked else "")
    data = {"id": page.public_id, "title": page.title, "url": page.url, "version": page.version}
    return Result(text, data, as_hits([page, *linked]), changes)


WRITE = ToolSpec(
    name="kb_write",
    description="Write a wiki page in Markdown: create one, append to one, or replace its text. Use it to save a "
    "draft, story or document. Link to other pages as [[Title]].",
    parameters=schema(
        TITLE
        | {"content": text_parameter("The whole text to write, in Markdown", MAX_CONTENT_CHARS, may_be_empty=True)},
        mode={"type": "string", "enum": ["create", "append", "replace"], "description": "Default: create"},
        workspace=text_parameter("Only if the user names one", 251, may_be_empty=True),
        version={"type": "integer", "description": "Leave out"},
    ),
    service="wiki",
    run=kb_write,
    confirmation=_confirmation,
    writes_to=_writes_to,
    examples=(
        "Create a page called Garden layout",
        "Save this as a wiki page",
        "Add a line about the new VPN to the Onboarding page",
        "Write that up in the knowledge base",
        "Draft an announcement and keep it in my wiki",
        "Append these decisions to the Architecture page",
        "Replace the text of the Menu page with this",
        "Start a new article on medieval trade routes",
        "Document this fix so that the team can find it",
        "Turn our discussion into a page",
        "Update the Contacts page with the plumber's number",
        "Draft a short story from these notes and save it",
    ),
)
