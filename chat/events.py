"""The handler's one stream of events. Each edge gives it its own shape."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from accounts.access import Scope
from core.api.errors import error_body, handle_exception
from kos.work.context import KosContext
from memories.retrieval.pipeline import Hit
from routing.api.responses import present_hit

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Event:
    type: str  # route, context, domain, workflow, tool, state or token; and last, done or error
    fields: Mapping[str, Any] = field(default_factory=dict)
    status: int = 200  # for an error, where an edge can still choose one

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


def refusal_for(error: Exception) -> Event:
    """The error that a REST view would give."""
    if response := handle_exception(error, {}):
        wait = {"retry_after": int(response["Retry-After"])} if "Retry-After" in response else {}
        return Event("error", response.data | wait, response.status_code)
    logger.error("A chat turn failed.", exc_info=error)
    return refusal(500, "Something went wrong. The server's log has the cause.", "server_error")


def present_hits(hits: Sequence[Hit], scope: Scope) -> list[dict[str, Any]]:
    workspaces = scope.names_with_profile
    return [present_hit(hit, workspaces) for hit in hits]


def present_kos(kos: KosContext) -> dict[str, Any]:
    return {
        "focus": kos.focus or None,
        "threads": [thread.title for thread in kos.threads],
        "plan": [{"text": item.text, "done": item.done} for item in kos.plan],
    }
