"""OpenAI's chat completions and models."""

import secrets
import time
from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import gateway
from accounts.authentication import user_of
from chat.api import base, openai_parser
from chat.api.openai_parser import MODEL, WITHOUT_MEMORY
from chat.events import Event
from chat.runner import RunningTurn
from core.api.views import ApiView
from inference.llm import configuration

_NOT_REPEATED = ("response", "finish_reason", "refusal", "prompt_tokens", "error")
_STREAMED_AS_THINKING = ("reasoning_content", "reasoning")
_EXAMPLE = OpenApiExample(
    "A question", {"model": MODEL, "messages": [{"role": "user", "content": "Where is the key?"}]}, request_only=True
)


class _Completion:
    def __init__(self, body: dict[str, Any]) -> None:
        self._head = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": body.get("model") or MODEL,
        }
        self._wants_usage = bool(body.get("stream_options", {}).get("include_usage"))
        self._has_begun = False

    async def whole(self, running: RunningTurn) -> HttpResponseBase:
        last = await base.first_event(running)
        if last.type == "error":
            return base.error_response(last)
        calls = [call for event in running.events if event.kind == "calls" for call in event.fields["calls"]]
        logprobs = [event.fields["logprobs"] for event in running.events if "logprobs" in event.fields]
        text, refusal = last.fields["response"], last.fields["refusal"]
        message = {"role": "assistant", "content": text or (None if calls or refusal else ""), "refusal": refusal}
        message |= next((event.fields["fields"] for event in running.events if event.kind == "extra"), {})
        choice = {
            "index": 0,
            "message": message | ({"tool_calls": calls} if calls else {}),
            "logprobs": _logprobs(logprobs),
            "finish_reason": last.fields["finish_reason"],
        }
        body = {**self._head, "object": "chat.completion", "choices": [choice], "usage": _usage(last)}
        return base.json_response(body | extra(last))

    async def streamed(self, running: RunningTurn) -> HttpResponseBase:
        # Until something is written, a failure can still have its proper status.
        first = await base.first_event(running, "token", "calls", "thinking", "tool", "handoff")
        return base.error_response(first) if first.type == "error" else base.event_stream(running, self._render)

    def _chunk(self, choices: list[dict[str, Any]], **more: Any) -> str:
        return base.data_line({**self._head, "object": "chat.completion.chunk", "choices": choices, **more})

    def _delta(self, delta: dict[str, Any], logprobs: Any = None, reason: str | None = None, **more: Any) -> str:
        if not self._has_begun:
            self._has_begun, delta = True, {"role": "assistant", **delta}
        return self._chunk([{"index": 0, "delta": delta, "logprobs": logprobs, "finish_reason": reason}], **more)

    def _render(self, event: Event) -> str:
        fields = event.fields
        match event.kind:
            case "token":
                return self._delta({"content": fields["text"]}, _logprobs([fields.get("logprobs") or {}]))
            case "thinking":
                return self._delta({"reasoning_content": fields["text"]})
            case "extra":
                unsent = {name: value for name, value in fields["fields"].items() if name not in _STREAMED_AS_THINKING}
                return self._delta(unsent) if unsent else ""
            case "tool" | "state" | "handoff" | "reported":
                return self._delta({}, recollect_progress=event.as_json())
            case "calls":
                return "".join(
                    self._delta({"tool_calls": [{"index": n, **each}]}) for n, each in enumerate(fields["calls"])
                )
            case "error":
                return base.data_line({"error": fields["error"]}) + "data: [DONE]\n\n"
            case "done":
                refusal = {"refusal": fields["refusal"]} if fields["refusal"] else {}
                usage = self._chunk([], usage=_usage(event)) if self._wants_usage else ""
                return f"{self._delta(refusal, reason=fields['finish_reason'], **extra(event))}{usage}data: [DONE]\n\n"
        return ""


def _logprobs(pieces: list[dict[str, Any]]) -> dict[str, Any] | None:
    content = [token for piece in pieces for token in piece.get("content") or ()]
    return {"content": content, "refusal": None} if content else None


def _usage(done: Event) -> dict[str, int]:
    total, prompt = done.fields["tokens_used"], done.fields["prompt_tokens"]
    return {"prompt_tokens": prompt, "completion_tokens": total - prompt, "total_tokens": total}


def extra(done: Event) -> dict[str, Any]:
    fields = {name: value for name, value in done.fields.items() if name not in _NOT_REPEATED}
    return {"recollect": fields | {"level": fields["level_used"]}}


class GatewayView(ApiView):
    """Lets a gateway key in without its header. The view must then find the user itself, or need none."""

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Request:
        request.names_user_in_body = True  # type: ignore[attr-defined]
        return super().initialize_request(request, *args, **kwargs)


class Completions(base.ChatView, GatewayView):
    @extend_schema(request=OpenApiTypes.OBJECT, responses=OpenApiTypes.OBJECT, examples=[_EXAMPLE], tags=["openai"])
    def post(self, request: Request) -> HttpResponseBase:
        """OpenAI's chat completions, streamed or not. The level and the sources are in an extra `recollect` object."""
        body, user = openai_parser.checked(request.data), user_of(request)
        chat = openai_parser.chat_request(user, body, request.headers)
        if gateway.is_gateway(user) and chat.reads:
            member = gateway.member(user, body.get("user") or body.get("safety_identifier") or "")
            chat = replace(chat, user=member)
        completion = _Completion(body)
        return base.Started(chat, completion.streamed if body.get("stream") else completion.whole)


def _models() -> list[dict[str, Any]]:
    names = dict.fromkeys([MODEL, WITHOUT_MEMORY, *configuration.model_names()])
    return [{"id": name, "object": "model", "created": 0, "owned_by": "recollect"} for name in names]


class Models(GatewayView):
    @extend_schema(operation_id="models_list", responses=OpenApiTypes.OBJECT, tags=["openai"])
    def get(self, request: Request) -> Response:
        """`recollect`, `recollect-no-memory`, and the model server's own names, which also have memory."""
        return Response({"object": "list", "data": _models()})


class OneModel(GatewayView):
    @extend_schema(responses=OpenApiTypes.OBJECT, tags=["openai"])
    def get(self, request: Request, name: str) -> Response:
        """One model."""
        for model in _models():
            if model["id"] == name:
                return Response(model)
        raise NotFound("There is no such model.", "model_not_found")
