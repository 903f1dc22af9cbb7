"""Fits a file's chats to what is stored of them, where their ids alone would not find it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from django.db import transaction
from django.db.models import Count, QuerySet

from accounts.access import Scope, scope_of
from memories.documents import MESSENGER_KEY
from memories.indexing import entries, pending
from memories.models import Conversation, Memory, Pending
from memories.profile.clauses import CODING_KEY
from memories.services import Draft, update_memory
from memories.wiki_hooks import Origin
from transfer.importer import speakers
from transfer.importer.progress import Progress, Tally
from transfer.models import Import
from transfer.readers import Chat, Item, Source

_TELLING = 3  # messages in common; one or two may have been sent to several people
_BATCH = 25
_CORRECTED = "Messages from an earlier import were changed to fit who you are in this one."


def _scope(job: Import) -> Scope:
    return scope_of(job.user).own_unless_named(job.workspace or None)


def _stored(scope: Scope, chat: Chat) -> QuerySet[Memory]:
    conversations = Conversation.objects.filter(workspace__in=scope.workspace_ids, external_id=chat.external_id)
    return Memory.objects.filter(conversation__in=conversations).order_by("position")


def items(job: Import, source: Source, start: int = 0) -> Iterator[Item]:
    """The source's items, as they are to be stored."""
    for item in source.items(start):
        if isinstance(item, Chat) and CODING_KEY in item.messages[0].metadata:
            yield _as_hooks_stored_it(_scope(job), item)
        elif isinstance(item, Chat):
            yield speakers.with_answer(job, item if item.has_own_id else _continued(_scope(job), item))
        else:
            yield item


def _continued(scope: Scope, chat: Chat) -> Chat:
    """A later export may have another name, or begin later. It has the same messages for the time that both cover."""
    ids = [each.external_id for each in chat.messages]
    known = Memory.objects.filter(workspace__in=scope.workspace_ids, external_id__in=ids).exclude(conversation=None)
    shared = dict(known.values_list("conversation").annotate(Count("pk")).order_by())
    for found in sorted(Conversation.objects.filter(pk__in=shared), key=lambda each: (-shared[each.pk], each.pk)):
        times = (each.timestamp for each in chat.messages if each.timestamp)
        meanwhile = sum(found.created_at <= time <= found.updated_at for time in times)
        is_telling = shared[found.pk] >= _TELLING or found.title == chat.title
        if found.external_id and is_telling and 2 * shared[found.pk] >= meanwhile:
            return replace(chat, external_id=found.external_id)
    return chat


def _as_hooks_stored_it(scope: Scope, chat: Chat) -> Chat:
    """A hook gives a message its own time and id, and chooses the workspace. The log's copy takes those."""
    if not (stored := list(_stored(scope, chat).only("role", "content", "timestamp", "external_id", "workspace"))):
        return chat
    by_words = defaultdict(list)
    for memory in reversed(stored):
        by_words[memory.role, *memory.content.split()].append(memory)
    # The hook's prompt may differ from the log's, which expands what was pasted.
    prompts = {each.external_id: each for each in stored if each.role == "user" and each.external_id}
    messages = []
    for draft in chat.messages:
        same = by_words[draft.role, *draft.content.split()]
        if twin := same.pop() if same else prompts.get(draft.external_id or ""):
            draft = replace(draft, content=twin.content, timestamp=twin.timestamp, external_id=twin.external_id)
        messages.append(draft)
    return replace(chat, messages=tuple(messages), workspace=scope.names[stored[0].workspace_id])


def correct_speakers(source: Source, progress: Progress) -> None:
    """Another answer to who the user is applies to the messages that are stored too."""
    job, scope = progress.job, _scope(progress.job)
    for chat in (each for each in speakers.chats_of(source) if MESSENGER_KEY in each.messages[0].metadata):
        chat = speakers.with_answer(job, chat if chat.has_own_id else _continued(scope, chat))
        said = {(each.external_id, each.content): each for each in chat.messages}
        wrong = [
            (memory, said[key])
            for memory in _stored(scope, chat).filter(role="user").iterator()
            if (key := (memory.external_id, memory.content)) in said and bool(said[key].speaker) != bool(memory.speaker)
        ]
        for start in range(0, len(wrong), _BATCH):
            _set_speakers(scope, wrong[start : start + _BATCH], progress)


@transaction.atomic
def _set_speakers(scope: Scope, wrong: Sequence[tuple[Memory, Draft]], progress: Progress) -> None:
    job = progress.job
    changed = []
    for memory, draft in wrong:
        changes = {"speaker": draft.speaker, "metadata": draft.metadata | memory.metadata}
        changed.append(update_memory(scope=scope, memory=memory, changes=changes, origin=Origin.IMPORT, embed=False))
    ids = {each.pk for each in changed}
    Memory.objects.filter(pk__in=ids, pinned=False).update(anchor=False)
    Pending.objects.filter(memory__in=ids).delete()
    prepared = entries.prepare([each for each in changed if each.indexed], None)
    own = {each.pk for each in changed if each.owner_id == job.user_id and not each.unpinned}
    pending.add_vectors(prepared, source=job.pk, changes_among=ids, anchors_among=own)
    progress.save(passages=job.passages + sum(len(each.spans) for each in prepared))
    progress.record(Tally(warnings=[_CORRECTED]), 1, position=job.position)
    if job.is_upload:
        pending.request_worker()
