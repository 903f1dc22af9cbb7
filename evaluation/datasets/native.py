"""Recollect's own format, described in docs/evaluation.md."""

from datetime import datetime
from pathlib import Path

from evaluation.datasets.json_nodes import Ids, Node
from evaluation.datasets.types import (
    MAX_CONTENT,
    MAX_QUESTION,
    MAX_ROLE,
    MAX_SPEAKER,
    History,
    LabelledQuestion,
)
from memories.conversations import is_stored
from memories.models import MemoryType
from memories.services import Draft


def recognises(record: Node) -> bool:
    return any(map(record.has, ("questions", "notes", "conversations")))


def _time(item: Node, otherwise: datetime) -> datetime:
    return item["timestamp"].time() if item.has("timestamp") else otherwise


def _draft(item: Node, when: datetime, ids: Ids, *, is_message: bool = False) -> Draft:
    kind = item.get("type", "note").label()
    if kind not in MemoryType.values:
        item.fail(f"the type {kind!r} is not one of {', '.join(MemoryType.values)}")
    return Draft(
        item["content"].text(MAX_CONTENT, may_be_blank=is_message),
        type=MemoryType(kind),
        timestamp=_time(item, when),
        external_id=ids.take(item["id"]),
        role=item.get("role", "").label(MAX_ROLE, may_be_blank=True).lower() or None,
        speaker=item.get("speaker", "").label(MAX_SPEAKER, may_be_blank=True) or None,
    )


def _question(item: Node, ids: Ids, unstored: set[str | None]) -> LabelledQuestion:
    text = item["question"].text(MAX_QUESTION)
    evidence = frozenset(each.label() for each in item["evidence"].each("evidence"))
    if unknown := evidence - ids:
        item.fail(f"the evidence {min(unknown)!r} of {text[:80]!r} is not the id of a memory")
    if lost := evidence & unstored:
        item.fail(f"the evidence {min(lost)!r} is an empty or a system message, which is never stored")
    answer = item.get("answer", "").shown(MAX_QUESTION)
    return LabelledQuestion(text, evidence, item.get("category", "").label(may_be_blank=True), answer=answer)


def read(record: Node, path: Path) -> History:
    now, ids = record["now"].time(), Ids()
    if not (record.has("notes") or record.has("conversations")):
        record.fail("it has neither 'notes' nor 'conversations'")
    notes = [_draft(note, now, ids) for note in record.get("notes", []).each("note")]
    conversations = [
        [_draft(item, _time(each, now), ids, is_message=True) for item in each["messages"].each("message")]
        for each in record.get("conversations", []).each("conversation")
    ]
    said = (message for messages in conversations for message in messages)
    unstored = {each.external_id for each in said if not is_stored(each)}
    questions = [_question(item, ids, unstored) for item in record["questions"].each("question")]
    return History(path.stem, notes, conversations, questions, now)
