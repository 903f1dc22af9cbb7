"""Records a chat message's effects, and finds those of its earlier versions."""

from collections.abc import Collection
from datetime import date
from typing import Any

from django.db.models import Q, QuerySet

from kos.effects.models import Effect, Kind, State
from kos.tools.types import Caller
from memories.branches import Tree
from memories.deletion.tombstones import keyed_hash
from memories.models import Memory
from nlp.terms import query_terms

_MAX_TERMS = 200
_MIN_SIMILARITY = 0.3  # the Jaccard similarity of terms at which two wordings count as the same write


def fingerprint(*values: object) -> str:
    return keyed_hash("effect", *values)[:16]


def _terms(text: str) -> list[str]:
    return [fingerprint(term) for term in sorted(set(query_terms(text)) or {text})[:_MAX_TERMS]]


def _message(pk: int | None) -> Memory | None:
    return Memory.objects.select_related("conversation").filter(pk=pk).first() if pk else None


def _message_before(question_id: int) -> Memory | None:
    question = _message(question_id)
    if question is None or question.conversation is None or question.position is None:
        return None
    tree = Tree.of(question.conversation)
    earlier = question.conversation.messages.filter(tree.ending_at(tree.parent(question.position)).holds())
    return earlier.filter(role="user").order_by("-position").first()


def record(caller: Caller, kind: Kind, target: int, text: str = "", **fields: Any) -> Effect | None:
    """`text` is what was written. Calls from outside a chat are not recorded, since they cannot be regenerated."""
    if caller.question is None:
        return None
    if caller.confirmed_call:
        fields |= {"call": caller.confirmed_call, "request": _message_before(caller.question)}
    return Effect.objects.create(
        question_id=caller.question, user=caller.scope.user, kind=kind, target=target, terms=_terms(text), **fields
    )


def memory_fingerprint(memory: Memory) -> str:
    """A hash of all that a person can change about the memory."""
    return fingerprint(memory.content, memory.workspace_id, memory.pinned, sorted(memory.metadata.items()))


def versions_of(question: Memory) -> QuerySet[Memory]:
    """The message and its edited versions."""
    if question.conversation is None or question.position is None:
        return Memory.objects.filter(pk=question.pk)
    tree = Tree.of(question.conversation)
    return question.conversation.messages.filter(position__in=tree.children(tree.parent(question.position)))


def effects_of(question_ids: Collection[int]) -> QuerySet[Effect]:
    """Includes the effects of calls that these messages made and a later message confirmed."""
    return Effect.objects.filter(Q(question__in=question_ids) | Q(request__in=question_ids))


def earlier_effects(caller: Caller, kinds: Collection[Kind]) -> list[tuple[Effect, bool]]:
    """What earlier versions of the caller's message did, and whether each had the very same words as this one."""
    question = _message(caller.question)
    if question is None:
        return []
    versions = {pk: text == question.content for pk, text in versions_of(question).values_list("pk", "content")}
    earlier = effects_of(versions).filter(kind__in=kinds).exclude(state=State.DONE)
    return [(each, versions.get(each.question_id) or versions.get(each.request_id or 0, False)) for each in earlier]


def kept_effect(
    caller: Caller, kinds: Collection[Kind], text: str, *, target: int | None = None, day: date | None = None
) -> Effect | None:
    """The effect that this write would repeat, if an earlier version of the message made it and it had to be kept.

    A model words the same write differently each time, so on a regenerate the nearest earlier write decides.
    After an edit, only the same words, for the same `day`, are a repeat.
    """
    terms, candidates = set(_terms(text)), []
    for effect, is_regenerated in earlier_effects(caller, kinds):
        similarity = len(terms.intersection(effect.terms)) / len(terms.union(effect.terms))
        is_same_place = target is not None or effect.kind == Kind.IMAGE
        is_same = similarity == 1 and (day is None or (effect.after or {}).get("date") == day.isoformat())
        is_repeat = is_same or (is_regenerated and (is_same_place or similarity >= _MIN_SIMILARITY))
        if (
            is_repeat
            and target in (None, effect.target)
            and (effect.kind != Kind.ITEM or effect.user == caller.scope.user)
        ):
            candidates.append((similarity, effect.state == State.KEPT, effect.pk, effect))
    nearest = max(candidates)[-1] if candidates else None
    return nearest if nearest and nearest.state == State.KEPT else None


def not_repeated_text(what: str) -> str:
    return f"An earlier version of this message already {what}, so that was not done again."
