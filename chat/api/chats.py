"""Conversations as the chat page shows them: searchable, and with how each reply came about."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Left
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Scope
from chat import closing, erasing
from chat.events import present_hits
from chat.models import Feedback, Status, Turn
from chat.plans import choices_after
from memories import selectors
from memories.api.fields import LONGEST_TOPIC, Moment, WorkspaceName
from memories.api.shapes import present_memory
from memories.api.views import scope_for
from memories.models import Conversation, Memory
from restapi.fields import Closed, Text
from restapi.paging import PageQuery, page, page_of
from restapi.views import ApiView
from routing.grammar.talk import is_small_talk

_OPENING = 10  # messages among which one is sought to name a chat by


class ChatQuery(PageQuery):
    q = Text(required=False, allow_blank=True, max_length=LONGEST_TOPIC, help_text="In the title or a message.")
    workspace = WorkspaceName()


class DeletionQuery(Closed):
    keep_work = serializers.BooleanField(default=True, help_text="The plan items, threads and pages made in it.")


class ChatHeadingSerializer(serializers.Serializer):
    id = serializers.CharField()
    title = serializers.CharField(help_text="Its first words, if it has none.")
    workspace = serializers.CharField()
    updated_at = Moment()


def _titles(conversations: Sequence[Conversation]) -> dict[int, str]:
    """A list of chats that are all called "hi" is no use, so one that opens so goes by what was said next."""
    titles = {each.pk: selectors.title_of(each) for each in conversations}
    greeted = [each.pk for each in conversations if not each.title and is_small_talk(titles[each.pk])]
    opening = Memory.objects.filter(conversation__in=greeted, role="user", position__lt=_OPENING).order_by("-position")
    said = opening.values_list("conversation", Left("content", 200))
    return titles | {pk: selectors.as_title(words) for pk, words in said if not is_small_talk(words)}


def _headings(conversations: Sequence[Conversation], scope: Scope) -> list[dict[str, Any]]:
    titles = _titles(conversations)
    return [
        {
            "id": each.public_id,
            "title": titles[each.pk],
            "workspace": scope.names[each.workspace_id],
            "updated_at": Moment().to_representation(each.updated_at),
        }
        for each in conversations
    ]


class Chats(ApiView):
    @extend_schema(
        operation_id="chats_list", parameters=[ChatQuery], responses=page_of(ChatHeadingSerializer), tags=["chat"]
    )
    def get(self, request: Request) -> Response:
        """Conversations, the most recently active first."""
        query = self.read_query(ChatQuery)
        scope = scope_for(request).within(query.get("workspace"))
        is_not_emptied = Exists(Memory.objects.filter(conversation=OuterRef("pk")))
        chats = selectors.visible_conversations(scope).filter(is_not_emptied).order_by("-updated_at", "-pk")
        if text := query.get("q"):
            # The index knows whole words, and only indexed messages. A title may be the start of any first message.
            literal = (Q(indexed=False) | Q(position=0)) & Q(content__icontains=text)
            messages = selectors.visible_memories(scope)
            by_word, by_letter = messages.filter(selectors.holds_every_word(scope, text)), messages.filter(literal)
            holding = Q(pk__in=by_word.values("conversation")) | Q(pk__in=by_letter.values("conversation"))
            chats = chats.filter(Q(title__icontains=text) | holding)
        return page(request, selectors.with_first_words(chats), query, lambda rows: _headings(list(rows), scope))


def _is_running(turn: Turn) -> bool:
    return turn.status == Status.RUNNING and timezone.now() - turn.updated_at < closing.ABANDONED_AFTER


def _details(turn: Turn, sources: dict[int, Memory], scope: Scope) -> dict[str, Any]:
    return {
        "status": Status.STOPPED if turn.status == Status.RUNNING and not _is_running(turn) else turn.status,
        "route": turn.route,
        "level_used": turn.level,
        "tokens_used": turn.tokens_used,
        "latency_ms": turn.latency_ms,
        "degraded": turn.degraded,
        "notice": turn.notice or None,
        "explanation": turn.explanation,
        "model": turn.model or None,
        "memories": present_hits(closing.shown_sources(turn, sources), scope),
        "choices": choices_after(turn.route, has_offer=bool(turn.offer_id or turn.waiting)),
        "domain": turn.domain or None,
        "activity": turn.activity,
    }


class OneChat(ApiView):
    @extend_schema(responses=OpenApiTypes.OBJECT, tags=["chat"])
    def get(self, request: Request, id: str) -> Response:
        """A conversation's messages. Each reply from live chat has a `turn`, with its level, time and sources."""
        scope = scope_for(request)
        conversation, workspaces = selectors.get_conversation(scope, id), scope.names
        turns = list(conversation.turns.all())
        sources = selectors.visible_memories(scope).in_bulk({source[0] for turn in turns for source in turn.sources})
        details = {turn.reply_id: _details(turn, sources, scope) for turn in turns if turn.reply_id and turn.route}
        thumbs = Feedback.objects.filter(user=scope.user, message__conversation=conversation)
        helpful = dict(thumbs.values_list("message", "helpful"))
        rating = conversation.ratings.filter(user=scope.user).values("rating", "goal_met").first()
        messages = [
            present_memory(message, workspaces) | {"turn": details.get(message.pk), "helpful": helpful.get(message.pk)}
            for message in conversation.messages.order_by("position")
        ]
        last = max(turns, key=lambda turn: turn.position, default=None)
        state = {
            "can_write": scope.can_write(conversation.workspace_id),
            "running": any(map(_is_running, turns)),
            "scenario": (last and last.scenario) or None,
        }
        rated = dict(rating or {"rating": None, "goal_met": None})
        return Response(_headings([conversation], scope)[0] | state | rated | {"messages": messages})

    @extend_schema(parameters=[DeletionQuery], responses={204: None}, tags=["chat"])
    def delete(self, request: Request, id: str) -> Response:
        """Forget a conversation. Unlike `DELETE /v1/conversations/ID`, this keeps the work made in it by default."""
        scope, keep_work = scope_for(request), self.read_query(DeletionQuery)["keep_work"]
        erasing.delete_chat(scope=scope, conversation=selectors.get_conversation(scope, id), keep_work=keep_work)
        return Response(status=204)
