"""Summarizes idle conversations. The messages stay, and forgetting any of them deletes the summary."""

from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from chat.models import Status, Turn
from inference import metering
from inference.encoder import current_encoder
from inference.llm import client
from inference.tokens import estimate_tokens
from memories.branches import shown_messages
from memories.deletion import forgetting
from memories.indexing import entries
from memories.key_sentences import key_sentences
from memories.models import Conversation, Memory, MemoryType
from memories.services import insert

_MIN_MESSAGES = 2
_SUMMARY_TOKENS = 250
_READ_TOKENS = 2400  # with the instructions and the summary, within the smallest usual context


def idle_conversations() -> QuerySet[Conversation]:
    """Only those of live chat: summarizing a whole import would cost a model call for each of its conversations."""
    turns = Turn.objects.filter(conversation=OuterRef("pk"))
    return Conversation.objects.filter(
        Exists(turns),
        ~Exists(turns.filter(Q(status=Status.RUNNING) | ~Q(to_index=[]))),
        updated_at__lt=timezone.now() - timedelta(seconds=settings.RECOLLECT_IDLE),
        summarized_to__lt=F("next_position"),
    ).order_by("-updated_at")


def _write(messages: Sequence[Memory]) -> tuple[str, str]:
    """The text, and how it was made."""
    said = [(message.role or "user", message.content) for message in messages]
    is_short = sum(estimate_tokens(text) for _, text in said) <= _READ_TOKENS
    lines = [(role, " ".join(text.split())) for role, text in (said if is_short else key_sentences(said, _READ_TOKENS))]
    try:
        system = render_to_string("prompts/conversation_system.txt").strip()
        prompt = render_to_string("prompts/conversation.txt", {"lines": lines}).strip()
        return client.complete(system=system, user=prompt, max_tokens=_SUMMARY_TOKENS).text, "model"
    except client.ModelFailure:
        picked = key_sentences(said, _SUMMARY_TOKENS)
        return "\n".join(f"{role.capitalize()}: {sentence}" for role, sentence in picked), "extractive"


def summarize(conversation: Conversation) -> Memory | None:
    spoken = shown_messages(conversation).filter(indexed=True)
    messages = list(spoken)
    with metering.measure(metering.Purpose.SUMMARY, metering.Payer(conversation.owner_id)):
        text, method = _write(messages) if len(messages) >= _MIN_MESSAGES else ("", "")
    summary = Memory(
        owner_id=conversation.owner_id,
        workspace_id=conversation.workspace_id,
        type=MemoryType.SUMMARY,
        content=text,
        timestamp=conversation.updated_at,
        metadata={"conversation": conversation.public_id, "method": method},
    )
    prepared = entries.prepare([summary], current_encoder()) if text else []
    with transaction.atomic():
        entries.lock_workspaces([conversation.workspace_id])
        current = Conversation.objects.filter(pk=conversation.pk, workspace=conversation.workspace_id).first()
        if current is None or list(spoken.values_list("pk", "content")) != [(m.pk, m.content) for m in messages]:
            return None  # something was forgotten, changed or said while this was being written
        forgetting.discard([current.summary_id] if current.summary_id else [])
        insert(prepared)
        if text:
            summary.sources.add(*messages)
        current.summary, current.summarized_to = summary if text else None, conversation.next_position
        current.save(update_fields=["summary", "summarized_to"])
        return current.summary
