"""How far a failure reaches: one record, one file of several, or, for a plain Unreadable, the whole import."""

from transfer.readers.types import Unreadable


class BadFile(Unreadable):
    """`reason` is a sentence or two, with the fix."""

    def __init__(self, where: str, reason: str) -> None:
        super().__init__(where, reason)
        self.where, self.reason = where, reason

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}"


class OtherFile(BadFile):
    """Not a format that is imported. Among other files, that is no problem."""


class Unsupported(BadFile):
    """The export of a product that is known, and not read."""

    def __init__(self, where: str, name: str) -> None:
        fix = 'Convert it to CSV with the columns "date", "speaker" (for a chat) and "text".'
        super().__init__(where, f"It is {name}, which Recollect cannot read yet. {fix}")


class BadRecord(Exception):
    """Costs one conversation or row."""
