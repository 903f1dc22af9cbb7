"""Reads the sets for the choice of tools: MetaTool (Huang et al., 2024) and BFCL (Patil et al., 2025)."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from django.core.exceptions import ValidationError

from evaluation.datasets.json_nodes import Node, opened, parsed
from kos.tools.ranking import entries_from
from kos.tools.types import ToolInfo

_MAX_LENGTH = 100_000  # characters


@dataclass(frozen=True)
class Request:
    text: str
    tools: Sequence[ToolInfo]  # to choose from
    right: str | None  # none if no tool fits


@dataclass(frozen=True)
class ToolSet:
    name: str
    requests: Sequence[Request]
    registry: Sequence[ToolInfo] = ()  # if all its requests choose from the same tools


def _text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        Node(None, str(path)).fail(str(error.strerror).lower())
    except UnicodeDecodeError:
        Node(None, str(path)).fail("it is not UTF-8")


def _metatool(folder: Path) -> ToolSet:
    described, path = opened(folder / "tools.json"), folder / "queries.csv"
    tools = [
        ToolInfo(name, described[name].text(_MAX_LENGTH, may_be_blank=True), {}, "client") for name in described.names()
    ]
    names = set(described.names())
    requests: dict[str, Request] = {}
    try:
        rows = list(csv.DictReader(io.StringIO(_text_of(path))))
    except csv.Error as error:
        Node(None, str(path)).fail(str(error))
    for row in Node(rows, str(path)).each("row"):
        text, right = row["Query"].text(_MAX_LENGTH), row["Tool"].label()
        if right not in names:
            row.fail(f"tools.json has no tool named {right!r}")
        # Once only, or a request could be both learned from and scored.
        requests.setdefault(" ".join(text.casefold().split()), Request(text, tools, right))
    return ToolSet(folder.resolve().name, list(requests.values()), tools)


def _lines(path: Path) -> Iterator[Node]:
    lines = enumerate(_text_of(path).split("\n"), 1)
    return (parsed(line.encode(), f"{path}, line {number}") for number, line in lines if line.strip())


def _bfcl_request(item: Node, right: str | None) -> Request:
    messages = [message for turn in item["question"].each("turn") for message in turn.each("message")]
    asked = [each["content"].text(_MAX_LENGTH) for each in messages if each["role"].label() == "user"]
    tools = entries_from(each.value for each in item["function"].each("function") if each["name"].label())
    if not asked or not tools:
        item.fail("it needs a message of the user's, and a function")
    if right and right not in [tool.name for tool in tools]:
        item.fail(f"its answer, {right!r}, is not among its functions")
    return Request(asked[-1], tools, right)


def _bfcl(folder: Path) -> ToolSet:
    answers = {
        line["id"].label(): name
        for line in _lines(folder / "multiple-answers.jsonl")
        for call in line["ground_truth"].each("call")
        for name in call.names()
    }
    fitting = [
        _bfcl_request(item, answers.get(item["id"].label()) or item.fail("it has no answer"))
        for item in _lines(folder / "multiple.jsonl")
    ]
    unfitting = [_bfcl_request(item, None) for item in _lines(folder / "irrelevance.jsonl")]
    return ToolSet(folder.resolve().name, [*fitting, *unfitting])


def read_tool_set(folder: Path) -> ToolSet:
    if (folder / "tools.json").exists():
        return _metatool(folder)
    if (folder / "multiple.jsonl").exists():
        return _bfcl(folder)
    raise ValidationError(
        f"{folder} must be a folder with MetaTool's tools.json and queries.csv, or with BFCL's multiple.jsonl, "
        "multiple-answers.jsonl and irrelevance.jsonl."
    )
