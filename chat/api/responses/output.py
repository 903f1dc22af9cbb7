"""Builds a response from a turn's events, and the stream of events that tells it."""

import secrets
import time
from copy import deepcopy
from typing import Any

from chat.api import openai
from chat.api.openai_parser import MODEL
from chat.api.responses import reasoning
from chat.api.responses.fields import Item, present
from chat.api.responses.tools import Tools
from chat.events import Event
from chat.types import Message

_ECHOED = "instructions max_output_tokens metadata previous_response_id reasoning temperature text top_p".split()
_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}
_ID_PREFIXES = {"message": "msg", "reasoning": "rs", "function_call": "fc", "custom_tool_call": "ctc"}
_CALL_EVENTS = {"arguments": "function_call_arguments", "input": "custom_tool_call_input"}


def _usage(done: Event) -> Item:
    total, prompt = done.fields["tokens_used"], done.fields["prompt_tokens"]
    return {
        "input_tokens": prompt,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": total - prompt,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": total,
    }


def _error_code(status: int) -> str:
    """Codex tries again after any code but `invalid_prompt`."""
    return "rate_limit_exceeded" if status == 429 else "server_error" if status >= 500 else "invalid_prompt"


class Output:
    def __init__(self, response_id: str, body: Item, tools: Tools, *, is_stored: bool) -> None:
        self.response: Item = {
            "id": response_id,
            "object": "response",
            "created_at": int(time.time()),
            "status": "in_progress",
            "model": body.get("model") or MODEL,
            "output": [],
            **dict.fromkeys(("error", "incomplete_details", "usage")),
            **{name: body.get(name) for name in _ECHOED},
            "store": is_stored,
            "tools": body.get("tools", []),
            "tool_choice": body.get("tool_choice", "auto"),
            "parallel_tool_calls": body.get("parallel_tool_calls", True),
        }
        self._tools = tools
        self._events: list[Item] = []
        self._sent = 0
        self._open: Item | None = None  # the message or reasoning that is being written
        self._pieces: list[str] = []
        self._logprobs: list[Item] = []
        self._extra: Item = {}
        self._calls: list[Item] = []
        self._emit("response.created", response=self.response)
        self._emit("response.in_progress", response=self.response)

    def reply(self, done: Event) -> Message:
        """The output, as the chat message that it would be read as if it were sent back."""
        calls = {**self._extra, "tool_calls": self._calls} if self._calls else {}
        return calls | {"role": "assistant", "content": done.fields["response"] or done.fields["refusal"]}

    def add(self, event: Event) -> list[Item]:
        """Returns the stream's next events."""
        fields = event.fields
        match event.kind:
            case "token":
                self._write(fields["text"], (fields.get("logprobs") or {}).get("content") or [])
            case "thinking":
                self._think(fields["text"], was_text=bool(fields.get("was_text")))
            case "extra":
                self._extra = dict(fields["fields"])
            case "calls":
                self._call(list(fields["calls"]))
            case "done":
                self._finish(event)
            case "error":
                self._fail(event)
        events, self._events = self._events, []
        return events

    def _emit(self, kind: str, **fields: Any) -> None:
        self._events.append({"type": kind, "sequence_number": self._sent, **deepcopy(fields)})
        self._sent += 1

    def _emit_in_item(self, kind: str, **fields: Any) -> None:
        output = self.response["output"]
        self._emit(f"response.{kind}", item_id=output[-1]["id"], output_index=len(output) - 1, **fields)

    def _begin(self, item: Item) -> Item:
        self._close()
        item = {"id": f"{_ID_PREFIXES[item['type']]}_{secrets.token_hex(12)}", "status": "in_progress", **item}
        self._emit("response.output_item.added", output_index=len(self.response["output"]), item=item)
        self.response["output"].append(item)
        return item

    def _end(self, status: str = "completed", **fields: Any) -> None:
        output = self.response["output"]
        output[-1].update(fields, status=status)
        self._emit("response.output_item.done", output_index=len(output) - 1, item=output[-1])

    def _is_writing(self, kind: str) -> bool:
        return self._open is not None and self._open["type"] == kind

    def _write(self, text: str, logprobs: list[Item]) -> None:
        if not self._is_writing("message"):
            self._open = self._begin({"type": "message", "role": "assistant", "content": []})
            part = {"type": "output_text", "text": "", "annotations": [], "logprobs": []}
            self._emit_in_item("content_part.added", content_index=0, part=part)
        self._pieces.append(text)
        self._logprobs += logprobs
        self._emit_in_item("output_text.delta", content_index=0, delta=text, logprobs=logprobs)

    def _think(self, text: str, *, was_text: bool) -> None:
        if was_text and self._is_writing("message"):  # deltas cannot be taken back, but clients keep the finished item
            self._pieces = ["".join(self._pieces).removesuffix(text)]
        if not self._is_writing("reasoning"):
            self._open = self._begin({"type": "reasoning", "summary": []})
            part = {"type": "summary_text", "text": ""}
            self._emit_in_item("reasoning_summary_part.added", summary_index=0, part=part)
        self._pieces.append(text)
        self._emit_in_item("reasoning_summary_text.delta", summary_index=0, delta=text)

    def _close(self, status: str = "completed") -> None:
        text, logprobs = "".join(self._pieces), self._logprobs
        if self._is_writing("message"):
            part: Item = {"type": "output_text", "text": text, "annotations": [], "logprobs": logprobs}
            self._emit_in_item("output_text.done", content_index=0, text=text, logprobs=logprobs)
            self._emit_in_item("content_part.done", content_index=0, part=part)
            self._end(status, content=[part])
        elif self._is_writing("reasoning"):
            part = {"type": "summary_text", "text": text}
            self._emit_in_item("reasoning_summary_text.done", summary_index=0, text=text)
            self._emit_in_item("reasoning_summary_part.done", summary_index=0, part=part)
            self._end(status, summary=[part])
        self._open, self._pieces, self._logprobs = None, [], []

    def _call(self, calls: list[Item]) -> None:
        self._calls = calls
        if packed := reasoning.pack(self._extra, calls):
            self._begin({"type": "reasoning", "summary": []})
            self._end(encrypted_content=packed)
        for item in map(self._tools.as_item, calls):
            ((name, text),) = present(item, *_CALL_EVENTS).items()
            self._begin(item | {name: ""})
            self._emit_in_item(f"{_CALL_EVENTS[name]}.delta", delta=text)
            self._emit_in_item(f"{_CALL_EVENTS[name]}.done", name=item["name"], **{name: text})
            self._end("completed", **{name: text})

    def _refuse(self, refusal: str) -> None:
        part = {"type": "refusal", "refusal": refusal}
        self._begin({"type": "message", "role": "assistant", "content": []})
        self._emit_in_item("content_part.added", content_index=0, part=part | {"refusal": ""})
        self._emit_in_item("refusal.delta", content_index=0, delta=refusal)
        self._emit_in_item("refusal.done", content_index=0, refusal=refusal)
        self._emit_in_item("content_part.done", content_index=0, part=part)
        self._end(content=[part])

    def _finish(self, done: Event) -> None:
        reason = _INCOMPLETE.get(done.fields["finish_reason"])
        status = "incomplete" if reason else "completed"
        self._close(status)
        if done.fields["refusal"]:
            self._refuse(done.fields["refusal"])
        recollect = openai.extra(done)["recollect"] | {"ignored_tools": sorted(self._tools.ignored)}
        details = {"reason": reason} if reason else None
        self.response.update(status=status, incomplete_details=details, usage=_usage(done), recollect=recollect)
        self._emit(f"response.{status}", response=self.response)

    def _fail(self, failure: Event) -> None:
        """The SDKs raise on the first of these events, and Codex reads the second."""
        error = failure.fields["error"]
        self._close("incomplete")
        self.response.update(status="failed", error={"code": _error_code(failure.status), "message": error["message"]})
        self._emit("error", code=error["code"], message=error["message"], param=error["param"], error=error)
        self._emit("response.failed", response=self.response)
