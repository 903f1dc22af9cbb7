"""Every reader of a message, on the router's examples with a piece cut out or put in."""

import json

from hypothesis import given
from hypothesis import strategies as st

from memories.retrieval.question import read_question
from nlp.terms import MAX_TERM_CHARS
from routing.classifier import EXAMPLES
from routing.grammar import Lookup, dialogue, loose_orders, read_lookup
from routing.grammar.commands import read_commands
from routing.grammar.orders import Order, read_order
from tests.routing.test_grammar import NOW, SCOPE

_FILES = [[line for line in path.read_text().splitlines() if line] for path in sorted(EXAMPLES.rglob("*.txt"))]
_examples = st.sampled_from(range(len(_FILES))).flatmap(lambda number: st.sampled_from(_FILES[number]))
_ODD = ["\n", "\t", " ", '"', "“", ":", ",", "#", "#zzzzzzzzzzzzzzzz", "mem_", "İ", "ſ", "K", "²", "٣", "9" * 30, "0"]
_ODD += [" and ", " on 31 February", " in 999 years", " 99999 days ago", " since 0001", " in bob/shared", " the 32nd"]


@st.composite
def messages(draw):
    text = draw(_examples)
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.sampled_from(range(len(text) + 1)))
        patch = draw(st.sampled_from(_ODD) | _examples | st.text(max_size=3))
        text = text[:at] + patch + text[at + draw(st.sampled_from([0, 1, 5, 100])) :]
    return text


@given(messages())
def test_any_message_gives_terms_that_the_index_can_hold(message):
    question = read_question(message, NOW)
    assert all(0 < len(term) <= MAX_TERM_CHARS for term in (*question.terms, *question.side_terms))
    assert not set(question.terms) & set(question.side_terms)


@given(messages())
def test_any_message_is_read_or_left_alone_by_every_grammar(message):
    assert isinstance(read_lookup(message, SCOPE, NOW), Lookup | None)
    orders = (read_order, loose_orders.read_loose_forgetting)
    for order in (*(read(message, SCOPE, NOW) for read in orders), loose_orders.read_loose_fact(message, SCOPE)):
        assert isinstance(order, Order | None)
    for call in read_commands(message, NOW):
        assert json.loads(json.dumps(call.arguments)) == call.arguments
    for holds in (dialogue.is_small_talk, dialogue.is_statement, dialogue.tells_something, dialogue.is_follow_up):
        assert holds(message) in (True, False)
    assert not (dialogue.is_yes(message) and dialogue.is_no(message))
