from typing import Any

from drf_spectacular.utils import OpenApiParameter, PolymorphicProxySerializer, extend_schema
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Scope, scope_for_adding, scope_of
from accounts.authentication import user_of
from core.api.pagination import PageQuery, page, page_of
from core.api.views import ApiView
from memories import selectors
from memories.api.serializers import (
    MAX_MEMORIES,
    ConversationQuery,
    ConversationSerializer,
    MemoryChangeSerializer,
    MemoryQuery,
    MemorySerializer,
    NewConversationSerializer,
    RenameSerializer,
    SavedTranscriptSerializer,
    SurroundingsSerializer,
    TranscriptSerializer,
    filters_from,
    present_conversation,
    present_memories,
    present_memory,
    present_transcript,
)
from memories.conversations import is_stored, rename_conversation, save_conversation
from memories.deletion import forgetting
from memories.services import Draft, add_memories, update_memory
from memories.versions import history_of

_ONE_OR_MANY = PolymorphicProxySerializer(
    "OneOrMoreMemories", [MemorySerializer, MemorySerializer(many=True)], resource_type_field_name=None, many=False
)
_MEMORY_PAGE = page_of(MemorySerializer)


def scope_for(request: Request) -> Scope:
    return scope_of(user_of(request))


class Memories(ApiView):
    @extend_schema(
        operation_id="memories_list",
        parameters=[MemoryQuery, OpenApiParameter("metadata", exclude=True)],  # a URL gives it key by key
        responses=_MEMORY_PAGE,
    )
    def get(self, request: Request) -> Response:
        """List memories, newest first. Pages and summaries are left out unless that type is asked for.

        `metadata.KEY=VALUE` keeps those whose metadata has that value there, or a list that holds it.
        """
        query = self.read_query(MemoryQuery)
        scope = scope_for(request).within(query.get("workspace"))
        memories = selectors.find_memories(scope, filters_from(query))
        return page(request, memories, query, lambda rows: present_memories(rows, scope))

    @extend_schema(request=_ONE_OR_MANY, responses={201: _ONE_OR_MANY})
    def post(self, request: Request) -> Response:
        """Store one memory, or a list of up to 1,000: all or none. They are searchable when this returns."""
        is_list = isinstance(request.data, list)
        if is_list and not 0 < len(request.data) <= MAX_MEMORIES:
            raise ValidationError(f"A list must hold 1 to {MAX_MEMORIES:,} memories, not {len(request.data):,}.")
        given = self.read(MemorySerializer, many=True) if is_list else [self.read(MemorySerializer)]
        memories = add_memories(user=user_of(request), drafts=[Draft(**fields) for fields in given], waits=is_list)
        stored = present_memories(memories, scope_for_adding(user_of(request)))
        return Response(stored if is_list else stored[0], status=201)


class OneMemory(ApiView):
    @extend_schema(responses=MemorySerializer)
    def get(self, request: Request, id: str) -> Response:
        """One memory."""
        scope = scope_for(request)
        return Response(present_memory(selectors.get_memory(scope, id), scope.names))

    @extend_schema(request=MemoryChangeSerializer, responses=MemorySerializer)
    def patch(self, request: Request, id: str) -> Response:
        """Change the given fields. The memory is indexed again."""
        scope = scope_for(request)
        memory = selectors.get_memory(scope, id)
        changes = self.read(MemoryChangeSerializer, partial=True)
        forgets = not changes.pop("keep_version", False)
        if changes.get("timestamp", True) is None:
            raise ValidationError({"timestamp": "Must not be null."})
        memory = update_memory(scope=scope, memory=memory, changes=changes, forgets=forgets)
        return Response(present_memory(memory, scope_for(request).names))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        """Delete a memory, and all that was derived from it."""
        scope = scope_for(request)
        forgetting.forget_memories(scope=scope, memories=[selectors.get_memory(scope, id)])
        return Response(status=204)


class History(ApiView):
    @extend_schema(operation_id="memories_history", parameters=[PageQuery], responses=_MEMORY_PAGE)
    def get(self, request: Request, id: str) -> Response:
        """A memory with its earlier and later versions, oldest first."""
        scope = scope_for(request)
        history = history_of(scope, selectors.get_memory(scope, id))
        return page(request, history, self.read_query(PageQuery), lambda rows: present_memories(rows, scope))


class Surroundings(ApiView):
    @extend_schema(responses=SurroundingsSerializer)
    def get(self, request: Request, id: str) -> Response:
        """A memory, with the three messages on each side of it."""
        scope = scope_for(request)
        memory = selectors.get_memory(scope, id)
        before, after = selectors.messages_beside(scope, memory, 3)
        conversation = memory.conversation
        return Response(
            {
                "memory": present_memory(memory, scope.names),
                "can_write": scope.can_write(memory.workspace_id),
                "pinned": memory.pinned,
                "conversation": conversation
                and {"id": conversation.public_id, "title": selectors.title_of(conversation)},
                "before": present_memories(before, scope),
                "after": present_memories(after, scope),
            }
        )


class Conversations(ApiView):
    @extend_schema(
        operation_id="conversations_list",
        parameters=[ConversationQuery],
        responses=page_of(ConversationSerializer),
    )
    def get(self, request: Request) -> Response:
        """List conversations, the most recently active first."""
        query = self.read_query(ConversationQuery)
        scope = scope_for(request).within(query.get("workspace"))

        def present(rows: list[Any]) -> list[dict[str, Any]]:
            return [present_conversation(row, scope, row.message_count) for row in rows]

        return page(request, selectors.list_conversations(scope, query.get("external_id")), query, present)

    @extend_schema(request=NewConversationSerializer, responses={201: SavedTranscriptSerializer})
    def post(self, request: Request) -> Response:
        """Store a conversation. Sending it again adds only the new messages. It is searchable when this returns."""
        given = self.read(NewConversationSerializer)
        messages = [Draft(**fields) for fields in given.pop("messages")]
        saved = save_conversation(user=user_of(request), messages=messages, **given)
        transcript = present_transcript(saved.conversation, scope_for(request))
        skipped = sum(not is_stored(message) for message in messages)
        return Response(
            {**transcript, "added": saved.added, "forgotten": saved.forgotten, "skipped": skipped}, status=201
        )


class OneConversation(ApiView):
    @extend_schema(responses=TranscriptSerializer)
    def get(self, request: Request, id: str) -> Response:
        """One conversation, with its messages in order."""
        scope = scope_for(request)
        return Response(present_transcript(selectors.get_conversation(scope, id), scope))

    @extend_schema(request=RenameSerializer, responses=ConversationSerializer)
    def patch(self, request: Request, id: str) -> Response:
        """Rename a conversation."""
        scope = scope_for(request)
        conversation = selectors.get_conversation(scope, id)
        rename_conversation(scope=scope, conversation=conversation, **self.read(RenameSerializer))
        return Response(present_conversation(conversation, scope, conversation.messages.count()))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        """Delete a conversation, its messages, and all that was derived from them."""
        scope = scope_for(request)
        forgetting.forget_conversation(scope=scope, conversation=selectors.get_conversation(scope, id))
        return Response(status=204)
