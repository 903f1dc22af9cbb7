"""The list of chats, who else can read one, and which came from a client that cannot mark one as temporary."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Left
from django.utils import timezone

from accounts.access import Scope
from accounts.models import Share
from chat.models import Turn
from memories.models import Conversation, Memory
from memories.selectors import as_title, title_of, visible_conversations
from routing.grammar.dialogue import is_small_talk

_RECENT = timedelta(days=7)
_OPENING = 10  # a chat's title comes from one of its first messages


def listed_chats(scope: Scope) -> QuerySet[Conversation]:
    """The most recently active first, without those that forgetting has emptied."""
    is_not_emptied = Exists(Memory.objects.filter(conversation=OuterRef("pk")))
    return visible_conversations(scope).filter(is_not_emptied).order_by("-updated_at", "-pk")


def titles_of(conversations: Sequence[Conversation]) -> dict[int, str]:
    """An untitled chat that opens with small talk is named after the first message that is not."""
    titles = {each.pk: title_of(each) for each in conversations}
    greeted = [each.pk for each in conversations if not each.title and is_small_talk(titles[each.pk])]
    opening = Memory.objects.filter(conversation__in=greeted, role="user", position__lt=_OPENING).order_by("-position")
    said = opening.values_list("conversation", Left("content", 200))
    return titles | {pk: as_title(words) for pk, words in said if not is_small_talk(words)}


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
