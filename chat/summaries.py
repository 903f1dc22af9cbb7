"""Summarizes conversations. The messages stay, and forgetting any of them deletes the summary.

With a model, the same call annotates the conversation's statements.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from accounts.access import scope_of
from chat import annotations
from chat.annotations import Listing
from chat.models import Status, Turn
from inference import metering
from inference.encoder import current_encoder
from inference.llm import budget, client, configuration
from inference.llm.errors import EmptyReply, Rejected
from inference.llm.redaction import disclosing
from inference.llm.window import SMALL_WINDOW, context_window
from inference.tokens import estimate_tokens
from memories.branches import shown_messages
from memories.deletion import forgetting
from memories.indexing import entries
from memories.key_sentences import key_sentences
from memories.models import Conversation, Memory, MemoryType
from memories.secrets import disclosure_for
from memories.services import insert

_MIN_MESSAGES = 2
_SUMMARY_TOKENS = 250
_READ_TOKENS = 2400  # of the messages, at most
_MIN_READ_TOKENS = 300
_INSTRUCTION_TOKENS = 350  # with the example
_LISTED_TOKENS, _ANNOTATION_TOKENS = 20, 40  # for each statement, in the prompt and in the reply
_FEW_STATEMENTS, _MANY_STATEMENTS = 16, 40


class OverBudget(Exception):
    """The call would exceed today's budget."""


@dataclass(frozen=True)
class _Written:
    text: str = ""
    by_model: bool = False
    is_postponed: bool = False  # the model is to write it again when the budget allows


def idle_conversations() -> QuerySet[Conversation]:
    """Only those of live chat. The others wait until their owner asks: see `chat.backlog`."""
    turns = Turn.objects.filter(conversation=OuterRef("pk"))
    return Conversation.objects.filter(
        Exists(turns),
        ~Exists(turns.filter(Q(status=Status.RUNNING) | ~Q(to_index=[]))),
        updated_at__lt=timezone.now() - timedelta(seconds=settings.RECOLLECT_IDLE),
        summarized_to__lt=F("next_position"),
    ).order_by("-updated_at")


def postponed_conversations() -> QuerySet[Conversation]:
    """Those that got an extractive summary only because the day's budget was spent."""
    waiting = Conversation.objects.filter(summary__metadata__postponed=True, summarized_to=F("next_position"))
    return waiting.order_by("updated_at")


def _window() -> int:
    return min(map(context_window, configuration.endpoints()), default=SMALL_WINDOW)


def most_statements() -> int:
    """That one call annotates."""
    return _MANY_STATEMENTS if _window() >= 2 * SMALL_WINDOW else _FEW_STATEMENTS


def estimate_call(characters: int, statements: int) -> int:
    """The tokens of one conversation's call, prompt and reply together."""
    listed = statements * (_LISTED_TOKENS + _ANNOTATION_TOKENS)
    return _INSTRUCTION_TOKENS + min(characters // 4, _READ_TOKENS) + listed + _SUMMARY_TOKENS


def _said(messages: Sequence[Memory]) -> list[tuple[str, str]]:
    return [(message.role or "user", message.content) for message in messages]


def _extractive(messages: Sequence[Memory], *, is_postponed: bool = False) -> _Written:
    picked = key_sentences(_said(messages), _SUMMARY_TOKENS) if len(messages) >= _MIN_MESSAGES else []
    return _Written("\n".join(f"{role.capitalize()}: {sentence}" for role, sentence in picked), False, is_postponed)


def _prompt(messages: Sequence[Memory], listing: Listing, reply_tokens: int) -> str:
    listed = {
        name: [(label, annotations.shown_text(each)) for label, each in statements.items()]
        for name, statements in (("numbered", listing.numbered), ("earlier", listing.earlier))
    }
    room = _window() - reply_tokens - _INSTRUCTION_TOKENS - estimate_tokens(str(listed))
    said, tokens = _said(messages), max(min(room * 9 // 10, _READ_TOKENS), _MIN_READ_TOKENS)
    is_short = sum(estimate_tokens(text) for _, text in said) <= tokens
    lines = [(role, " ".join(text.split())) for role, text in (said if is_short else key_sentences(said, tokens))]
    return render_to_string("prompts/conversation.txt", {"lines": lines, **listed}).strip()


def _ask_model(conversation: Conversation, messages: Sequence[Memory], share: float | None) -> _Written:
    """Stores the annotations, and returns the summary. Raises OverBudget or ModelFailure."""
    is_fiction = Turn.objects.filter(conversation=conversation).exclude(scenario="").exists()
    listing = annotations.list_statements([] if is_fiction else messages, most_statements())
    if len(messages) < _MIN_MESSAGES and not listing.numbered:
        return _Written()
    reply_tokens = _SUMMARY_TOKENS + _ANNOTATION_TOKENS * len(listing.numbered)
    system = render_to_string("prompts/conversation_system.txt", {"numbered": bool(listing.numbered)}).strip()
    prompt = _prompt(messages, listing, reply_tokens)
    if share is not None and not budget.allows(
        _INSTRUCTION_TOKENS + estimate_tokens(prompt) + reply_tokens, share=share
    ):
        raise OverBudget
    with (
        metering.measure(metering.Purpose.SUMMARY, metering.Payer(conversation.owner_id)),
        disclosing(disclosure_for(scope_of(conversation.owner), "")),
    ):
        if listing.numbered:
            example = annotations.example()
            reply = client.complete_by_example(system=system, example=example, user=prompt, max_tokens=reply_tokens)
        else:
            reply = client.complete(system=system, user=prompt, max_tokens=reply_tokens)
    annotations.store(annotations.annotations_in(reply.text, listing, messages))
    text = annotations.summary_in(reply.text, listing, messages) if len(messages) >= _MIN_MESSAGES else ""
    return _Written(text, by_model=True) if text else _extractive(messages)


def _spoken(conversation: Conversation) -> QuerySet[Memory]:
    return shown_messages(conversation).filter(indexed=True)


def summarize(conversation: Conversation) -> Memory | None:
    """For an idle chat. It gets a summary now: an extractive one, if the model cannot or may not write it."""
    messages = list(_spoken(conversation))
    may_ask = client.is_configured() and not any(message.withheld for message in messages)
    try:
        written = _ask_model(conversation, messages, share=1) if may_ask else _extractive(messages)
    except OverBudget:
        written = _extractive(messages, is_postponed=True)
    except client.ModelFailure:
        written = _extractive(messages)
    return _store(conversation, messages, written)


def catch_up(conversation: Conversation, *, share: float | None, is_asked: bool) -> None:
    """For a conversation that can wait: raises OverBudget, or ModelFailure in an outage, and then changes nothing.

    It may use that `share` of the budget, or any amount if that is None. Imported text is read only if `is_asked`.
    """
    messages = list(_spoken(conversation))
    may_ask = is_asked or not any(message.withheld for message in messages)
    try:
        written = _ask_model(conversation, messages, share) if may_ask else _extractive(messages)
    except (Rejected, EmptyReply):  # it would fail again
        written = _extractive(messages)
    _store(conversation, messages, written, releases=is_asked)


def _store(
    conversation: Conversation, messages: Sequence[Memory], written: _Written, *, releases: bool = False
) -> Memory | None:
    text, postponed = written.text, {"postponed": True} if written.is_postponed else {}
    method = "model" if written.by_model else "extractive"
    summary = Memory(
        owner_id=conversation.owner_id,
        workspace_id=conversation.workspace_id,
        type=MemoryType.SUMMARY,
        content=text,
        timestamp=conversation.updated_at,
        metadata={"conversation": conversation.public_id, "method": method, **postponed},
    )
    prepared = entries.prepare([summary], current_encoder()) if text else []
    with transaction.atomic():
        entries.lock_workspaces([conversation.workspace_id])
        current = Conversation.objects.filter(pk=conversation.pk, workspace=conversation.workspace_id).first()
        spoken = list(_spoken(conversation).values_list("pk", "content"))
        if current is None or spoken != [(message.pk, message.content) for message in messages]:
            return None  # something was forgotten, changed or said while this was being written
        forgetting.discard([current.summary_id] if current.summary_id else [])
        insert(prepared)
        if text:
            summary.sources.add(*messages)
        if releases:
            current.messages.filter(withheld=True).update(withheld=False)
        current.summary, current.summarized_to = summary if text else None, conversation.next_position
        current.save(update_fields=["summary", "summarized_to"])
        return current.summary
