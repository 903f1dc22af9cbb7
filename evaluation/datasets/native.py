"""Recollect's own format, described in docs/evaluation.md."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path

from evaluation.datasets import filler
from evaluation.datasets.json_nodes import Ids, Node
from evaluation.datasets.types import (
    MAX_CONTENT,
    MAX_QUESTION,
    MAX_ROLE,
    MAX_SPEAKER,
    History,
    LabelledQuestion,
    Piece,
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


def _messages(conversation: Node, when: datetime, ids: Ids, small_talk: filler.Turns) -> Iterator[Draft]:
    for item in conversation["messages"].each("message"):
        if not item.has("filler"):
            yield _draft(item, when, ids, is_message=True)
        elif (turns := item["filler"].number()).is_integer() and 0 < turns <= small_talk.left:
            yield from small_talk.take(int(turns), when)
        else:
            item.fail(f"the field 'filler' must be a whole number of turns, of which {small_talk.left} are left")


def _pieces(item: Node, texts: Mapping[str | None, str]) -> Iterator[Piece]:
    names, quotes = [*item["evidence"].each("evidence")], [*item.get("quotes", []).each("quote")]
    if quotes and len(quotes) != len(names):
        item.fail(f"it has {len(quotes)} quotes for {len(names)} pieces of evidence")
    for name, quote in zip(map(Node.label, names), quotes, strict=False):
        before, found, after = texts[name].partition(quote.text(MAX_QUESTION))
        if not found:
            quote.fail(f"the memory {name!r} does not hold these words")
        # Whole words are compared, so a quote that starts or ends inside one gets the rest of it.
        yield Piece(name, (re.split(r"\s", before)[-1] + found + re.split(r"\s", after)[0],))


def _question(item: Node, ids: Ids, unstored: set[str | None], texts: Mapping[str | None, str]) -> LabelledQuestion:
    text = item["question"].text(MAX_QUESTION)
    evidence = frozenset(each.label() for each in item["evidence"].each("evidence"))
    if unknown := evidence - ids:
        item.fail(f"the evidence {min(unknown)!r} of {text[:80]!r} is not the id of a memory")
    if lost := evidence & unstored:
        item.fail(f"the evidence {min(lost)!r} is an empty or a system message, which is never stored")
    outdated = frozenset(each.label() for each in item.get("outdated", []).each("outdated id"))
    if unknown := outdated - ids:
        item.fail(f"the outdated {min(unknown)!r} of {text[:80]!r} is not the id of a memory")
    return LabelledQuestion(
        text,
        evidence,
        item.get("category", "").label(may_be_blank=True),
        answer=item.get("answer", "").shown(MAX_QUESTION),
        pieces=tuple(_pieces(item, texts)),
        outdated=outdated,
        total=item["total"].number() if item.has("total") else None,
        continues=item.get("continues", False).flag(),
    )


def read(record: Node, path: Path) -> History:
    now, ids, small_talk = record["now"].time(), Ids(), filler.Turns()
    if not (record.has("notes") or record.has("conversations")):
        record.fail("it has neither 'notes' nor 'conversations'")
    notes = [_draft(note, now, ids) for note in record.get("notes", []).each("note")]
    conversations = [
        list(_messages(each, _time(each, now), ids, small_talk))
        for each in record.get("conversations", []).each("conversation")
    ]
    said = [message for messages in conversations for message in messages]
    unstored = {each.external_id for each in said if not is_stored(each)}
    texts = {each.external_id: each.content for each in (*notes, *said)}
    questions = [_question(item, ids, unstored, texts) for item in record["questions"].each("question")]
    if any(each.continues for each in questions) and not (conversations and any(map(is_stored, conversations[-1]))):
        record.fail("a question continues the last conversation, but that is missing or empty")
    return History(record.get("name", path.stem).label(), notes, conversations, questions, now)
