"""Running lists in chat, corrections to the plan, and hasty messages that only look like something else."""

import pytest

from nlp.list_orders import items_in
from tests.chat.talking import commits, say, talk


def items(api):
    return [item["text"] for each in api.get("/v1/profile").json()["lists"] for item in each["items"]]


@pytest.mark.parametrize(
    "expected", ["milk|eggs|bin bags", "dog food|cat litter|bread", "orange juice|peanut butter|oat milk|green beans"]
)
def test_items_without_commas_are_split_between_things(expected):
    text = expected.replace("|", " ")
    assert [text[start:end] for start, end in items_in(text, 0, len(text))] == expected.split("|")


@commits
def test_crossing_off_part_of_an_item_keeps_the_rest(ada):
    talk(ada, "add tahini gochujang miso and dog food to my grocery list", "bought the miso", "take tahini off")
    assert sorted(items(ada)) == ["dog food", "gochujang"]
    assert say(ada, "take kiwis off the shopping list")["response"] == "That is not on your shopping list."
    assert "gochujang" in say(ada, "whats left on the shopping list")["response"]
    assert "shopping list, and" not in say(ada, "do i owe anyone money")["response"]


@commits
@pytest.mark.parametrize(("item", "report"), [("6 large eggs", "got the eggs"), ("eggs", "grabbed eggs")])
def test_saying_that_something_was_fetched_crosses_it_off(ada, item, report):
    say(ada, f"put milk, {item} and bread on my shopping list")
    assert say(ada, report)["response"] == "Crossed 1 item off your shopping list."
    assert items(ada) == ["milk", "bread"]


@commits
def test_orders_to_a_list_need_no_model_and_questions_give_it_the_list(ada, model):
    talk(ada, "stick rice pasta onions on the shopping list", "delete pasta from the shopping list", "remove rice")
    assert (items(ada), model.requests) == (["onions"], [])
    say(ada, "whats on the shopping list")
    assert "not known to be done: onions." in str(model.requests[-1])


@commits
def test_a_request_gets_the_list_as_it_stands(ada, model):
    orders = "put oat milk, bin bags and lemons on the shopping list", "and coffee", "got the lemons"
    talk(ada, *orders, "take bin bags off")
    assert (items(ada), model.requests) == (["oat milk", "coffee"], [])
    for request in ("what should i buy at the shop", "suggest something to make with oat milk"):
        say(ada, request)
        prompt = str(model.requests[-1])
        assert ("not known to be done: oat milk; coffee." in prompt, "bin bags" in prompt) == (True, False)


@commits
def test_a_correction_moves_what_was_just_planned(ada):
    reply = talk(ada, "add piano exam tomorrow at 2pm to my plan", "actually make that 3")
    assert reply["response"].startswith("Moved “piano exam”") and reply["response"].endswith("at 15:00.")
    assert "Tue" in say(ada, "no sorry next tuesday", reply)["response"]
    assert "“piano exam at 15:00” (on your plan" in say(ada, "what am i doing on tuesdays")["response"]


@commits
def test_questions_without_a_mark_are_asked_and_pastes_are_acknowledged(ada):
    for question in ("can gav put his van on the drive", "could the twins share a room at the villa"):
        assert say(ada, question)["route"] == "recall"
    assert say(ada, "what does sam do for a living")["domain"] is None
    assert say(ada, "sam from work is vegan and has 2 cats")["response"].startswith("I will remember that.")
    lease = "LEASE\n\n" + "The tenant shall mow the lawn, and must not remove the pear tree.\n\n" * 12
    assert say(ada, lease)["response"].startswith("I have saved that text")
