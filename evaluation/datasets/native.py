"""Recollect's own format, described in docs/benchmarks.md."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from evaluation.datasets.shapes import History, LabelledQuestion
from memories.models import MemoryType
from memories.writing import Draft
from restapi.cleaning import clean_text


def recognises(record: Any) -> bool:
    return "questions" in record and ("notes" in record or "conversations" in record)


def _time(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _draft(item: Any, timestamp: str) -> Draft:
    return Draft(
        clean_text(item["content"]),
        type=MemoryType(item.get("type", "note")),
        timestamp=_time(item.get("timestamp", timestamp)),
        external_id=str(item["id"]),
        role=item.get("role"),
        speaker=item.get("speaker"),
    )


def read(record: Any, path: Path) -> History:
    history = History(
        path.stem,
        [_draft(note, record["now"]) for note in record.get("notes", [])],
        [
            [_draft(message, conversation.get("timestamp", record["now"])) for message in conversation["messages"]]
            for conversation in record.get("conversations", [])
        ],
        [
            LabelledQuestion(
                clean_text(item["question"]), frozenset(map(str, item["evidence"])), item.get("category", "")
            )
            for item in record["questions"]
        ],
        _time(record["now"]),
    )
    known = {draft.external_id for draft in history.drafts}
    if len(known) < len(history.drafts):
        raise ValueError("two memories share an id")
    for question in history.questions:
        if unknown := question.evidence - known:
            raise ValueError(f"the evidence {min(unknown)!r} of {question.text!r} is not the id of a memory")
    return history
