"""Chat's part in forgetting: which replies go with a memory, and what else is cleared."""

from collections import defaultdict
from collections.abc import Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from accounts.access import Scope
from chat.models import Turn
from kos.work import deletion as work
from memories.deletion import forgetting, leaks, offers, tombstones
from memories.deletion.leaks import Doomed, among
from memories.indexing import entries
from memories.models import Conversation, Memory, MemoryType
from nlp.terms import query_terms
from routing import deletion as traces
from routing.grammar.dialogue import is_no
from routing.grammar.ticks import answers_a_preview
from routing.models import Trace

# What earlier releases stored in place of a request to forget. It is never sent to a model.
UNSTORED_REQUEST = "(A request to forget; its words are not kept)"


def replies_to(question_ids: Sequence[int]) -> set[int]:
    turns = Turn.objects.filter(question__in=among(question_ids)).exclude(reply=None)
    return set(turns.values_list("reply", flat=True))


def _quoting(memory_ids: Sequence[int], doomed: Doomed, *, by_words: bool) -> set[int]:
    gone, following, echoes = set(memory_ids), set[int](), set[int]()
    in_view: dict[int, dict[int, frozenset[str]]] = defaultdict(dict)
    turns = Turn.objects.filter(given__overlap=list(memory_ids)).exclude(reply=None).exclude(reply__in=among(doomed))
    for turn in turns.select_related("question", "reply"):
        assert turn.reply
        if turn.route != "direct" and any(source[0] in gone for source in turn.sources):
            following.add(turn.reply.pk)
            # A question gives away what it was about, unless it also told something, and is a memory in its own right.
            if turn.question and not turn.question.indexed and not turn.to_index:
                echoes.add(turn.question.pk)
        elif by_words:
            terms = frozenset(query_terms(turn.reply.content))
            for pk in gone.intersection(turn.given):
                in_view[pk][turn.reply.pk] = terms
    earlier = leaks.earlier_texts(in_view)
    for memory in Memory.objects.filter(pk__in=among(in_view)).exclude(type=MemoryType.SUMMARY).iterator():
        for wording in (memory, *earlier[memory.pk]):
            following |= leaks.giving_away(wording, in_view[memory.pk], doomed)
    return following | echoes | replies_to(list(echoes))


def replies_that_quote(doomed: Doomed) -> set[int]:
    """The replies to a message, answers that had it as a source, and any other that saw it and gives it away."""
    found = replies_to(doomed) | _quoting(doomed, doomed, by_words=True)
    newest = found.difference(doomed)
    while newest := newest and _quoting(list(newest), doomed, by_words=False) - found:  # a quote of a quote
        found |= newest
    return found


def erase(memory_ids: list[int]) -> None:
    """A trace holds its question, and an error from a model server may quote the request."""
    traces.clear(Trace.objects.filter(pk__in=Turn.objects.filter(question__in=among(memory_ids)).values("trace")))
    Turn.objects.filter(Q(question__in=memory_ids) | Q(reply__in=memory_ids)).update(
        notice="", explanation="", activity=[]
    )


def drop_request(turn: Turn) -> None:
    """Ends a turn that forgot something, or found nothing to. Its words name what the user wants gone.

    Only a report that something was forgotten stays, and only in a chat that has other messages.
    """
    question, reply = turn.question, turn.reply
    if question is None or turn.route != "forget" or turn.offer_id or is_no(question.content):
        return
    is_an_answer = answers_a_preview(question.content)
    others = turn.conversation.messages.exclude(pk__in=[question.pk, turn.reply_id or 0])
    going = [question] if reply is None or (is_an_answer and others.exists()) else [question, reply]
    tombstones.leave([] if is_an_answer else [question])  # a client may send it again, as history
    forgetting.discard([message.pk for message in going])
    turn.question, turn.reply = None, None if reply in going else reply


def delete_emptied_chats() -> None:
    """Those in which something was only forgotten. They last a while, so that a client can go on in one."""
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
        going = list(forgetting.all_that_goes_with(messages, spared=Q(type=MemoryType.PAGE)))
        work.set_free(going)
        for page in Memory.objects.filter(type=MemoryType.PAGE, sources__in=going).only("pk").distinct():
            page.sources.remove(*going)
    forgetting.forget_conversation(scope=scope, conversation=conversation)
