"""What forgetting a message does to the rest of its conversation."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Count, F

from core.bulk import save_all
from memories.branches import Branch, Tree
from memories.deletion import leaks
from memories.deletion.clauses import held_terms
from memories.deletion.leaks import DeletionSet, among
from memories.deletion.plans import Effect, Kind, Plan, quoted
from memories.models import Conversation, Memory
from memories.selectors import title_of, with_first_words
from nlp.terms import query_terms

_MODEL_ROLES = ("assistant", "tool")
_BATCH = 200  # conversations whose messages are read at once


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
    gone, leads_to = set(to_delete), defaultdict(set)
    forked = Conversation.objects.filter(pk__in=among(by_conversation(to_delete))).exclude(forks={})
    trees = {conversation.pk: Tree.of(conversation) for conversation in forked}
    replaced = Memory.objects.filter(conversation__in=list(trees), superseded_by__conversation=F("conversation"))
    for old in replaced.select_related("superseded_by").iterator(500):
        new, tree = old.superseded_by, trees[old.conversation_id or 0]
        if new and tree.parent(old.position or 0) == tree.parent(new.position or 0):
            leads_to[new.pk].add(old.pk)
            if set() < set(query_terms(old.content)) <= set(query_terms(new.content)):
                leads_to[old.pk].add(new.pk)
    while reached := {pk for start, ends in leads_to.items() if start in gone for pk in ends} - gone:
        gone |= reached
    return gone.difference(to_delete)


def repeating_replies(to_delete: DeletionSet) -> set[int]:
    """Later model messages, and another person's direct answer, that reveal one of these messages."""
    going = by_conversation(to_delete)
    staying = Memory.objects.filter(conversation__in=among(going)).exclude(pk__in=among(to_delete))
    chats = list(Conversation.objects.filter(pk__in=staying.values("conversation")))
    batches = (chats[start : start + _BATCH] for start in range(0, len(chats), _BATCH))
    return {pk for batch in batches for pk in _repeating_in(batch, going, to_delete)}


def _repeating_in(chats: Sequence[Conversation], going: Mapping[int, list[int]], to_delete: DeletionSet) -> set[int]:
    trees, gone = {chat.pk: Tree.of(chat) for chat in chats}, {pk for chat in chats for pk in going[chat.pk]}
    rows = Memory.objects.filter(conversation__in=among(trees)).defer("metadata").order_by("position")
    messages, later, begun = [], {}, set()
    for message in rows.iterator(500):
        if message.pk in gone:
            messages.append(message)
            begun.add(message.conversation_id)
        elif message.conversation_id in begun:
            later[message.pk] = message

    @cache
    def above(pk: int) -> Branch:
        return trees[later[pk].conversation_id or 0].ending_at(later[pk].position or 0)

    def is_answer(message: Memory, pk: int) -> bool:
        is_same_chat = later[pk].conversation_id == message.conversation_id
        return is_same_chat and _may_repeat(later[pk], message) and (message.position or 0) in above(pk)

    texts = {pk: frozenset(query_terms(each.content)) for pk, each in later.items()}
    return leaks.revealing_any(leaks.with_other_wordings(messages, to_delete), texts, to_delete, is_answer)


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
    conversations = list(with_first_words(touched).order_by("pk"))
    emptied = {pk for pk, size in sizes.items() if size <= len(going[pk]) + len(request[pk])}
    titled = [each for each in conversations if each.title and each.pk not in emptied]
    revealing = _revealing_titles(titled, going, plan.memory_ids)
    for conversation in conversations:
        pk = conversation.pk
        if pk in emptied:
            kind, text = Kind.CHAT, f"The chat {quoted(title_of(conversation))} becomes empty, and is removed."
        elif pk in revealing or held_terms(conversation.title, cut_terms[pk]):
            kind, text = Kind.CHAT_TITLE, f"The chat {quoted(title_of(conversation))} loses its title."
        else:
            continue
        yield Effect(kind, pk, conversation.public_id, text, conversation.workspace_id)


def _revealing_titles(
    chats: Sequence[Conversation], going: Mapping[int, list[int]], to_delete: DeletionSet
) -> set[int]:
    titles = {chat.pk: frozenset(query_terms(chat.title)) for chat in chats}
    messages = Memory.objects.filter(pk__in=among(pk for chat in chats for pk in going[chat.pk])).defer("metadata")
    return leaks.revealing_any(messages, titles, to_delete, lambda message, pk: message.conversation_id == pk)


def repair_heads(conversation_ids: Sequence[int]) -> None:
    """If the shown branch has no messages of its own left, switches to the newest branch that continues it."""
    forked, switched = Conversation.objects.filter(pk__in=among(conversation_ids)).exclude(forks={}), []
    for conversation in forked.filter(messages__isnull=False).annotate(positions=ArrayAgg("messages__position")):
        tree, positions = Tree.of(conversation), [at or 0 for at in conversation.positions]
        shown = tree.shown
        visible = {position for position in positions if position in shown}
        for branch in reversed(tree.branches()):
            if visible < {position for position in positions if position in branch}:
                conversation.head = branch.end
                switched.append(conversation)
                break
    save_all(switched, "head")
