"""LoCoMo (Maharana et al., 2024): long chats between two people."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from evaluation.datasets.shapes import History, LabelledQuestion
from memories.writing import Draft

# Category 5 has no answer, yet names evidence: it is neither scored nor fitted on.
_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


def recognises(record: Any) -> bool:
    return "qa" in record and "conversation" in record


def read(record: Any, path: Path) -> History:
    chat, conversations = record["conversation"], []
    for number in sorted(int(key[8:]) for key in chat if re.fullmatch(r"session_\d+", key)):
        when = datetime.strptime(chat[f"session_{number}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        conversations.append([_message(turn, when) for turn in chat[f"session_{number}"]])
    known = {message.external_id for messages in conversations for message in messages}
    questions = []
    for item in record["qa"]:
        named = (f"D{int(day)}:{int(turn)}" for day, turn in re.findall(r"D:?(\d+):(\d+)", " ".join(item["evidence"])))
        evidence = frozenset(name for name in named if name in known)
        if evidence and item["category"] in _CATEGORIES:
            questions.append(LabelledQuestion(item["question"], evidence, _CATEGORIES[item["category"]]))
    return History(str(record.get("sample_id", path.stem)), [], conversations, questions)


def _message(turn: Any, when: datetime) -> Draft:
    photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
    return Draft(turn["text"] + photo, role="user", speaker=turn["speaker"], timestamp=when, external_id=turn["dia_id"])
