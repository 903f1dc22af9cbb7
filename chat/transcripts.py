"""One branch of a conversation as the chat page shows it, with the other versions of each message."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Prefetch

from accounts.access import Scope
from chat.models import Status, Turn
from memories.branches import ROOT, Branch, Tree
from memories.indexing import entries
from memories.models import Conversation, Memory
from routing.models import Trace


@dataclass(frozen=True)
class Entry:
    position: int
    message: Memory | None  # None for a reply that has no words
    turn: Turn | None  # of which it is the reply
    versions: list[int]  # the positions of all versions of this message, oldest first


def _children(tree: Tree, visible: Collection[int]) -> dict[int, list[int]]:
    """The tree without the positions that show nothing, such as those of forgotten messages."""
    nearest, children = {ROOT: ROOT}, defaultdict(list)
    for position in range(tree.size):
        above = nearest[tree.parent(position)]
        nearest[position] = position if position in visible else above
        if position in visible:
            children[above].append(position)
    return children


def read_branch(conversation: Conversation, through: int | None) -> tuple[Branch, list[Entry]]:
    """The branch through that position, or else the one last shown."""
    tree = Tree.of(conversation)
    traces = Prefetch("trace", Trace.objects.only("tokens_estimated"))
    turns = {turn.reply_position: turn for turn in conversation.turns.prefetch_related(traces)}
    wordless = {at for at, turn in turns.items() if turn.question_id and turn.status != Status.DONE}
    visible = {at or 0 for at in conversation.messages.values_list("position", flat=True)} | wordless
    children = _children(tree, visible)
    branch = tree.shown if through is None else tree.through(through)
    # If the end of this branch was forgotten, another version of it is shown.
    while others := children.get(next((at for at in reversed(branch) if at in visible), ROOT)):
        branch = tree.through(others[-1])
    messages = {message.position: message for message in conversation.messages.filter(branch.holds())}
    positions = [at for at in branch if at in visible]
    return branch, [
        Entry(at, messages.get(at), turns.get(at), children[above])
        for above, at in zip([ROOT, *positions], positions, strict=False)
    ]


@transaction.atomic
def show_branch(*, scope: Scope, conversation: Conversation, through: int) -> None:
    """Selects the branch that is shown, and that a message without `after` continues."""
    scope.require_write(conversation.workspace_id)
    entries.lock_workspaces([conversation.workspace_id])
    conversation.refresh_from_db()
    tree = Tree.of(conversation)
    end = tree.through(through).end
    conversation.head = None if end == tree.size - 1 else end
    conversation.save(update_fields=["head"])
