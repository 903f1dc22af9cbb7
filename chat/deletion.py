"""Finds the replies that are deleted with a memory, and deletes chats and requests to forget."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts.access import Scope
from accounts.models import Share, Workspace
from chat.models import Status, StoredResponse, Turn
from kos.work import deletion as work
from memories.deletion import forgetting, leaks, offers, tombstones
from memories.deletion.handlers import DeletionHandler
from memories.deletion.leaks import DeletionSet, among, id_array
from memories.deletion.plans import Deletion, Edits, Effect, Plan
from memories.indexing import entries
from memories.models import Conversation, Memory, MemoryType
from nlp.terms import query_terms
from routing import deletion as traces
from routing.grammar.dialogue import is_no
from routing.grammar.ticks import answers_a_preview
from routing.models import Trace

# What earlier releases stored in place of a request to forget. It is never sent to a model.
UNSTORED_REQUEST = "(A request to forget; its words are not kept)"


def _replies_to(question_ids: Sequence[int]) -> set[int]:
    turns = Turn.objects.filter(question__in=among(question_ids)).exclude(reply=None)
    return set(turns.values_list("reply", flat=True))


def _with_later_replies(turns: QuerySet[Turn]) -> Iterator[tuple[Turn, list[Memory]]]:
    """Each turn that has a reply, and the replies that were written with that one in the model's context."""
    answered, replies = list(turns.exclude(reply=None).select_related("reply")), defaultdict(list)
    chats = {turn.conversation_id for turn in answered}
    for reply in Memory.objects.filter(conversation__in=chats, role="assistant").only(
        "conversation", "position", "content"
    ):
        replies[reply.conversation_id].append(reply)
    for turn in answered:
        assert turn.reply
        position = turn.reply.position or 0
        yield turn, [each for each in replies[turn.conversation_id] if (each.position or 0) > position]


def _quoting(memory_ids: Sequence[int], to_delete: DeletionSet, *, by_words: bool) -> set[int]:
    gone, following, echoes = set(memory_ids), set[int](), set[int]()
    in_view: dict[int, dict[int, frozenset[str]]] = defaultdict(dict)
    asked: dict[int, dict[int, frozenset[str]]] = defaultdict(dict)
    turns = (
        Turn.objects.filter(given__overlap=id_array(memory_ids)).exclude(reply=None).exclude(reply__in=among(to_delete))
    )
    for turn in turns.select_related("question", "reply"):
        assert turn.reply
        if turn.route == "forget" or (turn.route != "direct" and any(source[0] in gone for source in turn.sources)):
            following.add(turn.reply.pk)
            # The question reveals the topic, so it is deleted too, unless it is a memory in its own right.
            if turn.question and not turn.question.indexed and not turn.to_index:
                if turn.route == "forget":
                    echoes.add(turn.question.pk)
                terms = frozenset(query_terms(f"{turn.question.content} {turn.reply.content}"))
                for pk in gone.intersection(source[0] for source in turn.sources):
                    asked[pk][turn.question.pk] = terms
        elif by_words:
            terms = frozenset(query_terms(turn.reply.content))
            for pk in gone.intersection(turn.given):
                in_view[pk][turn.reply.pk] = terms
    # A source may be a mere search hit. The question was about it only if the turn repeats something of it.
    echoes |= _revealing_replies(asked, to_delete)
    return following | _revealing_replies(in_view, to_delete) | echoes | _replies_to(list(echoes))


def _revealing_replies(in_view: Mapping[int, Mapping[int, frozenset[str]]], to_delete: DeletionSet) -> set[int]:
    """`in_view` has, for each memory, the terms of the replies to compare with it."""
    memories = Memory.objects.filter(pk__in=among(in_view)).exclude(type=MemoryType.SUMMARY).defer("metadata")
    texts = {key: terms for own in in_view.values() for key, terms in own.items()}
    wordings = leaks.with_other_wordings(list(memories), to_delete) if texts else []
    return leaks.revealing_any(wordings, texts, to_delete, lambda memory, key: key in in_view[memory.pk])


def _passed_on(reply_ids: set[int], to_delete: DeletionSet) -> set[int]:
    """Replies that took a memory's words from an earlier reply in their chat, not from the memory itself."""
    gone, in_view = set(to_delete), defaultdict[int, dict[int, frozenset[str]]](dict)
    terms_of = cache(lambda reply: frozenset(query_terms(reply.content)))
    turns = Turn.objects.filter(reply__in=among(reply_ids)).exclude(given=[])
    for turn, later in _with_later_replies(turns):
        for pk in gone.intersection(turn.given):
            in_view[pk] |= {reply.pk: terms_of(reply) for reply in later if reply.pk not in gone}
    return _revealing_replies(in_view, to_delete)


def _repeating_pages(plan: Plan) -> Iterator[int]:
    lost = {pk: terms for pk, terms in plan.lost.items() if terms}
    reveals = cache(lambda reply, pk: leaks.has_revealing_terms(reply.content, lost[pk]))
    turns = Turn.objects.filter(given__overlap=id_array(lost))
    for turn, later in _with_later_replies(turns) if lost else ():
        for pk in (pk for pk in turn.given if pk in lost and reveals(turn.reply, pk)):
            yield from (each.pk for each in (turn.reply, *later) if each and reveals(each, pk))


def _repeating_work(plan: Plan, effects: Sequence[Effect]) -> Iterator[int]:
    """Models are told of threads and plans unasked, so any later reply to one of their readers may repeat one.

    The effects have the same readers.
    """
    wordings = [(effect, set(query_terms(effect.words))) for effect in effects]
    removed, first = set().union(*(terms for _, terms in wordings)), effects[0]
    shares = Share.objects.filter(workspace=first.workspace_id or 0).values("user")
    owner = Workspace.objects.filter(pk=first.workspace_id or 0).values("owner")
    turns = Turn.objects.filter(Q(user=first.user_id or 0) | Q(user__in=owner) | Q(user__in=shares))
    if len(times := [effect.since for effect in effects if effect.since]) == len(effects):
        turns = turns.filter(updated_at__gte=min(times))
    turns = turns.exclude(status=Status.RUNNING).exclude(reply=None).exclude(reply__in=among(plan.memory_ids))
    lost_in = cache(lambda workspace_id: removed - plan.memory_ids.said_elsewhere(removed, workspace_id))
    likely = leaks.holding(turns, "reply__content", removed)
    for turn in Turn.objects.filter(pk__in=among(likely)).select_related("reply"):
        assert turn.reply
        said = set(query_terms(turn.reply.content))
        for effect, terms in wordings:
            if terms.isdisjoint(said) or (effect.since and turn.updated_at < effect.since):
                continue
            own = terms & lost_in(turn.reply.workspace_id)
            names = leaks.names_in(f"{effect.words}\n{turn.reply.content}") & own & said if own & said else set()
            if any(len(name) > 2 for name in names) or (terms <= said and (turn.activity or (own and len(terms) > 1))):
                yield turn.reply.pk
                break


def drop_request(turn: Turn) -> None:
    """A request to forget names what the user wants gone, so it is not kept once its turn has ended.

    Only a report that something was forgotten stays, in a chat that has other messages. A request that waits for
    its answer goes later, with any memory that its preview quotes.
    """
    question, reply = turn.question, turn.reply
    if question is None or turn.route != "forget" or is_no(question.content):
        return
    if turn.waiting:
        for offer in offers.pending().filter(questions__contains=[question.pk]):
            Turn.objects.filter(pk=turn.pk).update(given=sorted({*turn.given, *offer.shown["quoted"]}))
        return
    is_an_answer = answers_a_preview(question.content)
    others = turn.conversation.messages.exclude(pk__in=[question.pk, turn.reply_id or 0])
    going = [question] if reply is None or (is_an_answer and others.exists()) else [question, reply]
    tombstones.leave([] if is_an_answer else [question])  # a client may send it again, as history
    forgetting.discard([message.pk for message in going])
    turn.question, turn.reply = None, None if reply in going else reply


def delete_emptied_chats() -> None:
    """Deletes chats that held only requests to forget. They are kept briefly, so that a client can continue one."""
    empty = Conversation.objects.filter(messages=None, updated_at__lt=timezone.now() - offers.LIFETIME)
    requests = Turn.objects.filter(conversation=OuterRef("pk"))
    empty.filter(Exists(requests), ~Exists(requests.exclude(route="forget"))).delete()


@transaction.atomic
def delete_chat(*, scope: Scope, conversation: Conversation, keep_work: bool) -> None:
    """Someone who tidies their list of chats does not mean to lose the plans, threads and pages made in them."""
    scope.require_write(conversation.workspace_id)
    entries.lock_workspaces([conversation.workspace_id])
    if keep_work:
        messages = conversation.messages.values_list("pk", flat=True)
        going = list(forgetting.collect(messages, spared=Q(type=MemoryType.PAGE)))
        work.detach(going)
        Memory.sources.through.objects.filter(from_memory__type=MemoryType.PAGE, to_memory__in=among(going)).delete()
    forgetting.forget_conversation(scope=scope, conversation=conversation)


def _delete_stored_responses(owner_ids: Sequence[int]) -> None:
    """They are encrypted, so all go that could repeat something of these owners'."""
    StoredResponse.objects.filter(user__in=leaks.readers_of(owner_ids)).delete()


class ChatHandler(DeletionHandler):
    def related_memories(self, to_delete: DeletionSet) -> Iterable[int]:
        """The replies to a message, answers that had it as a source, and any other that saw it and gives it away."""
        found = _replies_to(to_delete) | _quoting(to_delete, to_delete, by_words=True)
        found |= _passed_on(found.difference(to_delete), to_delete)
        newest = found.difference(to_delete)
        while newest := newest and _quoting(list(newest), to_delete, by_words=False) - found:  # a quote of a quote
            found |= newest
        return found

    def replies_repeating(self, plan: Plan) -> Iterable[int]:
        by_readers = defaultdict(list)
        for effect in plan.effects:
            if query_terms(effect.words) and not plan.expired:
                by_readers[effect.workspace_id, effect.user_id].append(effect)
        return {*_repeating_pages(plan), *(pk for own in by_readers.values() for pk in _repeating_work(plan, own))}

    def replies_to(self, question_ids: Sequence[int]) -> set[int]:
        return _replies_to(question_ids)

    def pre_delete(self, deletion: Deletion) -> None:
        chats = Memory.objects.filter(pk__in=among(deletion.plan.touched)).values("conversation")
        StoredResponse.objects.filter(conversation__in=chats).delete()
        if not deletion.plan.expired:  # retention runs all day, and would break off other chats' tool calls
            _delete_stored_responses(deletion.owner_ids)

    def on_edit(self, edits: Edits) -> None:
        if edits.losing:
            _delete_stored_responses([edits.owner_id])

    def delete(self, memory_ids: list[int]) -> None:
        """A trace holds its question, and an error from a model server may quote the request."""
        traces.clear(Trace.objects.filter(pk__in=Turn.objects.filter(question__in=among(memory_ids)).values("trace")))
        Turn.objects.filter(Q(question__in=memory_ids) | Q(reply__in=memory_ids)).update(
            notice="", explanation="", activity=[]
        )
