import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework.request import Request

from accounts import gateway
from accounts.authentication import user_of
from chat import stored_responses
from chat.api import base, openai, openai_parser
from chat.api.responses import parser
from chat.api.responses.fields import Item, optional, refuse
from chat.api.responses.output import Output
from chat.api.responses.tools import Tools
from chat.events import Event
from chat.runner import RunningTurn
from chat.stored_responses import Previous, ResponseId
from chat.types import ChatRequest, Message
from core import executors

logger = logging.getLogger(__name__)

_EXAMPLE = OpenApiExample("A question", {"model": openai_parser.MODEL, "input": "Where is the key?"}, request_only=True)


@dataclass
class _Reply:
    body: Item
    tools: Tools
    chat: ChatRequest
    system: Sequence[Message]  # those in the input, which a later response inherits
    previous: Previous | None
    is_stored: bool

    async def respond(self, running: RunningTurn) -> HttpResponseBase:
        # Until something is written, a failure can still have its proper status.
        kinds = ("token", "calls", "thinking", "tool", "handoff") if self.body.get("stream") else ()
        first = await base.first_event(running, *kinds)
        if first.type == "error":
            return base.error_response(first)
        place = (await base.first_event(running, "route")).fields
        is_stored = self.is_stored and bool(place["conversation_id"])
        response_id = ResponseId(place["conversation_id"], place["position"]) if is_stored else ResponseId()
        output = Output(str(response_id), self.body, self.tools, is_stored=is_stored)

        def render(event: Event) -> str:
            return "".join(f"event: {each['type']}\n{base.data_line(each)}" for each in output.add(event))

        async def store(last: Event) -> None:
            if is_stored and last.type == "done":
                await self._store(response_id, output.reply(last))

        if self.body.get("stream"):
            return base.event_stream(running, render, before_last=store)
        for event in running.events:
            output.add(event)
        await store(first)
        return base.json_response(output.response)

    async def _store(self, response_id: ResponseId, reply: Message) -> None:
        try:
            await executors.run(stored_responses.store, response_id, self.chat, self.system, reply, self.previous)
        except Exception:  # the reply matters more, and the transcript can continue it
            logger.exception("A response could not be stored.")


class Responses(base.ChatView, openai.GatewayView):
    @extend_schema(request=OpenApiTypes.OBJECT, responses=OpenApiTypes.OBJECT, examples=[_EXAMPLE], tags=["openai"])
    def post(self, request: Request) -> HttpResponseBase:
        """OpenAI's Responses API, streamed or not. The level and the sources are in an extra `recollect` object."""
        body, user = openai_parser.cleaned(request.data), user_of(request)
        previous: Previous | None = None
        name = optional(body, "", "user", str) or optional(body, "", "safety_identifier", str)
        if previous_id := optional(body, "", "previous_response_id", str):
            user = gateway.member(user, name) if gateway.is_gateway(user) else user
            if not (previous := stored_responses.find(user, previous_id)):
                problem = "There is no such response. One that was made without memory or `store` cannot be continued."
                refuse("previous_response_id", problem, "previous_response_not_found")
        tools = Tools.of(body)
        messages = parser.read_messages(body, request.headers, previous.messages if previous else ())
        chat = parser.chat_request(user, body, request.headers, messages, tools)
        if gateway.is_gateway(user) and chat.reads:
            chat = replace(chat, user=gateway.member(user, name))
        if previous and chat.writes:
            chat = stored_responses.placed_after(previous, chat)
        system = [each for each in messages if each["role"] == "system"]
        is_stored = "store" not in body or optional(body, "", "store", bool)
        return base.Started(parser.for_model(chat), _Reply(body, tools, chat, system, previous, is_stored).respond)
