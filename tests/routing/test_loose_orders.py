"""What is made of a message once the classifier has taken it for an order."""

import pytest

from routing.grammar.loose_orders import read_loose_fact, read_loose_forgetting
from routing.grammar.orders import Order
from tests.routing.test_orders import NO_ORDERS, NOW, SCOPE, lines


def to_forget(message):
    return read_loose_forgetting(message, SCOPE, NOW, is_sure=True)


SUBJECTS = {
    "pls wipe the stuff about my divorce": "my divorce",
    "I want everything about the lawsuit deleted": "lawsuit",
    "My therapist's name shouldn't be stored. Remove it please.": "My therapist's name",
    "The note about the garage code is obsolete, bin it": "garage code",
    "I shared my API key by accident earlier, purge it": "my API key",
    "pretend I never told you about Dr. Okafor": "Dr. Okafor",
    "remvoe my phone number from memory": "my phone number",
    "I'd like all memories of Will erased": "Will",
    "please scrub your memories about Will Smith": "Will Smith",
    "Will you please wipe your memories about the loan": "loan",
    "you keep bringing up my ex, please forget her": "my ex",
}


@pytest.mark.parametrize("message", SUBJECTS)
def test_the_subject_is_found_wherever_it_stands(message):
    assert to_forget(message) == Order("forget", SUBJECTS[message])


def test_a_date_of_telling_and_a_workspace_narrow_it():
    order = to_forget("what I wrote about Anna yesterday in my work workspace needs to go")
    assert (order.text, order.filters.date_from.day, order.workspace) == ("Anna", 13, "work")


def test_an_order_without_a_subject_says_how_far_it_reaches():
    assert to_forget("unsave that") == Order("forget", refers_back=True)
    assert to_forget("I want this whole conversation erased") == Order("forget", this_conversation=True)
    assert to_forget("nuke your entire memory") == Order("forget", everything=True)


@pytest.mark.parametrize(
    "message",
    [
        "zap mem_4k2 from your memory",
        "I deleted my notes about the loan",
        "please don't erase what I told you about the loan",
        "I don't want my notes deleted",
        "did you delete my notes on tea?",
        "take my name out of the cover letter",
        "wipe what I told you about tea and give me a recipe",
        "erase my notes on my iPhone",
        "I told you it rained, forget it",
        "delete it",
        "I want all my memories about him deleted",
        "please scrub all my memories of her",
    ],
)
def test_the_grammar_vetoes_even_a_classifier_that_is_sure(message):
    assert to_forget(message) is None


def test_nothing_that_only_sounds_like_an_order_is_routed_to_forget(ada):
    routes = {message: ada.ok("/v1/route", {"message": message})["route"] for message in lines(NO_ORDERS)}
    assert [message for message, route in routes.items() if route == "forget"] == []


FACTS = {
    "fyi for later: the boiler man is Stefan, 07700 900123": "the boiler man is Stefan, 07700 900123",
    "write this down the gate code is 4471": "the gate code is 4471",
    "I lent my ladder to Pete. Don't let me forget.": "I lent my ladder to Pete.",
    "stash this: I said no, Tom said yes": "I said no, Tom said yes",
    "for future reference, never keep that ladder outside": "never keep that ladder outside",
    "Tuck this away for December, Lina wants a telescope.": "Tuck this away for December, Lina wants a telescope.",
}


@pytest.mark.parametrize("message", FACTS)
def test_only_the_words_of_the_order_are_cut_from_a_fact(message):
    assert read_loose_fact(message, SCOPE) == Order("remember", FACTS[message])


@pytest.mark.parametrize("message", ["Well done, keep it up!", "I remember that storm.", "I cycle, to save money."])
def test_an_idiom_is_no_order(message):
    assert read_loose_fact(message, SCOPE, is_sure=True) is None


def test_a_negation_stays_with_its_fact():
    message = "Never, ever suggest peanuts to me"
    assert read_loose_fact(message, SCOPE, is_sure=True) == Order("remember", message)


@pytest.mark.parametrize(
    "message",
    ["thanks, I'll remember that", "keep in mind I'm vegan, what should I cook?", "I have gout. Don't save that."],
)
def test_a_resolve_a_question_or_a_refusal_stores_nothing(message):
    assert read_loose_fact(message, SCOPE, is_sure=True) is None
