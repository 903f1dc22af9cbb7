"""LoCoMo (Maharana et al., 2024): long chats between two people."""

import re
from datetime import datetime
from pathlib import Path

from evaluation.datasets.json_nodes import Ids, Node
from evaluation.datasets.types import MAX_CONTENT, MAX_QUESTION, MAX_SPEAKER, History, LabelledQuestion
from memories.services import Draft

# Category 5 has no answer, yet names evidence: only --chat asks it.
_CATEGORIES = {"1": "multi-hop", "2": "temporal", "3": "open-domain", "4": "single-hop", "5": None}


def recognises(record: Node) -> bool:
    return any(map(record.has, ("qa", "conversation")))


def read(record: Node, path: Path) -> History:
    chat, conversations, ids = record["conversation"], [], Ids()
    sessions = [key for key in chat.names() if re.fullmatch(r"session_[0-9]{1,9}", key)]
    for session in sorted(sessions, key=lambda key: int(key.removeprefix("session_"))):
        when = chat[f"{session}_date_time"].time("%I:%M %p on %d %B, %Y", "1:56 pm on 8 May, 2023")
        conversations.append([_message(turn, when, ids) for turn in chat[session].each(f"{session}, turn")])
    if not ids:
        record.fail("its conversation has no turns")
    questions, unanswerable, warnings = [], [], []
    for item in record["qa"].each("question"):
        text, number = item["question"].text(MAX_QUESTION), item["category"].label()
        if number not in _CATEGORIES:
            item.fail(f"the category {number!r} is not one of 1 to 5")
        if not (category := _CATEGORIES[number]):
            unanswerable.append(LabelledQuestion(text, frozenset(), "unanswerable"))
            continue
        cited = " ".join(each.text(1000, may_be_blank=True) for each in item["evidence"].each("evidence"))
        named = {f"D{int(day)}:{int(turn)}" for day, turn in re.findall(r"D:?(\d+):(\d+)", cited)}
        # The published set has such faults, so they cannot be refused.
        if not named & ids:
            warnings.append(f"{item.where} is left out: its evidence {cited!r} names no turn.")
            continue
        if unknown := named - ids:
            warnings.append(f"{item.where}: the evidence {min(unknown)!r} names no turn, and is ignored.")
        answer = item.get("answer", "").shown(MAX_QUESTION)
        questions.append(LabelledQuestion(text, frozenset(named & ids), category, answer=answer))
    name = record.get("sample_id", path.stem).label()
    return History(name, [], conversations, questions, warnings=warnings, chat_only=unanswerable)


def _message(turn: Node, when: datetime, ids: Ids) -> Draft:
    caption = turn.get("blip_caption", "").text(MAX_QUESTION, may_be_blank=True)
    text = turn["text"].text(MAX_CONTENT, may_be_blank=bool(caption)) + (f" [photo: {caption}]" if caption else "")
    speaker = turn["speaker"].text(MAX_SPEAKER)
    return Draft(text, role="user", speaker=speaker, timestamp=when, external_id=ids.take(turn["dia_id"]))
