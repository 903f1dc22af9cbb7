"""The events that a chat turn emits. Each API renders them in its own format."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from accounts.access import Scope
from core.api.errors import error_body, handle_exception
from core.overload import overload_of
from inference.llm.errors import ModelFailure, Rejected
from kos.work.context import KosContext
from memories.retrieval.pipeline import Hit
from routing.api.responses import present_hit

logger = logging.getLogger(__name__)

_MAX_CONTENT = 4000  # characters; for a longer source, its excerpt stands


@dataclass(frozen=True)
class Event:
    type: str  # route, context, domain, workflow, tool, state or token; and last, done or error
    fields: Mapping[str, Any] = field(default_factory=dict)
    status: int = 200  # an error's HTTP status, used if the response has not begun

    @property
    def is_last(self) -> bool:
        return self.type in ("done", "error")

    @property
    def kind(self) -> str:
        """The type; for a workflow event its step; and `calls` for those that the client is to make."""
        if self.type == "tool" and "calls" in self.fields:
            return "calls"
        return self.fields["step"] if self.type == "workflow" else self.type

    def as_json(self) -> dict[str, Any]:
        return {"type": self.type, **self.fields}


def refusal(status: int, message: str, code: str, param: str | None = None) -> Event:
    return Event("error", error_body(status, message, code, param), status)


def error_event_for(error: Exception) -> Event:
    """The error that a REST view would give."""
    if response := handle_exception(overload_of(error) or error, {}):
        wait = {"retry_after": int(response["Retry-After"])} if "Retry-After" in response else {}
        return Event("error", response.data | wait, response.status_code)
    logger.error("A chat turn failed.", exc_info=error)
    return refusal(500, "Something went wrong. The server's log has the cause.", "server_error")


def failure_event(error: Exception, has_model: bool) -> Event:
    if isinstance(error, Rejected):
        detail = f" It said: {error.detail}" if error.detail else ""
        code = "model_not_found" if error.status == 404 else "model_refused"
        return refusal(404 if error.status == 404 else 400, f"No answer was written, because {error}.{detail}", code)
    if not isinstance(error, ModelFailure):
        return error_event_for(error)
    if has_model:
        return refusal(502, f"The answer could not be completed, because {error}.", "model_failed")
    return refusal(503, "This request needs a language model, and none is set up. Connect one in Settings.", "no_model")


def choices_after(route: str, *, is_waiting: bool) -> list[str]:
    """Ready answers to the question that a reply asks."""
    return ["From my notes", "In general"] if route == "clarify" else ["Yes", "No"] if is_waiting else []


def present_hits(hits: Sequence[Hit], scope: Scope) -> list[dict[str, Any]]:
    workspaces = scope.names_with_profile
    return [present_hit(hit, workspaces) | _content(hit) | {"pinned": hit.memory.pinned} for hit in hits]


def _content(hit: Hit) -> dict[str, Any]:
    if len(hit.memory.content) <= _MAX_CONTENT:
        return {"truncated": False}
    return dict.fromkeys(("content", "excerpt"), hit.excerpt[:_MAX_CONTENT]) | {"truncated": True}


def present_kos(kos: KosContext) -> dict[str, Any]:
    return {
        "focus": kos.focus or None,
        "threads": [thread.title for thread in kos.threads],
        "plan": [{"text": item.text, "done": item.done} for item in kos.plan],
    }
