"""What forgetting a message does to the rest of its conversation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.db.models import Count

from memories.branches import Tree
from memories.deletion import leaks
from memories.deletion.clauses import held_terms
from memories.deletion.leaks import DeletionSet, among
from memories.deletion.plans import Effect, Kind, Plan, quoted
from memories.models import Conversation, Memory
from memories.selectors import title_of, with_first_words
from nlp.terms import query_terms

_MODEL_ROLES = ("assistant", "tool")


def by_conversation(to_delete: DeletionSet) -> dict[int, list[int]]:
    going: dict[int, list[int]] = defaultdict(list)
    for batch in to_delete.batches():
        messages = Memory.objects.filter(pk__in=among(batch)).exclude(conversation=None)
        for conversation_id, pk in messages.values_list("conversation", "pk"):
            going[conversation_id].append(pk)
    return going


def other_versions(to_delete: DeletionSet) -> set[int]:
    """A message's earlier versions, and later ones that still have all its words. An edit may have taken a secret out.

    A message sent from a stale tab has the same parent too, but is not a version.
    """
    gone = set(to_delete)
    for conversation in Conversation.objects.filter(pk__in=among(by_conversation(to_delete))).exclude(forks={}):
        tree, leads_to = Tree.of(conversation), defaultdict(set)
        for old in conversation.messages.filter(superseded_by__conversation=conversation).select_related(
            "superseded_by"
        ):
            new = old.superseded_by
            if new and tree.parent(old.position or 0) == tree.parent(new.position or 0):
                leads_to[new.pk].add(old.pk)
                if set() < set(query_terms(old.content)) <= set(query_terms(new.content)):
                    leads_to[old.pk].add(new.pk)
        while reached := {pk for start, ends in leads_to.items() if start in gone for pk in ends} - gone:
            gone |= reached
    return gone.difference(to_delete)


def repeating_replies(to_delete: DeletionSet) -> set[int]:
    """Later model messages, and another person's direct answer, that reveal one of these messages."""
    going, found = by_conversation(to_delete), set[int]()
    staying = Memory.objects.filter(conversation__in=among(going)).exclude(pk__in=among(to_delete))
    for conversation in Conversation.objects.filter(pk__in=staying.values("conversation")):
        conversation_id, tree = conversation.pk, Tree.of(conversation)
        messages = list(Memory.objects.filter(pk__in=among(going[conversation_id])).defer("metadata"))
        start = min(message.position or 0 for message in messages)
        gone = set(going[conversation_id])
        after = Memory.objects.filter(conversation=conversation_id, position__gt=start).defer("metadata")
        later = [each for each in after if each.pk not in gone]
        terms = {each.pk: frozenset(query_terms(each.content)) for each in later}
        earlier = leaks.other_wordings(gone, to_delete)
        above = {each.pk: tree.ending_at(each.position or 0) for each in later}
        for message in messages:
            below = (each for each in later if (message.position or 0) in above[each.pk])
            replies = {each.pk: terms[each.pk] for each in below if _may_repeat(each, message)}
            for wording in (message, *earlier[message.pk]):
                found |= leaks.revealing_texts(wording, replies, to_delete)
    return found


def _may_repeat(reply: Memory, message: Memory) -> bool:
    distance = (reply.position or 0) - (message.position or 0)
    return distance > 0 if reply.role in _MODEL_ROLES else distance == 1 and reply.speaker != message.speaker


def effects(plan: Plan) -> Iterator[Effect]:
    """A title is often made from a message. Without one, a conversation goes by its first remaining words."""
    going, request = by_conversation(plan.memory_ids), by_conversation(DeletionSet(plan.request))
    cut_terms: dict[int, set[str]] = defaultdict(set)
    for cut in plan.cuts.values():
        cut_terms[cut.memory.conversation_id or 0] |= cut.terms
    touched = Conversation.objects.filter(pk__in=among({*going, *cut_terms}))
    sizes = dict(touched.annotate(size=Count("messages")).values_list("pk", "size"))
    for conversation in with_first_words(touched).order_by("pk"):
        pk, name = conversation.pk, quoted(title_of(conversation))
        if sizes[pk] <= len(going[pk]) + len(request[pk]):
            kind, text = Kind.CHAT, f"The chat {name} becomes empty, and is removed."
        elif held_terms(conversation.title, cut_terms[pk]) or _gives_away(
            conversation.title, going[pk], plan.memory_ids
        ):
            kind, text = Kind.CHAT_TITLE, f"The chat {name} loses its title."
        else:
            continue
        yield Effect(kind, pk, conversation.public_id, text, conversation.workspace_id)


def _gives_away(title: str, message_ids: Sequence[int], to_delete: DeletionSet) -> bool:
    terms = {0: frozenset(query_terms(title))}
    messages = Memory.objects.filter(pk__in=among(message_ids)).defer("metadata")
    return bool(title) and any(leaks.revealing_texts(message, terms, to_delete) for message in messages)


def repair_heads(conversation_ids: Sequence[int]) -> None:
    """If the shown branch has no messages of its own left, switches to the newest branch that continues it."""
    for conversation in Conversation.objects.filter(pk__in=among(conversation_ids)).exclude(forks={}):
        tree, positions = (
            Tree.of(conversation),
            [at or 0 for at in conversation.messages.values_list("position", flat=True)],
        )
        shown = tree.shown
        visible = {position for position in positions if position in shown}
        for branch in reversed(tree.branches()):
            if visible < {position for position in positions if position in branch}:
                Conversation.objects.filter(pk=conversation.pk).update(head=branch.end)
                break
