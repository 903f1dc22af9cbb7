from tests.scripted_model import TOKENS

DENTIST = "Who is my dentist?"


def test_each_step_retrieves_what_the_model_says_is_missing(ada, notes, model):
    counting = "How many notes do I have about tea?"
    model.says("SEARCH: What colour is my bike?", f"SEARCH: {counting}", "DONE", f"Green [{notes['bike']}].")
    reply = ada.run("reason", query=DENTIST, max_steps=5)
    steps = [(step["query"], step["level"], step["sources"][0]) for step in reply["steps"]]
    assert steps == [
        (DENTIST, 2, notes["dentist"]),
        ("What colour is my bike?", 2, notes["bike"]),
        (counting, 1, notes["tea"]),
    ]
    assert [part for part in ("Okafor", "bike is green", "1 note about “tea”") if part not in model.prompts[-1]] == []
    assert (reply["sources"], reply["tokens_used"]) == ([notes["bike"]], 4 * TOKENS)


def test_it_stops_at_max_steps(ada, notes, model):
    model.says("SEARCH: bike", "Dr. Okafor.")
    reply = ada.run("reason", query=DENTIST, max_steps=2)
    assert (len(reply["steps"]), len(model.requests)) == (2, 2)


def test_it_stops_when_the_model_repeats_itself(ada, notes, model):
    model.says("SEARCH: bike", "SEARCH: bike", "Dr. Okafor.")
    assert len(ada.run("reason", query=DENTIST, max_steps=10)["steps"]) == 2


def test_a_workspace_that_the_model_made_up_does_not_fail_the_request(ada, notes, model):
    model.says("SEARCH: How many notes are in the zed/secret workspace?", "DONE", "Dr. Okafor.")
    assert ada.run("reason", query=DENTIST)["text"].startswith("Dr. Okafor.")


def test_without_a_model_each_sentence_is_a_step(ada, notes):
    reply = ada.run("reason", query=f"{DENTIST} What colour is my bike?")
    assert [step["query"] for step in reply["steps"][1:]] == [DENTIST, "What colour is my bike?"]
    assert reply["degraded"] is True
    assert {notes["dentist"], notes["bike"]} <= set(reply["sources"])
