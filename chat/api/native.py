"""Recollect's own chat routes: `/api/v1/chat`, and the smaller `/api/v0.2/chat`."""

from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from accounts.authentication import user_of
from accounts.models import User
from chat.api import base
from chat.events import Event
from chat.runner import RunningTurn
from chat.types import SCENARIOS, ChatRequest, exchanges_of
from core.api.fields import Body, StrictBoolean, StrictChoice, StrictInteger, Text
from memories.api.fields import MAX_CONTENT_CHARS, WorkspaceName
from routing.api.responses import HitSerializer

_MAX_HISTORY = 2000


class SmallChatSerializer(Body):
    message = Text(max_length=MAX_CONTENT_CHARS, trim_whitespace=False)
    conversation_id = Text(required=False, allow_null=True, allow_blank=True, max_length=100)


class EarlierMessageSerializer(Body):
    role = StrictChoice(("user", "assistant"))
    content = Text(max_length=MAX_CONTENT_CHARS, trim_whitespace=False, allow_blank=True)


class ChatSerializer(SmallChatSerializer):
    stream = StrictBoolean(default=False, allow_null=True, help_text="Answer with server-sent events.")
    scenario = StrictChoice(SCENARIOS, required=False, allow_null=True)
    workspace = WorkspaceName(help_text="Narrows the search, and holds a new conversation.")
    replace = Text(
        required=False,
        allow_null=True,
        max_length=100,
        help_text="One of your messages in this conversation. This turn becomes its newest version.",
    )
    after = StrictInteger(
        required=False,
        allow_null=True,
        min_value=0,
        help_text="The position of the reply that this follows. By default, the end of the branch last shown.",
    )
    write_answer = StrictBoolean(
        default=False, allow_null=True, help_text="If a model is connected, it answers even where a quote would do."
    )
    model = Text(
        required=False,
        allow_null=True,
        allow_blank=True,
        max_length=200,
        help_text="One of the model server's own names, as in `/v1/models`. By default, the configured model.",
    )
    private = StrictBoolean(default=False, allow_null=True, help_text="Read memory, but store nothing.")
    history: serializers.ListSerializer = serializers.ListSerializer(
        child=EarlierMessageSerializer(),
        required=False,
        max_length=_MAX_HISTORY,
        help_text="A private chat's earlier messages.",
    )

    def validate(self, body: dict[str, Any]) -> dict[str, Any]:
        if body.get("history") and not body["private"]:
            raise serializers.ValidationError({"history": "Only for a private chat. Otherwise send conversation_id."})
        for name in ("replace", "after"):
            if body.get(name) not in (None, "") and (body["private"] or not body.get("conversation_id")):
                raise serializers.ValidationError({name: "Needs a conversation_id, and a chat that is not private."})
        return body


class SourceSerializer(HitSerializer):
    pinned = serializers.BooleanField(help_text="By the user. Any other anchor was found in what they said.")
    truncated = serializers.BooleanField(help_text="The memory is long, so `content` is only its excerpt.")


class SmallReplySerializer(serializers.Serializer):
    response = serializers.CharField()
    conversation_id = serializers.CharField(allow_null=True)


class ReplySerializer(SmallReplySerializer):
    message_id = serializers.CharField(allow_null=True, help_text="The reply, as a memory.")
    question_id = serializers.CharField(allow_null=True)
    position = serializers.IntegerField(allow_null=True, help_text="The reply's, in its conversation.")
    is_version = serializers.BooleanField(help_text="The turn stands beside an earlier one, on a new branch.")
    status = serializers.CharField(help_text="done, stopped or failed.")
    route = serializers.CharField()
    level_used = serializers.IntegerField()
    sources = serializers.ListField(child=serializers.CharField())
    memories = SourceSerializer(many=True, help_text="The sources, with their text.")
    tokens_used = serializers.IntegerField()
    tokens_estimated = serializers.BooleanField(help_text="The model's server did not report them all.")
    latency_ms = serializers.FloatField()
    degraded = serializers.BooleanField(help_text="The model or the search did not work.")
    notice = serializers.CharField(allow_null=True)
    explanation = serializers.CharField()
    model = serializers.CharField(allow_null=True)
    choices = serializers.ListField(child=serializers.CharField(), help_text="Answers to a question that it asks.")
    forget_preview = serializers.CharField(allow_null=True, help_text="The address of the preview that awaits a yes.")
    domain = serializers.CharField(allow_null=True)
    activity = serializers.ListField(child=serializers.DictField(), help_text="Its tool calls and handoffs, in order.")
    changes = serializers.ListField(child=serializers.DictField(), help_text="To threads, plans, pages and links.")
    images = serializers.ListField(child=serializers.CharField())
    forgotten = serializers.ListField(child=serializers.CharField())


def chat_request(user: User, body: dict[str, Any]) -> ChatRequest:
    names = ("conversation_id", "workspace", "replace", "scenario", "model")
    named: dict[str, Any] = {name: body.get(name) or None for name in names}
    history = exchanges_of([dict(each) for each in body["history"] if each["content"]]) if body.get("history") else None
    return ChatRequest(
        user,
        body["message"],
        after=body.get("after"),
        writes=not body.get("private"),
        write_answer=bool(body.get("write_answer")),
        history=history,
        **named,
    )


def _as_event(event: Event) -> str:
    return f"event: {event.type}\n{base.data_line(event.as_json())}"


async def _whole(running: RunningTurn) -> HttpResponseBase:
    last = await base.first_event(running)
    return base.json_response(last.fields) if last.type == "done" else base.error_response(last)


async def _streamed(running: RunningTurn) -> HttpResponseBase:
    first = await base.first_event(running, "route")
    return base.error_response(first) if first.type == "error" else base.event_stream(running, _as_event)


async def _small(running: RunningTurn) -> HttpResponseBase:
    last = await base.first_event(running)
    if last.type == "error":
        return base.error_response(last)
    return base.json_response({name: last.fields[name] for name in ("response", "conversation_id")})


class Chat(base.ChatView):
    @extend_schema(request=ChatSerializer, responses=ReplySerializer, tags=["chat"])
    def post(self, request: Request) -> HttpResponseBase:
        """Say something. With `stream`, the answer is the websocket's events, as server-sent events."""
        body = self.read(ChatSerializer)
        return base.Started(chat_request(user_of(request), body), _streamed if body["stream"] else _whole)


class SmallChat(base.ChatView):
    @extend_schema(operation_id="chat_v0_2", request=SmallChatSerializer, responses=SmallReplySerializer, tags=["chat"])
    def post(self, request: Request) -> HttpResponseBase:
        """Say something, and get only the reply."""
        return base.Started(chat_request(user_of(request), self.read(SmallChatSerializer)), _small)
