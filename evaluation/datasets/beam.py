"""BEAM: chats with an assistant whose replies are long. A folder holds `chat.json` and its probing questions."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from evaluation.datasets.shapes import History, LabelledQuestion
from memories.writing import Draft

QUESTIONS = Path("probing_questions", "probing_questions.json")
_MARKER = re.compile(r"\s*->->[\d,\s)]*")


def _flatten(ids: Any) -> Iterator[str]:
    if isinstance(ids, dict | list):
        for inner in ids.values() if isinstance(ids, dict) else ids:
            yield from _flatten(inner)
    elif ids is not None:
        yield str(ids)


def read(batches: Any, path: Path) -> History:
    conversations = []
    when = datetime(2024, 1, 1, tzinfo=UTC)  # until a batch gives its own date
    for batch in batches:
        turns = [message for turn in batch["turns"] for message in turn]
        if anchor := next((each["time_anchor"] for each in (batch, *turns) if each.get("time_anchor")), None):
            when = datetime.strptime(anchor, "%B-%d-%Y").replace(tzinfo=UTC)
        conversations.append(
            [
                Draft(_MARKER.sub("", turn["content"]), role=turn["role"], timestamp=when, external_id=str(turn["id"]))
                for turn in turns
            ]
        )
    known = {message.external_id for messages in conversations for message in messages}
    questions = []
    for category, items in json.loads((path.parent / QUESTIONS).read_bytes()).items():
        for item in items:
            evidence = frozenset(name for name in _flatten(item.get("source_chat_ids")) if name in known)
            if evidence or category == "abstention":
                questions.append(LabelledQuestion(item["question"], evidence, category))
    return History(path.parent.name, [], conversations, questions)
