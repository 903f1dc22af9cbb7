"""Which of the best hits chat quotes."""

from accounts.access import scope_of
from memories.models import Memory
from memories.retrieval.pipeline import Hit
from routing.levels.recall import worth_quoting
from routing.types import Context


def quoted(api, question, *rows):
    """Each row is a conversation, a position, a text and a score. Even positions are the user's."""
    hits = [
        Hit(
            Memory(pk=pk, conversation_id=chat, position=at, role=("user", "assistant")[at % 2], content=text),
            text,
            score=score,
        )
        for pk, (chat, at, text, score) in enumerate(rows, 1)
    ]
    return [hit.memory.pk for hit in worth_quoting(Context(scope_of(api.user)), question, hits)]


def test_a_reply_that_repeats_a_statement_is_left_out(ada):
    rows = (1, 1, "Noted, your bike is green.", 0.5), (1, 0, "My bike is green.", 0.4)
    assert quoted(ada, "What colour is my bike?", *rows) == [2]


def test_a_reply_that_answers_a_statement_is_quoted(ada):
    rows = (1, 1, "Bleed the top valve with a key.", 0.5), (1, 0, "My radiator stays cold upstairs.", 0.4)
    assert quoted(ada, "What fixed the radiator?", *rows) == [1, 2]


def test_a_weak_hit_is_quoted_only_from_the_same_conversation(ada):
    rows = (1, 0, "My aunt emigrated in 1961.", 0.7), (1, 2, "She sailed to Perth.", 0.1), (2, 0, "I like figs.", 0.1)
    assert quoted(ada, "Where did my aunt go?", *rows) == [1, 2]
