"""What Codex sends in the user's role, and is not the user's words."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress

from chat.api.responses.fields import Item

_METADATA = "x-codex-turn-metadata"
_INSTRUCTIONS = re.compile(
    r"\# AGENTS\.md instructions\b.*</INSTRUCTIONS>|<(environment_context|user_instructions)>.*</\1>", re.DOTALL
)
# Codex has dozens of notices, and adds more. Each is one element, such as <turn_aborted> or <user_shell_command>.
_NOTICE = re.compile(
    r"<(skill|heartbeat|[a-z]{1,30}[_-][a-z_]{1,60})\b[^>]*>.*</\1>|</?image\b[^>]*>"
    r"|Another language model started to solve this problem.*",  # the summary that compaction leaves
    re.DOTALL,
)
_EDITOR_CONTEXT = re.compile(r"# .*?^## My request(?: for Codex)?:", re.DOTALL | re.MULTILINE)
_COMPACTION = "You are performing a CONTEXT CHECKPOINT COMPACTION"


def _client_metadata(body: Item) -> Item:
    return found if isinstance(found := body.get("client_metadata"), dict) else {}


def is_sender(body: Item, headers: Mapping[str, str]) -> bool:
    return headers.get("originator", "").lower().startswith("codex") or _METADATA in _client_metadata(body)


def is_instructions(text: str) -> bool:
    return bool(_INSTRUCTIONS.fullmatch(text.strip()))


def split(text: str) -> tuple[str, str]:
    """What Codex added, and what the user typed."""
    if _NOTICE.fullmatch(text.strip()):
        return text, ""
    wrapper = _EDITOR_CONTEXT.match(text.lstrip())
    return (wrapper[0], text.lstrip()[wrapper.end() :].strip()) if wrapper else ("", text)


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
