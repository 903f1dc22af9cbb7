"""Stores imported conversations, many at a time or a long one in parts."""

from collections.abc import Sequence
from dataclasses import replace

from accounts.access import scope_of
from memories.conversations import Comparison, Transcript, append, compare, identity_of
from memories.models import Conversation
from transfer.importer.progress import Tally
from transfer.models import Import
from transfer.readers import Chat


def _transcript(chat: Chat) -> Transcript:
    return Transcript(chat.messages, chat.external_id, chat.title or None)  # a missing title does not rename


def _in_rounds(chats: Sequence[Chat]) -> list[list[Transcript]]:
    """Transcripts that may be one conversation go in separate rounds, so that each is compared with the earlier."""
    rounds: list[list[Transcript]] = []
    seen: dict[str, int] = {}
    for transcript in map(_transcript, chats):
        identity = identity_of(transcript)
        seen[identity] = seen.get(identity, -1) + 1
        if seen[identity] == len(rounds):
            rounds.append([])
        rounds[seen[identity]].append(transcript)
    return rounds


def _compare(job: Import, transcripts: Sequence[Transcript], workspace: str | None, taken: set[int]) -> Comparison:
    return compare(
        user=job.user,
        transcripts=transcripts,
        workspace=workspace,
        is_import=True,
        with_forgotten=job.with_forgotten,
        taken=taken,
    )


def _write(comparison: Comparison, tally: Tally) -> list[Conversation] | None:
    """None if the comparison is stale. A fully forgotten conversation is not created."""
    changing = [
        each
        for each in comparison.additions
        if each.unseen or (each.found and each.title not in (None, each.found.title))
    ]
    written = append(comparison=replace(comparison, additions=changing), encoder=None) if changing else []
    if written is None:
        return None
    for addition in comparison.additions:
        tally.counts.update(already_stored=addition.known, forgotten=addition.forgotten)
    for addition, (_, added) in zip(changing, written, strict=True):
        tally.counts["conversations"] += addition.found is None
        tally.written += added
        for draft, each in zip(addition.unseen, added, strict=True):
            if draft.anchor is not False and draft.role == "user":
                tally.statements.add(each.memory.pk)
    return [conversation for conversation, _ in written]


def add_chats(job: Import, chats: Sequence[Chat], workspace: str | None, tally: Tally, taken: set[int]) -> None:
    """`taken` collects the conversations matched in this import, so that no other record matches them again."""
    for transcripts in _in_rounds(chats):
        while (written := _write(comparison := _compare(job, transcripts, workspace, taken), tally)) is None:
            pass
        taken.update(each.pk for each in written)
        taken.update(each.found.pk for each in comparison.additions if each.found)


class LongChat:
    """Compared once, then written a part at a time."""

    def __init__(self, job: Import, chat: Chat, workspace: str | None, part: int, taken: set[int]) -> None:
        self._job, self._chat, self._workspace, self._part, self._taken = job, chat, workspace, part, taken
        self._rest = self._compare()
        (self._whole,) = self._rest.additions

    def _compare(self) -> Comparison:
        return _compare(self._job, [_transcript(self._chat)], self._workspace, self._taken)

    @property
    def share_done(self) -> float:
        return 1 - len(self._rest.additions[0].unseen) / len(self._chat.messages)

    def add_part(self, tally: Tally) -> bool:
        """Returns whether that was the last part."""
        (rest,), size = self._rest.additions, self._part
        part = replace(rest, unseen=rest.unseen[:size], marks=rest.marks[:size], known=0, forgotten=0)
        written = _write(replace(self._rest, additions=[part]), tally)
        if written is None:
            self._rest = self._compare()
        elif len(rest.unseen) <= size:
            tally.counts.update(already_stored=self._whole.known, forgotten=rest.forgotten)
            self._taken.update(each.pk for each in (*written, rest.found) if each)
            return True
        else:
            (found,) = written
            rest = replace(rest, found=found, unseen=rest.unseen[size:], marks=rest.marks[size:])
            scope = scope_of(self._job.user).own_unless_named(self._workspace)  # the workspace may be new
            seen = self._rest.seen | {found.pk: found.next_position}
            self._rest = replace(self._rest, scope=scope, additions=[rest], seen=seen)
        return False
