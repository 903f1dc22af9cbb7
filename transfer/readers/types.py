"""What readers return and raise."""

from collections.abc import Sequence
from dataclasses import dataclass

from memories.services import Draft


@dataclass(frozen=True)
class Revised(Draft):
    """A record of which earlier releases stored less text. `earlier` identifies what they stored or forgot."""

    earlier: str = ""


@dataclass(frozen=True)
class Chat:
    external_id: str | None
    title: str
    messages: tuple[Draft, ...]
    workspace: str | None = None
    asks_who: bool = False  # the file does not say which speaker is the user
    has_own_id: bool = True  # if not, a later export of it may get another


@dataclass(frozen=True)
class Note:
    draft: Draft
    file_text: str | None = None  # of a Markdown file, front matter and all, in case it is a page
    vault_path: str | None = None  # if it is a page of a vault


@dataclass(frozen=True)
class Skipped:
    """One conversation, row or file that is left out. Neither field quotes a message or a title."""

    where: str
    reason: str
    is_problem: bool = True  # False: left out on purpose


Item = Chat | Note | Skipped


class Unreadable(Exception):
    """Nothing can be imported. The message is one line that names the cause and the fix."""


class NeedsAnswer(Unreadable):
    """Nothing is imported until the user answers. `field` is the import's option that does so."""

    def __init__(self, field: str, question: str, choices: Sequence[str] = ()) -> None:
        super().__init__(question)
        self.field, self.choices = field, list(choices)


class BadFile(Unreadable):
    """Skips one file. `reason` is a sentence or two, with the fix."""

    def __init__(self, where: str, reason: str) -> None:
        super().__init__(where, reason)
        self.where, self.reason = where, reason

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}"


class OtherFile(BadFile):
    """Not an importable format. In a zip or folder, that is not reported as a problem."""


class Unsupported(BadFile):
    """The export of a known product that has no reader."""

    def __init__(self, where: str, name: str) -> None:
        fix = 'Convert it to CSV with the columns "date", "speaker" (for a chat) and "text".'
        super().__init__(where, f"It is {name}, which Recollect cannot read yet. {fix}")


class BadRecord(Exception):
    """Skips one conversation or row."""
