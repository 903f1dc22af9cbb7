"""What the converter reports."""

from dataclasses import dataclass, field
from typing import Literal

Cause = Literal["encrypted", "damaged", "large", "unknown"]


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[list[str]]


@dataclass(frozen=True)
class Converted:
    format: str
    text: str = ""  # with headings, lists and tables as in Markdown, but nothing escaped
    title: str = ""
    date: str = ""
    sheets: list[Sheet] = field(default_factory=list)  # a spreadsheet has these in place of a text
    earlier: str = ""  # a PDF's text, as version 0.1 read it
    warning: str = ""


class Refused(Exception):
    def __init__(self, cause: Cause) -> None:
        super().__init__(cause)
        self.cause = cause
