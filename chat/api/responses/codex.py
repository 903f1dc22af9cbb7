"""What a request from Codex says about itself."""

import json
from collections.abc import Mapping
from contextlib import suppress

from chat.api.responses.fields import Item

_METADATA = "x-codex-turn-metadata"
_COMPACTION = "You are performing a CONTEXT CHECKPOINT COMPACTION"


def _client_metadata(body: Item) -> Item:
    return found if isinstance(found := body.get("client_metadata"), dict) else {}


def is_sender(body: Item, headers: Mapping[str, str]) -> bool:
    return headers.get("originator", "").lower().startswith("codex") or _METADATA in _client_metadata(body)


def _turn_metadata(body: Item, headers: Mapping[str, str]) -> Item:
    with suppress(ValueError, TypeError, RecursionError):
        if isinstance(found := json.loads(_client_metadata(body).get(_METADATA) or headers.get(_METADATA, "")), dict):
            return found
    return {}


def is_side_request(body: Item, headers: Mapping[str, str], message: str) -> bool:
    """Compaction, a title, a review or a sub-agent's task: Codex or a model wrote the prompt."""
    about = _turn_metadata(body, headers)
    is_a_turn = about.get("request_kind", "turn") == "turn" and about.get("thread_source", "user") == "user"
    return not is_a_turn or "x-openai-subagent" in headers or message.startswith(_COMPACTION)


def thread_id(headers: Mapping[str, str]) -> str:
    return headers.get("thread-id") or headers.get("session-id", "")
