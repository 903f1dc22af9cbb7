"""Conversations as the chat page shows them: searchable, and with how each reply came about."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Scope
from chat import closing, deletion, transcripts
from chat import selectors as chat_selectors
from chat.commands import pending_preview
from chat.events import choices_after, present_hits
from chat.models import Feedback, Status, Turn
from core.api.fields import Body, StrictInteger, StrictSerializer, Text
from core.api.pagination import PageQuery, page, page_of
from core.api.views import ApiView
from memories import selectors
from memories.api.fields import MAX_TOPIC_CHARS, Moment, WorkspaceName
from memories.api.serializers import present_memory
from memories.api.views import scope_for
from memories.ids import memory_pk
from memories.models import Conversation, Memory, MemoryType
from memories.search_results import holds_words_or_parts


class ChatQuery(PageQuery):
    q = Text(required=False, allow_blank=True, max_length=MAX_TOPIC_CHARS, help_text="Words or parts of them.")
    workspace = WorkspaceName()


class BranchQuery(StrictSerializer):
    through = serializers.IntegerField(required=False, min_value=0, help_text="Give the branch with this position.")
    message = Text(required=False, max_length=100, help_text="Or the branch with this message.")


class BranchSerializer(Body):
    through = StrictInteger(min_value=0, help_text="One of a message's `versions`.")


class DeletionQuery(StrictSerializer):
    keep_work = serializers.BooleanField(default=True, help_text="The plan items, threads and pages made in it.")


class ChatHeadingSerializer(serializers.Serializer):
    id = serializers.CharField()
    title = serializers.CharField(help_text="Its first words, if it has none.")
    workspace = serializers.CharField()
    updated_at = Moment()


def _headings(conversations: Sequence[Conversation], scope: Scope) -> list[dict[str, Any]]:
    titles = chat_selectors.titles_of(conversations)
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
        chats = chat_selectors.listed_chats(scope)
        if text := query.get("q"):
            said = selectors.visible_memories(scope).filter(holds_words_or_parts(scope, text), type=MemoryType.MESSAGE)
            chats = chats.filter(Q(title__icontains=text) | Q(pk__in=said.values("conversation")))
        return page(request, selectors.with_first_words(chats), query, lambda rows: _headings(list(rows), scope))


def _details(turn: Turn, sources: dict[int, Memory], scope: Scope) -> dict[str, Any]:
    return {
        "status": Status.STOPPED if turn.is_abandoned else turn.status,
        "route": turn.route,
        "level_used": turn.level,
        "tokens_used": turn.tokens_used,
        "tokens_estimated": bool(turn.trace and turn.trace.tokens_estimated),
        "latency_ms": turn.latency_ms,
        "degraded": turn.degraded,
        "notice": turn.notice or None,
        "explanation": turn.explanation,
        "model": turn.model or None,
        "memories": present_hits(closing.shown_sources(turn, sources), scope),
        "choices": choices_after(turn.route, is_waiting=bool(turn.waiting)),
        "forget_preview": pending_preview(turn, scope.user),
        "domain": turn.domain or None,
        "activity": turn.activity,
    }


def _present(conversation: Conversation, scope: Scope, through: int | None) -> dict[str, Any]:
    branch, entries = transcripts.read_branch(conversation, through)
    turns, workspaces = [entry.turn for entry in entries if entry.turn], scope.names
    sources = selectors.visible_memories(scope).in_bulk({source[0] for turn in turns for source in turn.sources})
    thumbs = Feedback.objects.filter(user=scope.user, message__conversation=conversation)
    helpful = dict(thumbs.values_list("message", "helpful"))
    rating = conversation.ratings.filter(user=scope.user).values("rating", "goal_met").first()

    def present(entry: transcripts.Entry) -> dict[str, Any]:
        message, turn = entry.message, entry.turn
        return {
            **(present_memory(message, workspaces) if message else {"id": None, "role": "assistant", "content": ""}),
            "position": entry.position,
            "versions": entry.versions,
            "turn": _details(turn, sources, scope) if turn and (turn.route or not message) else None,
            "helpful": helpful.get(message.pk) if message else None,
        }

    return {
        **_headings([conversation], scope)[0],
        **(rating or {"rating": None, "goal_met": None}),
        "can_write": scope.can_write(conversation.workspace_id),
        "readers": chat_selectors.other_readers(scope).get(workspaces[conversation.workspace_id], []),
        "has_no_chat_id": chat_selectors.turns_without_chat_id().filter(conversation=conversation).exists(),
        "running": any(turn.status == Status.RUNNING and not turn.is_abandoned for turn in turns),
        "scenario": (turns and turns[-1].scenario) or None,
        "end": branch.end,
        "messages": [present(entry) for entry in entries],
    }


class OneChat(ApiView):
    @extend_schema(parameters=[BranchQuery], responses=OpenApiTypes.OBJECT, tags=["chat"])
    def get(self, request: Request, id: str) -> Response:
        """The messages of one branch. Each reply from live chat has a `turn`, with its level, time and sources."""
        scope, query = scope_for(request), self.read_query(BranchQuery)
        conversation = selectors.get_conversation(scope, id)
        named = conversation.messages.filter(pk=memory_pk(query.get("message", "")) or 0)
        through = query.get("through", named.values_list("position", flat=True).first())
        return Response(_present(conversation, scope, through))

    @extend_schema(request=BranchSerializer, responses=OpenApiTypes.OBJECT, tags=["chat"])
    def patch(self, request: Request, id: str) -> Response:
        """Show another version from now on. Nothing that a turn did or told changes."""
        scope, through = scope_for(request), self.read(BranchSerializer)["through"]
        conversation = selectors.get_conversation(scope, id)
        transcripts.show_branch(scope=scope, conversation=conversation, through=through)
        return Response(_present(conversation, scope, None))

    @extend_schema(parameters=[DeletionQuery], responses={204: None}, tags=["chat"])
    def delete(self, request: Request, id: str) -> Response:
        """Forget a conversation. Unlike `DELETE /v1/conversations/ID`, this keeps the work made in it by default."""
        scope, keep_work = scope_for(request), self.read_query(DeletionQuery)["keep_work"]
        deletion.delete_chat(scope=scope, conversation=selectors.get_conversation(scope, id), keep_work=keep_work)
        return Response(status=204)
