"""How far a failure reaches: one record, one file of several, or, for a plain Unreadable, the whole import."""

from transfer.readers.shapes import Unreadable


class BadFile(Unreadable):
    """`reason` is a sentence or two, with the fix."""

    def __init__(self, where: str, reason: str) -> None:
        super().__init__(where, reason)
        self.where, self.reason = where, reason

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}"


class OtherFile(BadFile):
    """Not a format that is imported. Among other files, that is no problem."""


class BadRecord(Exception):
    """Costs one conversation or row."""
