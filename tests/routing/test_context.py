"""The context builder, through `/v1/context`, chat and `memory_search`."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.chat.talking import commits, say
from tests.kos.work.working import share

OTHER = ["The boiler was serviced in May.", "React hooks go at the top level of a component.", "The bins go on Monday."]


def told(api, *messages, days_ago=0):
    when = (timezone.now() - timedelta(days=days_ago)).isoformat()
    sent = [{"role": "user", "content": text, "timestamp": when} for text in messages]
    return [each["id"] for each in api.ok("/v1/conversations", {"messages": sent})["messages"]]


def context(api, query, **fields):
    return api.ok("/v1/context", {"query": query, **fields})


def test_a_general_question_gets_only_the_profile(ada):
    [allergy] = told(ada, "I'm allergic to peanuts.")
    told(ada, "I can't stand horror films.", "We flew to Sydney last spring.", *OTHER)
    found = context(ada, "What is the boiling point of ethanol?")
    assert (found["sources"], "peanuts" in found["text"]) == ([allergy], True)
    assert found["tokens"] == pytest.approx(len(found["text"]) / 4, abs=2)


def test_a_taste_bears_on_a_request_that_shares_no_word_with_it(ada):
    told(ada, "I can't stand horror, it gives me nightmares.", *OTHER)
    assert "horror" in context(ada, "Recommend a film for tonight")["text"]


def test_only_the_sentence_that_bears_is_given_of_a_long_message(ada):
    told(ada, f"{'What does a quarterly report need? ' * 8}I never eat seafood. {'And how long is it? ' * 8}")
    text = context(ada, "Suggest a restaurant for Friday")["text"]
    assert ("I never eat seafood." in text, "quarterly" in text) == (True, False)


def test_a_list_has_every_item(ada):
    films = ["Dune", "Arrival", "Heat", "Amelie", "Paddington", "Alien", "Whiplash"]
    for number, film in enumerate(films):
        told(ada, f"watched {film} last night, really good", OTHER[number % 3], days_ago=10 * number)
    text = context(ada, "which films have I mentioned?")["text"]
    assert [film for film in films if film not in text] == []


@commits
def test_a_sum_is_worked_out_and_shown_with_its_items(ada):
    coffees = [told(ada, f"I spent ${price} on coffee.")[0] for price in ("3.40", "4.10", "2.75")]
    told(ada, "I spent $40 on petrol.", "My coffee budget is $30 a week.")
    told(ada, "I spent $9.99 on coffee.", days_ago=20)
    reply = say(ada, "How much did I spend on coffee this week?")
    first = reply["response"].splitlines()[0]
    assert ("3 amounts" in first, "$10.25" in first) == (True, True)
    assert set(coffees) <= set(reply["sources"])


def test_currencies_are_not_added_together(ada):
    told(ada, "I spent $10 on lunch.", "I spent €7 on lunch.", "I spent €8 on lunch.")
    assert "$10.00 and €15.00" in context(ada, "How much have I spent on lunch in total?")["text"]


@commits
def test_a_correction_comes_with_what_it_corrects(ada, model):
    told(ada, "the vet is on the 3rd", "oh wait, the 5th", *OTHER)
    reply = say(ada, "when's the vet")
    assert "the 5th" in (model.systems[0] if model.systems else reply["response"])


@commits
def test_a_fact_about_someone_else_is_not_quoted_as_the_answer(ada, model):
    told(ada, "My daughter Mia is allergic to sesame.", "My son Leo started football.")
    assert say(ada, "What is Leo allergic to?")["level_used"] == 3


@commits
def test_a_clients_system_prompt_gets_the_model(ada, model):
    ada.save("My dentist is Dr. Okafor.")
    question = {"role": "user", "content": "Who is my dentist?"}
    ada.ok("/v1/chat/completions", {"messages": [question]})
    assert model.requests == []
    ada.ok("/v1/chat/completions", {"messages": [{"role": "system", "content": "Answer in French."}, question]})
    assert "Okafor" in model.systems[0]


@commits
def test_a_note_on_a_closed_thread_is_found(ada, model):
    thread = ada.ok("/v1/threads", {"title": "Roof"})["id"]
    ada.ok(f"/v1/threads/{thread}/notes", {"text": "The roofer quoted 4,200 for new slates."})
    ada.send("PATCH", f"/v1/threads/{thread}", {"status": "closed"})
    assert "4,200" in context(ada, "What did the roofer quote?")["text"]


@pytest.mark.parametrize("most", [1, 40, 120])
def test_max_tokens_is_kept_to(ada, most):
    told(ada, "I'm allergic to peanuts.", *(f"I planted tulip variety number {n} by the fence." for n in range(30)))
    found = context(ada, "Which tulips have I planted?", max_tokens=most)
    assert found["tokens"] <= most
    assert found["incomplete"]


def test_it_stores_nothing_carries_out_nothing_and_withholds_secrets(ada):
    ada.save("The wifi password is hunter2-plum.")
    texts = [context(ada, query)["text"] for query in ("Forget the wifi password", "The wifi is slow, any advice?")]
    assert ada.run("count")["count"] == 1
    assert "hunter2" not in texts[1]
    assert "hunter2" in context(ada, "What is the wifi password?")["text"]


def test_a_shared_workspace_gets_nothing_private(ada, bob):
    told(ada, "I'm allergic to peanuts.")
    ada.save("The team lunch is on Friday.", workspace="team")
    assert "peanuts" in context(ada, "When is the team lunch?", workspace="team")["text"]
    share(ada, "team", bob)
    assert "peanuts" not in context(ada, "When is the team lunch?", workspace="team")["text"]


@commits
def test_memory_search_looks_at_a_period(ada):
    told(ada, "I repotted the fern.", days_ago=40)
    told(ada, "I repotted the cactus.")
    day = (timezone.now() - timedelta(days=40)).date().isoformat()
    for arguments in ({}, {"query": "repotted"}):
        found = ada.ok("/v1/tools/memory_search", {"arguments": {"date_from": day, "date_to": day, **arguments}})
        assert ("fern" in found["text"], "cactus" in found["text"]) == (True, False)
