"""Records a chat message's effects, and finds those of its earlier versions."""

from collections.abc import Collection
from datetime import date
from typing import Any

from django.db.models import Q, QuerySet

from accounts.models import User
from kos.effects.models import Effect, Kind, State
from kos.tools.types import Caller
from memories.branches import Tree
from memories.deletion.tombstones import keyed_hash
from memories.models import Memory
from nlp.terms import query_terms

_MOST_TERMS = 200
_ALIKE = 0.3  # the share of their terms that two wordings of one thing have in common


def fingerprint(*values: object) -> str:
    return keyed_hash("effect", *values)[:16]


def _terms(text: str) -> list[str]:
    return [fingerprint(term) for term in sorted(set(query_terms(text)) or {text})[:_MOST_TERMS]]


def record(caller: Caller, kind: Kind, target: int, text: str = "", **fields: Any) -> Effect | None:
    """`text` is what was written. A call from outside a chat has no message to be undone with."""
    if caller.question is None:
        return None
    return Effect.objects.create(
        question_id=caller.question, user=caller.scope.user, kind=kind, target=target, terms=_terms(text), **fields
    )


def memory_fingerprint(memory: Memory) -> str:
    """Of all that a person can change about it."""
    return fingerprint(memory.content, memory.workspace_id, memory.pinned, sorted(memory.metadata.items()))


def record_memory(*, user: User, question_id: int, memory: Memory) -> None:
    """For a memory that the message has just created."""
    fields = {"target": memory.pk, "terms": _terms(memory.content), "after": memory_fingerprint(memory)}
    Effect.objects.create(question_id=question_id, user=user, kind=Kind.MEMORY, **fields)


def versions_of(question: Memory) -> QuerySet[Memory]:
    """The message, and the others that stand in its place on other branches."""
    if question.conversation is None or question.position is None:
        return Memory.objects.filter(pk=question.pk)
    tree = Tree.of(question.conversation)
    return question.conversation.messages.filter(position__in=tree.children(tree.parent(question.position)))


def effects_of(question_ids: Collection[int]) -> QuerySet[Effect]:
    """With those of the calls that waited for a later yes."""
    return Effect.objects.filter(Q(question__in=question_ids) | Q(request__in=question_ids))


def earlier_effects(caller: Caller, kinds: Collection[Kind]) -> list[tuple[Effect, bool]]:
    """What earlier versions of the caller's message did, and whether each had the very same words as this one."""
    question = Memory.objects.select_related("conversation").filter(pk=caller.question or 0).first()
    if question is None:
        return []
    versions = {pk: text == question.content for pk, text in versions_of(question).values_list("pk", "content")}
    earlier = effects_of(versions).filter(kind__in=kinds).exclude(state=State.DONE)
    return [(each, versions.get(each.question_id) or versions.get(each.request_id or 0, False)) for each in earlier]


def already_kept(
    caller: Caller, kinds: Collection[Kind], text: str, *, target: int | None = None, day: date | None = None
) -> Effect | None:
    """The effect that this write would repeat, if an earlier version of the message made it and it had to be kept.

    A model words the same write differently each time, so on a regenerate the nearest earlier write decides.
    After an edit, only the same words, for the same `day`, are a repeat.
    """
    terms, candidates = set(_terms(text)), []
    for effect, is_regenerated in earlier_effects(caller, kinds):
        likeness = len(terms.intersection(effect.terms)) / len(terms.union(effect.terms))
        is_same_place = target is not None or effect.kind == Kind.IMAGE
        is_same = likeness == 1 and (day is None or (effect.after or {}).get("date") == day.isoformat())
        is_repeat = is_same or (is_regenerated and (is_same_place or likeness >= _ALIKE))
        if (
            is_repeat
            and target in (None, effect.target)
            and (effect.kind != Kind.ITEM or effect.user == caller.scope.user)
        ):
            candidates.append((likeness, effect.state == State.KEPT, effect.pk, effect))
    nearest = max(candidates)[-1] if candidates else None
    return nearest if nearest and nearest.state == State.KEPT else None


def not_repeated(what: str) -> str:
    return f"An earlier version of this message already {what}, so that was not done again."
