"""JSON values that carry their location, so that a validation error can name the record."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NoReturn

from django.core.exceptions import ValidationError

from core.cleaning import clean_text
from nlp.dates import EARLIEST, LATEST

_KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "null"}
_NAME_LENGTH = 255


@dataclass(frozen=True)
class Node:
    value: Any
    where: str
    name: str = "it"

    def fail(self, cause: str) -> NoReturn:
        raise ValidationError(clean_text(f"Cannot read {self.where}: {cause}."))

    def _of(self, *types: type) -> Any:
        if type(self.value) not in types:
            found = _KINDS.get(type(self.value)) or f"the number {self.value!s:.20}"
            self.fail(f"{self.name} must be {_KINDS[types[0]]}, not {found}")
        return self.value

    def has(self, key: str) -> bool:
        return isinstance(self.value, dict) and self.value.get(key) is not None

    def __getitem__(self, key: str) -> "Node":
        if key not in self._of(dict):
            self.fail(f"the field {key!r} is missing")
        return Node(self.value[key], self.where, f"the field {key!r}")

    def get(self, key: str, default: Any) -> "Node":
        """Null counts as absent."""
        found = self._of(dict).get(key)
        return Node(default if found is None else found, self.where, f"the field {key!r}")

    def names(self) -> list[str]:
        return list(self._of(dict))

    def each(self, noun: str) -> Iterator["Node"]:
        return (Node(item, f"{self.where}, {noun} {number}") for number, item in enumerate(self._of(list), 1))

    def text(self, longest: int, *, may_be_blank: bool = False) -> str:
        text = clean_text(self._of(str))
        if len(text) > longest:
            self.fail(f"{self.name} is longer than {longest:,} characters")
        if not (may_be_blank or text.strip()):
            self.fail(f"{self.name} is empty")
        return text

    def label(self, longest: int = _NAME_LENGTH, *, may_be_blank: bool = False) -> str:
        """An id or a name, which may be written as a whole number. A table's export writes 4 as 4.0."""
        value = int(self.value) if isinstance(self.value, float) and self.value.is_integer() else self._of(str, int)
        return Node(str(value).strip(), self.where, self.name).text(longest, may_be_blank=may_be_blank)

    def number(self) -> float:
        if type(self.value) not in (int, float) or not abs(self.value) < 1e15:  # which NaN is not either
            self.fail(f"{self.name} must be a number")
        return float(self.value)

    def flag(self) -> bool:
        return bool(self._of(bool))

    def shown(self, longest: int) -> str:
        """A value that is only displayed, so it may have any type."""
        text = self.value if isinstance(self.value, str) else json.dumps(self.value, ensure_ascii=False)
        return clean_text(text[:longest])

    def time(self, pattern: str = "", example: str = "2026-03-10T12:00:00Z") -> datetime:
        """ISO 8601, unless strptime's pattern is given. Without a zone it is in UTC."""
        text = self.text(100).strip()
        try:
            moment = datetime.strptime(text, pattern) if pattern else datetime.fromisoformat(text)  # noqa: DTZ007
        except ValueError:
            self.fail(f"{self.name} must be a time such as {example!r}, not {text!r}")
        moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        if not EARLIEST <= moment <= LATEST:
            self.fail(f"{self.name} must lie between the years 1000 and 9000, not at {text!r}")
        return moment.astimezone(UTC)


class Ids(set[str]):
    """The ids of one history's memories, which must be unique."""

    def take(self, node: Node) -> str:
        name = node.label()
        if name in self:
            node.fail(f"two memories share an id, {name!r}")
        self.add(name)
        return name


def parsed(content: bytes, name: str) -> Node:
    """`json` itself tells UTF-8, with or without a BOM, from UTF-16 and UTF-32."""
    file = Node(None, name)
    if not content.strip():
        file.fail("it is empty")
    try:
        return Node(json.loads(content), name)
    except json.JSONDecodeError as error:
        if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated string"):
            file.fail(f"its JSON is cut short, at line {error.lineno}, column {error.colno}")
        file.fail(f"it is not JSON at line {error.lineno}, column {error.colno} ({error.msg.removesuffix(' at')})")
    except UnicodeDecodeError as error:
        file.fail(f"byte {error.start:,} is not {error.encoding.upper()}, so it is cut short or in another encoding")
    except (RecursionError, ValueError):
        file.fail("it nests too deeply, or holds too long a number")


def opened(path: Path) -> Node:
    try:
        return parsed(path.read_bytes(), str(path))
    except OSError as error:
        Node(None, str(path)).fail(str(error.strerror).lower())
