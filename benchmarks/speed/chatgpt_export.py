"""Makes up a ChatGPT export of a given size, from the sentences of labelled sets, with a fixed seed."""

import json
import random
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_REPLY_CHARACTERS = 3000  # on average, so that replies are four fifths of the passages
_BEGAN = 1_680_000_000
_SPAN = 2 * 365 * 86400


class Generator:
    """A question is one to three sentences. As in real exports, most bytes are metadata and the assistant's."""

    def __init__(self, sentences: Sequence[str]) -> None:
        self._random, self._sentences = random.Random(0), sentences
        self.messages = 0
        self.said: list[tuple[float, str]] = []  # the user's messages, with their times

    def write(self, path: Path, size: int) -> None:
        with path.open("wb") as file:
            while file.tell() < size:
                file.write((b"," if file.tell() else b"[") + json.dumps(self._conversation()).encode())
            file.write(b"]")

    def _id(self) -> str:
        return str(uuid.UUID(int=self._random.getrandbits(128)))

    def _text(self, characters: float) -> str:
        sentences: list[str] = []
        while characters > 0:
            sentence = self._random.choice(self._sentences)
            # A small set has few words, and a real history has a long tail of them.
            if self._random.random() < 0.2:
                sentence = f"item{int(self._random.paretovariate(0.2)) % 10**6} {sentence}"
            sentences.append(sentence + ("\n\n" if self._random.random() < 0.25 else " "))
            characters -= len(sentence) + 1
        return "".join(sentences).strip() or "Yes."

    def _message(self, role: str, time: float) -> dict[str, Any]:
        mean = _REPLY_CHARACTERS if role == "assistant" else 120
        text = self._text(self._random.uniform(0, 2 * mean))
        self.messages += 1
        metadata: dict[str, Any] = {"request_id": self._id(), "turn_exchange_id": self._id(), "timestamp_": "absolute"}
        if role == "user":
            self.said.append((time, text))
        else:
            finish = {"type": "stop", "stop_tokens": [200002]}
            metadata |= {"model_slug": "gpt-4o", "finish_details": finish, "is_complete": True, "citations": []}
            if self._random.random() < 0.3:
                metadata["search_result_groups"] = [
                    {"type": "search_result", "url": f"https://example.org/{self._id()}", "snippet": self._text(250)}
                    for _ in range(24)
                ]
        return {
            "id": self._id(),
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": time,
            "update_time": None,
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "end_turn": role == "assistant",
            "weight": 1.0,
            "metadata": metadata,
            "recipient": "all",
            "channel": None,
        }

    def _conversation(self) -> dict[str, Any]:
        began, last = _BEGAN + self._random.random() * _SPAN, self._id()
        mapping: dict[str, Any] = {last: {"id": last, "message": None, "parent": None, "children": []}}
        count = 2 * (1 + int(self._random.expovariate(1 / 5)))
        for place in range(count):
            message = self._message(("user", "assistant")[place % 2], began + 30 * place)
            mapping[last]["children"].append(message["id"])
            mapping[message["id"]] = {"id": message["id"], "message": message, "parent": last, "children": []}
            last = message["id"]
        return {
            "title": self._text(1)[:40],
            "create_time": began,
            "update_time": began + 30 * count,
            "mapping": mapping,
            "current_node": last,
            "conversation_id": self._id(),
        }
