import pytest

from inference.encoder import current_encoder


@pytest.mark.parametrize("query", ["Find my notes about tea", "notes on tea", "tea", "Search for tea"])
def test_a_search_is_answered_with_its_list(ada, notes, model, query):
    teas = ada.save_all(f"Tea number {n} tasted of smoke." for n in range(5))
    reply = ada.ask(query)
    assert (reply["level_used"], reply["operation"], model.requests) == (2, "search", [])
    assert set(reply["sources"][:6]) == {notes["tea"], *(tea["id"] for tea in teas)}
    assert notes["react"] not in reply["sources"]
    assert len(ada.ask(query, max_results=2)["answer"]) == 2


def test_a_confident_question_gets_up_to_three_memories_and_no_model(ada, notes, model):
    reply = ada.ask("Who is my dentist?")
    assert (reply["level_used"], reply["sources"][0], model.requests) == (2, notes["dentist"], [])
    assert len(reply["answer"]) <= 3
    assert reply["tokens_saved"] > 0


def test_a_question_that_search_is_unsure_of_goes_to_level_3(ada, notes):
    assert ada.ask("What is my passport number?")["level_used"] == 3


def test_a_request_for_a_summary_goes_to_the_model(ada, notes, model):
    reply = ada.ask("Summarize everything I have learned about React hooks")
    assert (reply["level_used"], reply["operation"]) == (3, "summarize")
    assert "top level of a component" in model.prompts[0]


@pytest.mark.parametrize("query", ["Who is my dentist?", "How many memories do I have about the dentist?"])
def test_auto_level_false_forces_level_3(ada, notes, model, query):
    reply = ada.ask(query, auto_level=False)
    assert (reply["level_used"], reply["tokens_saved"]) == (3, 0)
    assert "Okafor" in model.prompts[0]


def test_level_1_never_touches_the_encoder(ada, notes, monkeypatch):
    for method in ("encode_query", "encode_queries"):
        monkeypatch.setattr(type(current_encoder()), method, lambda *args: pytest.fail("The encoder was used."))
    questions = [notes["tea"], "How many notes on tea do I have?", "Any notes on tea?", "today's notes"]
    replies = [
        *map(ada.ask, [*questions, "Did I say that my bike is green?"]),
        ada.run("get", entity_id=notes["tea"]),
        ada.run("count", topic="tea"),
        ada.run("exists", topic="tea"),
        ada.run("check", claim="My bike is green"),
    ]
    assert [(reply["level_used"], len(reply["sources"]) > 0) for reply in replies] == [(1, True)] * 9


def test_a_workspace_is_honoured_in_the_context_and_in_the_words(ada):
    work = ada.save("The wifi password is heron.", workspace="work")
    ada.save("The wifi password is otter.", workspace="home")
    assert ada.ask("What is the wifi password?", context={"workspace": "work"})["sources"] == [work["id"]]
    assert ada.ask("What is the wifi password in my work workspace?")["sources"] == [work["id"]]
    assert ada.ask("notes on wifi in the work workspace")["sources"] == [work["id"]]
    assert ada.ask("How many notes do I have?", context={"workspace": "work"})["count"] == 1


def test_a_search_honours_a_type_and_a_date(ada):
    pattern = ada.save("Retry with backoff.", type="pattern", timestamp="2025-03-10")
    ada.save("Retry the bank tomorrow.", timestamp="2025-06-10")
    assert ada.ask("my patterns about retries")["sources"] == [pattern["id"]]
    assert ada.ask("memories about retries from March 2025")["sources"] == [pattern["id"]]


def test_a_hashtag_is_searched_for_and_is_not_a_missing_id(ada):
    note = ada.save("Decorators wrap functions. #python")
    assert ada.ask("#python")["sources"] == [note["id"]]


def test_a_request_for_groups_is_clustered(ada, notes):
    assert ada.ask("Group my notes by topic")["operation"] == "cluster"


def test_a_question_about_a_named_memory_is_answered_from_it(ada, model):
    document = ada.save("Nothing of note happened that day. " * 600 + "The deposit is 900 euros.")
    reply = ada.ask(f"{document['id']} how large is the deposit?")
    assert (reply["level_used"], reply["sources"]) == (3, [document["id"]])
    assert "900 euros" in model.prompts[0]


def test_a_workspace_in_the_words_also_narrows_level_3(ada, model):
    ada.save("Standup is at nine.", workspace="work")
    ada.save("Standup comedy is at eight.", workspace="home")
    ada.ask("When is standup in my work workspace?", auto_level=False)
    assert ("at nine" in model.prompts[0], "at eight" in model.prompts[0]) == (True, False)


@pytest.mark.parametrize(
    "query", ["Remember that the key is with Nadia.", "Forget my notes on tea.", "Add tea to today's plan."]
)
def test_the_protocol_carries_out_no_order(ada, notes, query):
    assert ada.ask(query)["route"] not in ("remember", "forget", "tool")
    assert ada.run("count")["count"] == len(notes)
