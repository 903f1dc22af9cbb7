"""The first pass: stores a source's items in batches, each in one transaction with its progress."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from django.db import DataError, transaction
from django.dispatch import Signal

from accounts.access import DEFAULT_WORKSPACE, scope_of
from memories.indexing import entries
from transfer.importer import matching
from transfer.importer.chats import LongChat, add_chats
from transfer.importer.notes import NoteStore
from transfer.importer.progress import Progress, Tally
from transfer.models import Import, Status
from transfer.readers import Chat, Item, Note, Skipped, Source

logger = logging.getLogger(__name__)

# A batch holds its workspace's lock for about a third of a second, while other writers wait.
BATCH = 500  # messages and notes
_BATCH_CHARACTERS = 400_000
_MAX_WORKSPACE_CHARS = 100

# Sent with the `source` and its `progress`. The wiki keeps a vault's files.
before_storing, after_storing = Signal(), Signal()

PageStore = Callable[[Import, Sequence[Note], str | None, Tally], list[Note]]
_page_stores: list[PageStore] = []


def register_page_store(store: PageStore) -> None:
    """`store` gets each batch's Markdown files, in the batch's transaction, and returns those to store as notes."""
    _page_stores.append(store)


def _size(item: Item) -> float:
    """As a share of a batch."""
    drafts = item.messages if isinstance(item, Chat) else [item.draft] if isinstance(item, Note) else []
    return max(max(len(drafts), 1) / BATCH, sum(len(draft.content) for draft in drafts) / _BATCH_CHARACTERS)


def _batches(items: Iterator[Item]) -> Iterator[list[Item]]:
    """An item larger than a batch gets a batch of its own."""
    batch: list[Item] = []
    filled = 0.0
    for item in items:
        size = _size(item)
        if batch and filled + size > 1:
            yield batch
            batch, filled = [], 0
        batch.append(item)
        filled += size
    if batch:
        yield batch


class _BatchWriter:
    def __init__(self, source: Source, progress: Progress) -> None:
        self.source, self.progress, self.job = source, progress, progress.job
        self.notes = NoteStore(self.job.user, with_forgotten=self.job.with_forgotten)
        self.conversations: set[int] = set()
        self.weight = sum(map(source.weight, range(self.job.position)))

    def fraction(self, more: float = 0) -> float:
        return (self.weight + more) / max(self.source.total_weight, 1)

    def workspace_of(self, item: Chat | Note) -> str | None:
        """A file may name a workspace, but never someone else's."""
        named = item.workspace if isinstance(item, Chat) else item.draft.workspace
        return self.job.workspace or (named or "").replace("/", "-")[:_MAX_WORKSPACE_CHARS].strip() or None

    def add(self, batch: Sequence[Item]) -> None:
        first, conversations = batch[0], set(self.conversations)
        try:
            if isinstance(first, Chat) and _size(first) > 2:
                self.add_in_parts(first)
            else:
                self.add_at_once(batch)
        except (DataError, UnicodeError) as error:
            self.notes = NoteStore(
                self.job.user, with_forgotten=self.job.with_forgotten
            )  # its cache has rolled-back rows
            self.conversations = conversations
            if len(batch) == 1:
                logger.warning("An item of %s could not be stored: %s", self.job, type(error).__name__)
                batch = [Skipped(f"Item {self.job.position + 1}", "it holds a value that cannot be stored")]
            for item in batch:
                self.add([item])

    def add_at_once(self, batch: Sequence[Item]) -> None:
        tally = Tally()
        by_workspace: dict[str | None, list[Chat | Note]] = defaultdict(list)
        for item in batch:
            if not isinstance(item, Skipped):
                by_workspace[self.workspace_of(item)].append(item)
            elif item.is_problem:
                tally.counts["unreadable"] += 1
                tally.warnings.append(f"{item.where}: {item.reason}")
            else:
                tally.counts["ignored"] += 1
        end = self.job.position + len(batch)
        weight = sum(map(self.source.weight, range(self.job.position, end)))
        with transaction.atomic():
            if len(by_workspace) > 1:  # lock all at once, since locking one by one could deadlock
                scope = scope_of(self.job.user)
                grants = (scope.find(name or DEFAULT_WORKSPACE) for name in by_workspace)
                entries.lock_workspaces(grant.workspace_id for grant in grants if grant)
            for workspace, items in by_workspace.items():
                chats = [item for item in items if isinstance(item, Chat)]
                add_chats(self.job, chats, workspace, tally, self.conversations)
                self.add_notes([item for item in items if isinstance(item, Note)], workspace, tally)
            self.progress.record(tally, self.fraction(weight), position=end)
        self.weight += weight
        self.progress.committed()

    def add_notes(self, notes: Sequence[Note], workspace: str | None, tally: Tally) -> None:
        files = [note for note in notes if note.file_text is not None]
        for store_pages in _page_stores if files else ():
            files = store_pages(self.job, files, workspace, tally)
        left = set(map(id, files))
        if drafts := [note.draft for note in notes if note.file_text is None or id(note) in left]:
            self.notes.add(drafts, workspace, tally)

    def add_in_parts(self, chat: Chat) -> None:
        at, weight = self.job.position, self.source.weight(self.job.position)
        part = max(int(len(chat.messages) / _size(chat)), 1)
        long = LongChat(self.job, chat, self.workspace_of(chat), part, self.conversations)
        while self.job.position == at:
            tally = Tally()
            with transaction.atomic():
                is_last = long.add_part(tally)
                self.progress.record(tally, self.fraction(weight * long.share_done), position=at + is_last)
            self.progress.committed()
        self.weight += weight


def store(source: Source, progress: Progress) -> None:
    """Resumes at the import's saved position."""
    writer = _BatchWriter(source, progress)
    progress.begin(Status.STORING, writer.fraction(), format=source.format)
    before_storing.send(None, source=source, progress=progress)
    for batch in _batches(matching.items(progress.job, source, progress.job.position)):
        writer.add(batch)
    after_storing.send(None, source=source, progress=progress)
    progress.record(Tally(warnings=list(source.warnings)), 1, position=progress.job.position)
