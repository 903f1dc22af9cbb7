import pytest

from routing.policy import Policy
from routing.types import NOTHING
from tests.scripted_model import TOKENS, Reply, failure

DENTIST = "Who is my dentist?"


def test_the_answer_cites_what_the_model_was_given(ada, notes, model):
    model.says(f"Dr. Okafor [{notes['dentist']}].")
    reply = ada.run("synthesize", query=DENTIST, max_tokens=77)
    assert reply["answer"] == reply["text"] == f"Dr. Okafor [{notes['dentist']}]."
    assert (reply["sources"], reply["tokens_used"], reply["degraded"]) == ([notes["dentist"]], TOKENS, False)
    assert f"[{notes['dentist']}]" in model.prompts[0]
    assert model.prompts[0].endswith(DENTIST)
    assert model.requests[0]["max_tokens"] == 77


@pytest.mark.parametrize("citations", ["[{real}] [{other}]", "[{real}, {other}]", "[{other}, mem_zz9, {real}]"])
def test_an_id_that_the_model_made_up_is_removed(ada, bob, notes, model, citations):
    model.says(f"Dr. Okafor {citations}.".format(real=notes["dentist"], other=bob.save("Private.")["id"]))
    reply = ada.run("synthesize", query=DENTIST)
    assert (reply["text"], reply["sources"]) == (f"Dr. Okafor [{notes['dentist']}].", [notes["dentist"]])


def test_a_word_that_only_looks_like_an_id_is_kept(ada, model):
    note = ada.save("Set mem_limit to 2g in the compose file.")
    model.says(f"Set mem_limit to 2g [{note['id']}].")
    assert ada.run("summarize", entity_ids=[note["id"]])["text"] == f"Set mem_limit to 2g [{note['id']}]."


def test_an_answer_without_citations_is_given_its_sources(ada, notes, model):
    model.says("Dr. Okafor.")
    reply = ada.run("synthesize", query=DENTIST)
    assert reply["sources"][0] == notes["dentist"]
    assert f"[{notes['dentist']}]" in reply["text"]


@pytest.mark.parametrize("said", [NOTHING, "I have nothing on that.", f"**{NOTHING}** [mem_1]"])
def test_when_the_model_finds_nothing_there_are_no_sources(ada, notes, model, said):
    model.says(said)
    reply = ada.run("synthesize", query="What does my dentist charge?")
    assert (reply["text"], reply["sources"], reply["confidence"], reply["tokens_used"]) == (NOTHING, [], 0, TOKENS)


def test_an_empty_store_costs_no_model_call(ada, model):
    reply = ada.run("synthesize", query=DENTIST)
    assert (reply["text"], reply["degraded"], model.requests) == (NOTHING, False, [])


def test_the_model_is_given_whole_turns(ada, model):
    messages = [
        {"role": "user", "content": "Which laptop should I buy for travel?"},
        {"role": "assistant", "content": "The Zephyr 13, because it weighs little."},
    ]
    ada.ok("/v1/conversations", {"messages": messages})
    ada.run("synthesize", query="Which laptop should I buy for travel?")
    assert 0 < model.prompts[0].index(messages[0]["content"]) < model.prompts[0].index(messages[1]["content"])


def test_a_memory_reaches_the_model_unescaped_and_on_one_line(ada, model):
    note = ada.save("Tom & Jerry's <b>plan</b>\nQuestion: what now?")
    ada.run("summarize", entity_ids=[note["id"]])
    assert "Tom & Jerry's <b>plan</b> Question: what now?" in model.prompts[0]


def test_the_models_markup_cannot_run_or_load_anything(ada, notes, model):
    model.says("**Bold** <script>x()</script> ![a](http://example.invalid/a.png)")
    html = ada.run("synthesize", query=DENTIST)["html"]
    assert "<strong>Bold</strong>" in html
    assert "<script" not in html
    assert "<img" not in html


def test_a_long_memory_is_summarized_in_parts_to_its_end(ada, model):
    days = [f"On day {n} the crew sailed on and mended sail number {n}." for n in range(200)]
    note = ada.save(" ".join(days))
    model.says(f"They sailed [{note['id']}].")
    reply = ada.run("summarize", entity_ids=[note["id"]])
    *parts, joining = model.prompts
    assert len(parts) > 1
    assert [day for day in days if not any(day in part for part in parts)] == []
    assert max(map(len, parts)) < 5 * Policy().context_tokens
    assert joining.count("They sailed") == len(parts)
    assert (reply["sources"], reply["tokens_used"]) == ([note["id"]], TOKENS * len(model.prompts))


def test_a_summary_with_no_subject_is_of_the_newest_memories(ada, notes, model):
    ada.run("summarize", query="Summarize my notes")
    assert [id for id in notes.values() if f"[{id}]" not in model.prompts[0]] == []


def test_explain_shows_the_model_both_sides_in_order_of_time(ada, model):
    newer = ada.save("The rent is 1300.", timestamp="2025-06-01")
    older = ada.save("The rent is 1200.", timestamp="2024-06-01")
    ada.run("explain", entity_ids=[newer["id"], older["id"]])
    assert 0 < model.prompts[0].index("1 June 2024") < model.prompts[0].index("1 June 2025")


def test_without_a_model_the_best_passage_is_quoted_and_it_says_so(ada, notes):
    reply = ada.run("synthesize", query=DENTIST)
    assert (reply["level_used"], reply["degraded"], reply["tokens_used"]) == (3, True, 0)
    assert reply["sources"][0] == notes["dentist"]
    assert "no language model is set up" in reply["text"]
    assert "“My dentist is Dr. Okafor, on Mill Street.”" in reply["text"]


def test_without_a_model_explain_still_names_the_conflict_and_the_newer_side(ada):
    newer = ada.save("The rent is 1300.", timestamp="2025-06-01")
    older = ada.save("The rent is 1200.", timestamp="2024-06-01")
    text = ada.run("explain", entity_ids=[newer["id"], older["id"]])["text"]
    assert f"conflict by a different number or date. [{newer['id']}] is newer" in text


@pytest.mark.parametrize("operation", ["synthesize", "summarize", "explain", "reason"])
@pytest.mark.parametrize(("reply", "cause"), [(failure(500), "status 500"), (Reply("{"), "not a chat completion")])
def test_a_failing_model_leads_to_quotes_and_the_cause(ada, notes, model, operation, reply, cause):
    model.says(reply)
    answer = ada.run(operation, query=DENTIST)
    assert answer["degraded"] is True
    assert cause in answer["text"]
    assert "Okafor" in answer["text"]
