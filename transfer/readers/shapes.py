"""What every reader gives out."""

from dataclasses import dataclass

from memories.writing import Draft


@dataclass(frozen=True)
class Chat:
    external_id: str | None
    title: str
    messages: tuple[Draft, ...]
    workspace: str | None = None


@dataclass(frozen=True)
class Note:
    draft: Draft
    file_text: str | None = None  # of a Markdown file, front matter and all, in case it is a page
    vault_path: str | None = None  # if it is one


@dataclass(frozen=True)
class Skipped:
    """One conversation, row or file that is left out. Neither field quotes a message or a title."""

    where: str
    reason: str
    is_problem: bool = True  # False: left out on purpose


Item = Chat | Note | Skipped


class Unreadable(Exception):
    """Nothing can be imported. The message is one line that names the cause and the fix."""
