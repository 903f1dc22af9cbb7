"""Creates and edits pages by writing their memories. `kos.wiki.sync` then updates the wiki's tables."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from accounts import move_checks
from accounts.access import Scope, scope_of, writable_workspace
from accounts.models import User
from core.cleaning import clean_text
from kos.wiki import attributes, privacy
from kos.wiki.models import MAX_TITLE_LENGTH, Page
from kos.wiki.naming import key
from kos.wiki.selectors import get_page
from memories.api.fields import MAX_CONTENT_CHARS
from memories.deletion.forgetting import forget_memories
from memories.indexing import entries
from memories.models import Memory, MemoryType
from memories.services import Draft, add_memories, update_memory
from memories.wiki_hooks import Origin


class Conflict(ValidationError):
    """The title is taken, or the page was changed by someone else."""


def _clean_title(title: str) -> str:
    title = " ".join(clean_text(title).split())
    if not 0 < len(title) <= MAX_TITLE_LENGTH:
        raise ValidationError({"title": f"A title must have 1 to {MAX_TITLE_LENGTH} characters."})
    return title


def _clean_content(content: str) -> str:
    if len(content) > MAX_CONTENT_CHARS:
        raise ValidationError({"content": f"A page holds at most {MAX_CONTENT_CHARS:,} characters."})
    return clean_text(content)


def pages_titled(workspace_id: int, title: str) -> list[Page]:
    named = Page.objects.filter(workspace=workspace_id, names__contains=[key(title)])
    return [page for page in named if key(page.title) == key(title)]


def _require_unique_title(workspace_id: int, title: str, page: Page | None = None) -> None:
    if any(other != page for other in pages_titled(workspace_id, title)):
        problem = ValidationError("This workspace already has a page with that title.", "title_taken")
        raise Conflict({"title": problem})


@transaction.atomic
def create_page(
    *,
    user: User,
    title: str,
    content: str = "",
    workspace: str | None = None,
    aliases: Sequence[str] = (),
    tags: Sequence[str] = (),
    origin: Origin = Origin.PERSON,
    sources: Sequence[Memory] = (),
) -> Page:
    title, grant = _clean_title(title), writable_workspace(user, workspace)
    entries.lock_workspaces([grant.workspace_id])
    _require_unique_title(grant.workspace_id, title)
    metadata = {"title": title, "aliases": list(aliases), "tags": list(tags)}
    draft = Draft(_clean_content(content), MemoryType.PAGE, grant.name, metadata=metadata, sources=tuple(sources))
    (memory,) = add_memories(user=user, drafts=[draft], origin=origin)
    return get_page(scope_of(user), memory.public_id)


def lock_page(scope: Scope, page: Page, *also: int) -> Page:
    """Checks write access, locks the workspaces until the transaction ends, and reloads the page."""
    scope.require_write(page.workspace_id)
    entries.lock_workspaces([page.workspace_id, *also])
    return get_page(scope, page.public_id)


@transaction.atomic
def edit_page(
    *,
    scope: Scope,
    page: Page,
    version: int | None = None,
    title: str | None = None,
    content: str | None = None,
    workspace: str | None = None,
    aliases: Sequence[str] | None = None,
    tags: Sequence[str] | None = None,
    confirm: bool = False,
    share_history: bool = False,
    origin: Origin = Origin.PERSON,
) -> Page:
    """Changes the given fields. With the `version` that the edit began from, it refuses to overwrite a later one.

    A move that changes who can read the page needs `confirm`. New readers get its history only with `share_history`.
    """
    named = scope.find(workspace) if workspace else None
    page = lock_page(scope, page, *([named.workspace_id] if named else []))
    destination = move_checks.destination(
        scope, page.workspace_id, workspace, what="the page", confirm=confirm
    ).workspace_id
    title = page.title if title is None else _clean_title(title)
    text = page.content if content is None else _clean_content(content)
    if title != page.title or destination != page.workspace_id:
        _require_unique_title(destination, title, page)
    if title != page.title:
        text = attributes.replace_title(text, page.title, title)
    listed = {name: list(value) for name, value in (("aliases", aliases), ("tags", tags)) if value is not None}
    changes: dict = {"content": text, "timestamp": timezone.now()} if text != page.content else {}
    if title != page.title or any(value != getattr(page, name) for name, value in listed.items()):
        changes["metadata"] = page.memory.metadata | listed | {"title": title}
    if workspace and destination != page.workspace_id:
        changes["workspace"] = workspace
    if changes and version not in (None, page.version):  # a repeated save changes nothing, so it is no conflict
        message = f"The page has been changed since version {version}, and is now at version {page.version}."
        raise Conflict({"version": ValidationError(message, "version_conflict")})
    if changes:
        update_memory(scope=scope, memory=page.memory, changes=changes, origin=origin, forgets=False)
    if share_history:
        privacy.share_page_history(scope=scope, page=page)
    return Page.objects.select_related("memory", "editor").get(pk=page.pk)


@transaction.atomic
def append_to_page(*, scope: Scope, page: Page, content: str, origin: Origin = Origin.PERSON) -> Page:
    page = lock_page(scope, page)
    return edit_page(
        scope=scope, page=page, content=f"{page.content.rstrip()}\n\n{content}".lstrip("\n"), origin=origin
    )


def delete_page(*, scope: Scope, page: Page) -> None:
    forget_memories(scope=scope, memories=[page.memory])
