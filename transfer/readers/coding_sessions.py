"""Keeps of a coding agent's log what its hooks would have stored: each prompt and final reply, without credentials."""

from dataclasses import replace
from datetime import datetime

from memories import coding
from memories.services import Draft
from transfer.readers import drafts, omissions
from transfer.readers.context import ReadContext
from transfer.readers.transcripts import ASSISTANT, USER

SUBAGENT = "It is the work of a subagent, or a coding agent's own record of its sessions."
_ASIDE = "It is what a coding agent said while it worked, and not its final reply."


class Session:
    def __init__(self, own_id: str, folder: str, reading: ReadContext) -> None:
        self._id, self._folder, self._reading = drafts.as_id(own_id) or "", folder, reading
        self._said: list[Draft] = []
        self._fingerprints: set[str] = set()
        self._reply: tuple[str, datetime | None] | None = None  # final, unless the agent works on
        self._turn = ""

    def prompt(self, text: str, time: datetime | None, turn_id: str) -> None:
        """Without a text, it is a turn that the user did not begin."""
        self.end_turn()
        self._turn = turn_id
        self._add(USER, text, time, turn_id)

    def reply(self, text: str, time: datetime | None, *, continues: bool = False) -> None:
        if continues and self._reply:
            text = drafts.paragraphs(self._reply[0], text)
        else:
            self.work()
        self._reply = text, time

    def work(self) -> None:
        self._reading.omit(_ASIDE, bool(self._reply))
        self._reply = None

    def finish(self) -> None:
        self.end_turn()
        workspace = coding.workspace_for(self._folder) if self._folder else None
        self._reading.add(drafts.chat(self._id, "", self._said, None, workspace))

    def end_turn(self) -> None:
        if self._reply:
            self._add(ASSISTANT, *self._reply, self._turn and f"{self._turn}/reply")
        self._reply = None

    def _add(self, role: str, text: str, time: datetime | None, own_id: str) -> None:
        captured = coding.capture(text, self._id, self._fingerprints)
        self._fingerprints |= captured.fingerprints
        self._reading.omit(omissions.HIDDEN, not captured.text)
        draft = drafts.message(role, captured.text, time, own_id)
        self._said.append(replace(draft, metadata=captured.metadata(self._id), anchor=False))
