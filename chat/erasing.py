"""Chat's part in forgetting: which replies go with a memory, and what else is cleared."""

from collections import defaultdict

from django.db import transaction
from django.db.models import Q

from accounts.access import Scope
from chat.models import Turn
from kos.work import erasing as work
from memories import forgetting, quoting
from memories.indexing import entries
from memories.models import Conversation, Memory, MemoryType
from memories.text.terms import query_terms


def replies_that_quote(doomed: list[int]) -> set[int]:
    """The reply to a message, answers that had it as a source, and any other that saw it and gives it away."""
    gone = set(doomed)
    conversations = Memory.objects.filter(pk__in=doomed).exclude(conversation=None).values("conversation")
    turns = Turn.objects.filter(Q(given__overlap=doomed) | Q(conversation__in=conversations)).exclude(reply__in=doomed)
    following: set[int] = set()
    in_view: dict[int, list[Turn]] = defaultdict(list)
    later: dict[int, list[Turn]] = defaultdict(list)
    for turn in turns.exclude(reply=None).select_related("question", "reply"):
        assert turn.reply_id
        if turn.question_id in gone:
            following.add(turn.reply_id)
        elif turn.route != "direct" and any(source[0] in gone for source in turn.sources):
            # A question gives away what it was about, unless it also told something, and is a memory in its own right.
            is_echo = turn.question and not turn.question.indexed and not turn.to_index
            following |= {turn.reply_id, *([turn.question_id] if is_echo and turn.question_id else [])}
        else:
            later[turn.conversation_id].append(turn)
            for pk in gone.intersection(turn.given):
                in_view[pk].append(turn)

    terms: dict[int, frozenset[str]] = {}
    seen = Memory.objects.filter(Q(pk__in=in_view) | Q(pk__in=doomed, conversation__in=later))
    for memory in seen.exclude(type=MemoryType.SUMMARY).iterator():
        after = [turn for turn in later.get(memory.conversation_id or 0, ()) if turn.position > (memory.position or 0)]
        replies = [turn.reply for turn in (*in_view[memory.pk], *after) if turn.reply]
        terms |= {reply.pk: frozenset(query_terms(reply.content)) for reply in replies if reply.pk not in terms}
        following |= quoting.giving_away(memory, {reply.pk: terms[reply.pk] for reply in replies}, doomed)
    return following


def erase(memory_ids: list[int]) -> None:
    """An error from a model server may quote the request."""
    Turn.objects.filter(Q(question__in=memory_ids) | Q(reply__in=memory_ids)).update(
        notice="", explanation="", activity=[]
    )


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
