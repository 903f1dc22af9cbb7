"""`/api/v1/sample`: a few made-up memories for a newcomer to try, kept apart in one workspace."""

import json
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Scope, scope_of
from accounts.authentication import user_of
from accounts.models import User
from core.api.views import ApiView
from memories.conversations import save_conversation
from memories.deletion.forgetting import forget_conversation, forget_memories
from memories.models import Memory
from memories.selectors import visible_conversations, visible_memories
from memories.services import Draft, add_memories

WORKSPACE = "sample"
# This prefix of external ids separates the sample from the user's own memories in that workspace.
_PREFIX = "recollect-sample-"
_SAMPLE = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))
QUESTIONS: list[str] = _SAMPLE["questions"]


def _draft(name: str, age: timedelta, **fields: Any) -> Draft:
    timestamp = timezone.now() - age
    return Draft(workspace=WORKSPACE, external_id=_PREFIX + name, timestamp=timestamp, anchor=False, **fields)


def sample_memories(scope: Scope) -> QuerySet[Memory]:
    return visible_memories(scope.within(WORKSPACE)).filter(external_id__startswith=_PREFIX)


def load_sample(*, user: User) -> None:
    notes = [
        _draft(f"note-{n}", timedelta(days=note["days_ago"]), content=note["content"], type=note.get("type", "note"))
        for n, note in enumerate(_SAMPLE["notes"])
    ]
    add_memories(user=user, drafts=notes)
    for n, talk in enumerate(_SAMPLE["conversations"]):
        messages = [
            _draft(f"talk-{n}-{m}", timedelta(days=talk["days_ago"], minutes=-m), **message)
            for m, message in enumerate(talk["messages"])
        ]
        save_conversation(
            user=user, messages=messages, external_id=f"{_PREFIX}talk-{n}", title=talk["title"], workspace=WORKSPACE
        )


@transaction.atomic
def remove_sample(*, user: User) -> None:
    """Leaves no tombstones, which would keep the sample from being loaded again."""
    scope = scope_of(user)
    for conversation in visible_conversations(scope.within(WORKSPACE)).filter(external_id__startswith=_PREFIX):
        forget_conversation(scope=scope, conversation=conversation, leave_marks=False)
    forget_memories(scope=scope, memories=sample_memories(scope), leave_marks=False)


class SampleSerializer(serializers.Serializer):
    workspace = serializers.CharField()
    questions = serializers.ListField(child=serializers.CharField(), help_text="Questions that the sample answers.")


class Sample(ApiView):
    @extend_schema(request=None, responses={201: SampleSerializer})
    def post(self, request: Request) -> Response:
        """Store made-up notes and conversations in the workspace `sample`. Doing it again adds nothing."""
        load_sample(user=user_of(request))
        return Response({"workspace": WORKSPACE, "questions": QUESTIONS}, status=201)

    @extend_schema(responses={204: None})
    def delete(self, request: Request) -> Response:
        """Remove the sample, and the replies that quoted it. Anything else in that workspace stays."""
        remove_sample(user=user_of(request))
        return Response(status=204)
