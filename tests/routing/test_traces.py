from routing.deletion import FORGOTTEN
from routing.models import Trace
from tests.scripted_model import TOKENS


def trace_of(reply):
    return Trace.objects.get(pk=reply["trace_id"])


def test_a_count_leaves_its_level_reason_and_stages(ada, notes):
    reply = ada.ask("How many notes do I have about tea?")
    trace = trace_of(reply)
    assert (trace.user, trace.query) == (ada.user, "How many notes do I have about tea?")
    assert (trace.level, trace.route, trace.operation, trace.reason) == (1, "lookup", "count", reply["explanation"])
    assert trace.stages.keys() == {"route", "sql"}
    assert trace.tokens_used == 0 < trace.tokens_saved == reply["tokens_saved"]


def test_a_search_leaves_its_candidates_with_their_scores_but_not_their_text(ada, notes):
    trace = trace_of(ada.run("search", query="oolong", limit=1))
    assert trace.candidates[0]["id"] == notes["tea"]
    assert trace.candidates[0]["score"] > trace.candidates[1]["score"]
    assert {"encode", "rank"} <= trace.stages.keys()
    assert 0 < sum(trace.stages.values()) <= trace.latency_ms + 1
    assert "brewed" not in str(vars(trace))


def test_generation_leaves_the_tokens_used_and_the_models_time(ada, notes, model):
    trace = trace_of(ada.run("synthesize", query="Who is my dentist?"))
    assert (trace.level, trace.tokens_used, trace.tokens_saved, trace.degraded) == (3, TOKENS, 0, False)
    assert trace.stages["model"] > 0


def test_deleting_a_memory_clears_the_traces_that_touched_it_and_no_others(ada, notes, model):
    note = ada.save("Locker word is plumtree.")
    ada.ask("Is my locker word plumtree?")
    ada.ask("Do I have any notes about plumtree?")
    ada.run("check", claim="Locker word is plumtree")
    ada.run("summarize", query="plumtree")
    ada.run("reason", query="Why is the locker word plumtree?")
    untouched = ada.run("count", topic="tea")
    assert ada.send("DELETE", f"/v1/memories/{note['id']}").status_code in (200, 204)
    assert "plumtree" not in str(list(Trace.objects.values()))
    assert Trace.objects.filter(reason=FORGOTTEN, candidates=[], latency_ms__gt=0).count() == 5
    assert trace_of(untouched).query == "tea"
