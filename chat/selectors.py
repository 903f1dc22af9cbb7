"""Who else can read a chat, and which chats came from a client that cannot mark one as temporary."""

from collections import defaultdict
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from accounts.access import Scope
from accounts.models import Share
from chat.models import Turn

_RECENT = timedelta(days=7)


def other_readers(scope: Scope) -> dict[str, list[str]]:
    """For each shared workspace, by its name."""
    names, readers = scope.names, defaultdict(set)
    shares = Share.objects.filter(workspace__in=names)
    for workspace_id, *people in shares.values_list("workspace", "workspace__owner__username", "user__username"):
        readers[names[workspace_id]].update(people)
    return {name: sorted(people - {scope.user.username}) for name, people in readers.items()}


def turns_without_chat_id() -> QuerySet[Turn]:
    """From an OpenAI client that sent no id for its chat. Open WebUI marks a temporary chat only by that id."""
    return Turn.objects.filter(conversation__external_id=None).exclude(asked="")


def has_client_without_chat_ids(scope: Scope) -> bool:
    return turns_without_chat_id().filter(user=scope.user, updated_at__gte=timezone.now() - _RECENT).exists()
