import zlib

import numpy as np
import pytest

from curation.models import AuditEntry
from routing import contributions
from routing.models import Trace

NOTES = ["Locker word is plumtree.", "The locker room is upstairs.", "My bike is green.", "Oolong is brewed at 90 C."]


def placed(reader, reply):
    return reader.page(f"/dashboard/traces/{reply['trace_id']}").context["placed"]


@pytest.mark.parametrize(
    ("options", "part"),
    [({}, "word_match"), ({"strategy": "thorough"}, "cross_encoder"), ({"prefer_recent": True}, "prefer_recent")],
)
def test_the_recorded_contributions_add_up_to_the_scores_that_were_served(reader, options, part):
    ada = reader("ada")
    ada.api.save_all(NOTES)
    if "prefer_recent" in options:
        ada.api.save(NOTES[1], timestamp="2020-01-01T00:00:00Z")
    reply = ada.api.run("search", query="locker room", **options)
    found = placed(ada, reply)
    assert [each.id for each in found] == reply["sources"]
    points, served = np.array([each.points for each in found]), np.log([hit["score"] for hit in reply["answer"]])
    assert points - points[0] == pytest.approx(served - served[0], abs=0.05)
    signals = {reason.signal for reason in found[0].reasons}
    assert part in signals and "version" not in signals  # which would take up whatever the others left unexplained
    assert found[0].pulls[0].lead > 0 > found[-1].pulls[-1].lead


def test_a_plain_formula_is_not_explained_by_signals_that_it_never_used(reader):
    ada = reader("ada")
    ada.api.save_all(NOTES)
    reply = ada.api.run("search", query="locker", strategy="keyword")
    (reason,) = placed(ada, reply)[0].reasons
    assert (reason.signal, reason.points) == ("formula", pytest.approx(reply["answer"][0]["score"], rel=0.01))


def test_other_peoples_words_take_the_admins_permission_and_reading_them_is_logged(operator, reader):
    ada, staff = reader("ada"), reader("sam", is_staff=True)
    note = ada.api.save(NOTES[0])
    trace = ada.api.run("search", query="plumtree")["trace_id"]
    assert staff.panel("levels")["All"]["Requests"] == "1"
    for other in (staff, reader("bob")):
        assert other.client.get(f"/dashboard/traces/{trace}").status_code == 404
        assert "plumtree" not in other.text("/dashboard/traces") + other.text("/dashboard/traces.csv") + other.text()
    assert NOTES[0] in ada.text(f"/dashboard/traces/{trace}")
    assert not AuditEntry.objects.exists()
    for path in ("/dashboard/traces", "/dashboard/traces.csv", f"/dashboard/traces/{trace}"):
        assert "plumtree" in operator.text(path)
    logged = list(AuditEntry.objects.order_by("pk").values_list("ids", flat=True))
    assert logged == [[f"trace_{trace}"], [f"trace_{trace}"], [f"trace_{trace}", note["id"]]]


def test_a_memory_that_is_no_longer_shared_is_not_shown_in_an_old_trace(reader):
    ada, bob = reader("ada"), reader("bob")
    ada.api.save(NOTES[0])
    share = ada.user.workspaces.get().shares.create(user=bob.user)
    path = f"/dashboard/traces/{bob.api.run('search', query='locker')['trace_id']}"
    assert "plumtree" in bob.text(path)
    share.delete()
    assert "plumtree" not in bob.text(path)


def test_forgetting_clears_a_traces_words_and_reasons_and_leaves_its_figures(reader):
    ada = reader("ada")
    note = ada.api.save(NOTES[0])
    trace = ada.api.run("search", query="plumtree")["trace_id"]
    ada.api.send("DELETE", f"/v1/memories/{note['id']}")
    for path in ("/dashboard/traces", "/dashboard/traces.csv", f"/dashboard/traces/{trace}"):
        assert "plumtree" not in ada.text(path)
    assert Trace.objects.get().contributions is None
    assert ada.panel("levels")["All"]["Requests"] == "1"


def test_the_list_is_paged_and_its_csv_holds_no_formula(reader, traced):
    ada = reader("ada")
    written = {
        "=1+1": "'=1+1",
        " @SUM(A1)": "' @SUM(A1)",
        "-2": "'-2",
        "a;=1+1": "a;'=1+1",
        "a\n+1": "a\n'+1",
        'is "自行车", 1+1?': 'is "自行车", 1+1?',
    }
    for query in [*written, *["tea"] * 50]:
        traced(ada.user, query=query)
    assert [row["question"] for row in ada.csv("/dashboard/traces.csv")[:49:-1]] == list(written.values())
    assert [len(ada.page("/dashboard/traces", page=page).context["rows"]) for page in (1, 2, 3)] == [50, 6, 0]


def test_a_memory_has_only_reasons_that_are_true_of_it(reader):
    ada = reader("ada")
    ada.api.save_all(NOTES)
    said = [("user", "How do I descale a kettle?"), ("assistant", "Boil vinegar in it, then rinse it 3 times.")]
    talk = [("Sam", "We went hiking yesterday."), ("Kim", "Lovely, Sam! Where?"), ("Sam", "Up the hill.")]

    def check(query, holder):
        found = placed(ada, ada.api.run("search", query=query))
        for each in found:
            memory, signals = each.memory, {reason.signal for reason in each.reasons}
            assert ("assistant" in signals) == (memory.role == "assistant")
            assert ("note" in signals) == (memory.conversation_id is None)
            assert "numbers" not in signals or any(map(str.isdigit, memory.content))
            assert "opens_conversation" not in signals or memory.position < 2
            assert memory.conversation_id or "Context" not in {reason.family for reason in each.reasons}
            assert (each.pull("Words").lead > 0) == (holder in memory.content), (query, memory.content)

    for query, holder in (("oolong", "Oolong"), ("what colour is my bike", "bike")):
        check(query, holder)
    ada.api.ok("/v1/conversations", {"messages": [{"role": role, "content": text} for role, text in said]})
    ada.api.ok("/v1/conversations", {"messages": [{"role": "user", "speaker": s, "content": t} for s, t in talk]})
    for query, holder in (("oolong", "Oolong"), ("vinegar", "vinegar"), ("descale", "descale"), ("hiking", "hiking")):
        check(query, holder)


def test_a_lone_candidate_is_compared_with_nothing(reader):
    ada = reader("ada")
    ada.api.save(NOTES[0])
    reply = ada.api.run("search", query="plumtree")
    assert placed(ada, reply)[0].pulls == []
    assert "no other candidate" in ada.text(f"/dashboard/traces/{reply['trace_id']}")


def test_a_candidate_that_moved_up_into_the_first_ten_is_given_no_reasons(reader):
    ada = reader("ada")
    ada.api.save_all([f"Pot {name} has tea in it." for name in "abcdefghijkl"])
    reply = ada.api.run("search", query="tea", limit=1)
    before, trace = [each.points for each in placed(ada, reply)], Trace.objects.get()
    Trace.objects.update(candidates=trace.candidates[1:], contributions=contributions.without(trace.contributions, {0}))
    *after, last = (each for each in placed(ada, reply) if each.place)
    assert ([each.points for each in after], last.reasons) == (before[1:], ())


def test_an_older_trace_keeps_its_points_but_not_signals_that_may_be_anothers(reader):
    ada = reader("ada")
    ada.api.save_all(NOTES[:2])
    reply = ada.api.run("search", query="plumtree")
    terms = {"coverage": (-0.5, 0), "window_coverage": (1.5, 0), "assistant": (0.25, 0.25)}
    packed = b"".join(
        zlib.crc32(name.encode()).to_bytes(4, "little") + np.array([*points, *[0] * 8], "<f2").tobytes()
        for name, points in terms.items()
    )
    Trace.objects.update(contributions=packed)
    assert {each.signal: each.points for each in placed(ada, reply)[0].reasons} == {"word_match": 1, "retired": 0.25}
