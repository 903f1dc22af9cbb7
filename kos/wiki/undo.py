"""Records a chat turn's writes to pages, and undoes them. The texts come from the page's history."""

from django.db.models import Q
from rapidfuzz.distance import Indel

from accounts.access import Scope
from kos.effects import journal
from kos.effects.models import Effect, Kind, State
from kos.tools.types import Caller
from kos.wiki import selectors, services
from kos.wiki.models import Page
from memories.deletion import forgetting
from memories.models import MemoryType
from memories.wiki_hooks import Origin

KINDS = (Kind.PAGE_CREATED, Kind.PAGE_APPENDED, Kind.PAGE_REPLACED)
_MAX_DIFF_LINES = 20_000


def record(caller: Caller, kind: Kind, page: Page, text: str) -> None:
    """`page` is the page as it is after the write."""
    after = {"version": page.version, "memory": journal.memory_fingerprint(page.memory)}
    journal.record(caller, kind, page.pk, text, after=after)


def version_of(page_id: int) -> int:
    return Page.objects.filter(pk=page_id).values_list("version", flat=True).first() or 0


def _lock_target(scope: Scope, effect: Effect) -> Page | None:
    page = selectors.visible_pages(scope).filter(pk=effect.target).first()
    return services.lock_page(scope, page) if page and scope.can_write(page.workspace_id) else None


def _text_at(page: Page, version: int) -> str | None:
    """None if that version has been forgotten."""
    if version == page.version:
        return page.content
    return page.revisions.filter(version=version).values_list("content", flat=True).first()


def _texts(page: Page, effect: Effect) -> tuple[str | None, str | None]:
    return _text_at(page, effect.after["version"] - 1), _text_at(page, effect.after["version"])


def _without_addition(before: str, after: str, now: str) -> str | None:
    """Removes the appended lines. None if they have been edited or split up since."""
    if now == after:
        return before
    written, lines = after.rstrip().split("\n"), now.split("\n")
    start, end = len(before.strip("\n").rstrip().split("\n")) if before.strip() else 0, len(written)
    start = next((place for place in range(start, end) if written[place].strip()), end)
    if max(end, len(lines)) > _MAX_DIFF_LINES:
        return None
    for step in Indel.opcodes([line.rstrip() for line in written], [line.rstrip() for line in lines]):
        if step.tag == "equal" and step.src_start <= start < end <= step.src_end:
            first, last = (place + step.dest_start - step.src_start for place in (start, end))
            head, tail = lines[:first], lines[last:]
            if head and not head[-1].strip() and not (tail and tail[0].strip()):  # the blank line that came with it
                head.pop()
            return "\n".join([*head, *tail])
    return None


def undo_create(scope: Scope, effect: Effect) -> bool:
    if (page := _lock_target(scope, effect)) is None:
        return not version_of(effect.target)
    # Each later write that was undone added two versions. Any other version is an edit to keep.
    undone = Effect.objects.filter(kind__in=KINDS, target=page.pk, state=State.UNDONE).count()
    if page.version != 1 + 2 * undone or journal.memory_fingerprint(page.memory) != effect.after["memory"]:
        return False
    forgetting.discard([page.pk], spared=~Q(type=MemoryType.SUMMARY))
    return True


def undo_append(scope: Scope, effect: Effect) -> bool:
    if (page := _lock_target(scope, effect)) is None:
        return not version_of(effect.target)
    before, after = _texts(page, effect)
    if before is None or after is None or (text := _without_addition(before, after, page.content)) is None:
        return False
    services.edit_page(scope=scope, page=page, content=text, origin=Origin.MODEL)
    return True


def undo_replace(scope: Scope, effect: Effect) -> bool:
    if (page := _lock_target(scope, effect)) is None:
        return not version_of(effect.target)
    before, after = _texts(page, effect)
    is_private = page.revisions.filter(version=effect.after["version"] - 1, readers__isnull=False).exists()
    if before is None or after != page.content or is_private:  # the page's new readers must not get the old text
        return False
    services.edit_page(scope=scope, page=page, content=before, origin=Origin.MODEL)
    return True
