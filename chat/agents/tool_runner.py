"""Runs a turn's tool calls, emits their events, and collects their outcomes."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from chat.events import Event
from kos.tools import execution
from kos.tools.execution import OnEnd
from kos.tools.types import MCP, Call, Caller, Change, Outcome
from memories.retrieval.pipeline import Hit


class ToolRunner:
    def __init__(self, caller: Caller, emit: Callable[[Event], None]) -> None:
        self.caller, self._emit = caller, emit
        self.outcomes: list[Outcome] = []
        self.changes: list[Change] = []
        self.activity: list[dict[str, Any]] = []  # for the transcript, so without any of the user's words
        self._ids = count(1)

    @property
    def sources(self) -> list[Hit]:
        hits: dict[int, Hit] = {}
        for hit in (hit for outcome in self.outcomes for hit in outcome.result.sources):
            hits.setdefault(hit.memory.pk, hit)
        return list(hits.values())

    @property
    def waiting(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == "waiting"]

    @property
    def failures(self) -> list[Outcome]:
        """Except those after which the same tool succeeded."""
        latest = {outcome.call.name: outcome for outcome in self.outcomes}
        return [outcome for outcome in latest.values() if outcome.status == "failed"]

    @property
    def images(self) -> list[str]:
        return [image for outcome in self.outcomes for image in outcome.result.images]

    async def run(self, calls: Sequence[Call], agent: str = "", in_view: Sequence[Hit] | None = None) -> list[Outcome]:
        """`in_view` is what a model had read, if a model wrote the calls."""
        caller = self.caller
        if in_view is not None:
            read = [
                each.result.text for each in self.outcomes if each.service == "work" or each.service.startswith(MCP)
            ]
            background = [*caller.background, *read]
            caller = replace(caller, in_view=[*self.sources, *in_view], by_model=True, background=background)
        ids = [next(self._ids) for _ in calls]
        for number, call in zip(ids, calls, strict=True):
            fields = {"id": number, "name": call.name, "agent": agent, "arguments": call.arguments}
            self._emit(Event("tool", fields | {"status": "running"}))
        return await self._with_events(lambda on_end: execution.run_calls(caller, calls, on_end=on_end), ids, agent)

    async def confirm(self, waiting: Sequence[int]) -> list[Outcome]:
        ids = [next(self._ids) for _ in waiting]
        return await self._with_events(lambda on_end: execution.confirm(self.caller, waiting, on_end=on_end), ids, "")

    async def _with_events(
        self, run: Callable[[OnEnd], Awaitable[list[Outcome]]], ids: Sequence[int], agent: str
    ) -> list[Outcome]:
        positions: dict[int, int] = {}

        def on_end(index: int, outcome: Outcome) -> None:
            positions[index] = len(self.outcomes)
            self.outcomes.append(outcome)  # now, so that a stop does not hide what was already done
            record: dict[str, Any] = {"name": outcome.call.name[:64], "agent": agent, "status": outcome.status}
            record |= {"cached": outcome.cached, "latency_ms": outcome.latency_ms}
            self.activity.append({"type": "tool", **record})
            error = outcome.result.text if outcome.status == "failed" else None
            self._emit(Event("tool", {"id": ids[index], **record, "error": error, "images": outcome.result.images}))
            self.tell(outcome.result.changes)

        outcomes = await run(on_end)
        for index, outcome in enumerate(outcomes):
            if index not in positions:
                on_end(index, outcome)
            self.outcomes[positions[index]] = outcome  # this one has its ToolCall's id
        return outcomes

    def tell(self, changes: Sequence[Change]) -> None:
        for change in changes:
            self.changes.append(change)
            self.activity.append({"type": "state", "kind": change.kind, "action": change.action, "url": change.url})
            self._emit(Event("state", vars(change)))
