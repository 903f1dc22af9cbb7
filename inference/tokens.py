"""Token counts: the server's where it reports them, and estimates otherwise."""

import json
import math
from dataclasses import dataclass
from typing import Any

_MAX_TOKENS = 10**8  # a larger count is a server bug, and would overflow a trace's column


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0
    is_estimate: bool = False

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


def estimate_tokens(text: str) -> int:
    """About four bytes a token. The server's own count is used wherever it gives one."""
    return math.ceil(len(text.encode(errors="replace")) / 4)


def reported_count(usage: object, name: str) -> int | None:
    """A count from a server's `usage`, if it is plausible."""
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if isinstance(count, int) and 0 < count < _MAX_TOKENS else None


def counts_thinking(usage: object) -> bool:
    """Whether a server's `usage` has tokens of reasoning: by that name, or in the total alone."""
    details = usage.get("completion_tokens_details") if isinstance(usage, dict) else None
    prompt, completion, total = (
        reported_count(usage, f"{name}_tokens") or 0 for name in ("prompt", "completion", "total")
    )
    return bool(reported_count(details, "reasoning_tokens")) or 0 < prompt < total - completion


def usage_of(reported: object, request: dict[str, Any], output: str) -> Usage:
    """The server's counts for a chat completion. What it leaves out is estimated from the texts."""
    prompt, completion, total = (
        reported_count(reported, f"{name}_tokens") for name in ("prompt", "completion", "total")
    )
    if total:  # some servers count reasoning in the total alone
        prompt = prompt or max(total - (completion or estimate_tokens(output)), 0)
        return Usage(prompt, max(total - prompt, completion or 0))
    is_estimate = not (prompt and (completion or not output))
    return Usage(prompt or _estimate_prompt(request), completion or estimate_tokens(output), is_estimate)


def _estimate_prompt(request: dict[str, Any]) -> int:
    texts = [json.dumps(request["tools"])] if request.get("tools") else []
    for message in request["messages"]:
        content = message.get("content") or ""
        parts = content if isinstance(content, list) else [{"text": content}]
        texts += [str(part.get("text", "")) for part in parts if isinstance(part, dict)]  # an image is not text
        texts += map(json.dumps, message.get("tool_calls") or [])
    return estimate_tokens(" ".join(texts))


def truncate_middle(text: str, edge: int, gap: str = " ") -> str:
    """`edge` characters from each end of a long text, which is where people put the question."""
    return text if len(text) <= 2 * edge else f"{text[:edge]}{gap}{text[-edge:]}"
