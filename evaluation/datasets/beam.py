"""BEAM: chats with an assistant whose replies are long. A folder holds `chat.json` and its probing questions."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from evaluation.datasets.json_nodes import Ids, Node, opened
from evaluation.datasets.types import MAX_CONTENT, MAX_QUESTION, MAX_ROLE, History, LabelledQuestion
from memories.conversations import is_stored
from memories.services import Draft

QUESTIONS = Path("probing_questions", "probing_questions.json")
_MARKER = re.compile(r"\s*->->[\d,\s)]*")


def recognises(file: Node) -> bool:
    return isinstance(file.value, list) and any(batch.has("turns") for batch in file.each("batch"))


def _flatten(ids: Node) -> Iterator[str]:
    waiting = [ids.value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value
        elif value is not None:
            yield Node(value, ids.where, f"each id in {ids.name}").label()


def _message(item: Node, when: datetime, ids: Ids) -> Draft:
    content = _MARKER.sub("", item["content"].text(MAX_CONTENT, may_be_blank=True))
    return Draft(content, role=item["role"].text(MAX_ROLE), timestamp=when, external_id=ids.take(item["id"]))


def read(batches: Node, path: Path) -> History:
    conversations, ids = [], Ids()
    when = datetime(2024, 1, 1, tzinfo=UTC)  # until a batch gives its own date
    for batch in batches.each("batch"):
        said = [message for turn in batch["turns"].each("turn") for message in turn.each("message")]
        if dated := next((each for each in (batch, *said) if each.get("time_anchor", "").value != ""), None):
            when = dated["time_anchor"].time("%B-%d-%Y", "March-15-2024")
        conversations.append([_message(message, when, ids) for message in said])
    known = {message.external_id for messages in conversations for message in messages if is_stored(message)}
    if not known:
        batches.fail("it has no messages")
    probing, questions, warnings = opened(path.parent / QUESTIONS), [], []
    for key in probing.names():
        category = Node(key, probing.where, "the name of a category").label()
        for item in probing[key].each(f"{category} question"):
            text, named = item["question"].text(MAX_QUESTION), set(_flatten(item.get("source_chat_ids", [])))
            # The published set has such faults, so they cannot be refused.
            if not (named & known or category == "abstention"):
                warnings.append(f"{item.where} is left out: its evidence names no message.")
                continue
            if unknown := named - known:
                warnings.append(f"{item.where}: the evidence {min(unknown)!r} names no message, and is ignored.")
            answer = item.get("answer", "").shown(MAX_QUESTION)
            questions.append(LabelledQuestion(text, frozenset(named & known), category, answer=answer))
    return History(path.parent.name, [], conversations, questions, warnings=warnings)
