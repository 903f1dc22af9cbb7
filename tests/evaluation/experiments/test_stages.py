"""Experiments from the admin, and what users then get."""

import pytest

from evaluation.experiments import tasks
from evaluation.experiments.analysis import report
from evaluation.experiments.models import Experiment, ShadowSearch
from evaluation.labels.variants import Variant
from memories.ids import memory_pk
from routing.models import Trace
from routing.policy import policy_for
from tests.chat.talking import commits, say
from tests.curation.curating import SCRIPT, allow
from tests.evaluation.experiments.experimenting import asked, notices, page, start

PLAN = {"name": "Keywords", "unit": "user", "primary": "rating", "effect_percent": 5, "planned": 1000}
DOG = "My greyhound is called Biscuit."
UNSAID = "racing dog"  # which keywords alone cannot find


def move(client, experiment, stage):
    return client.post(page("experiments_experiment_move", experiment.pk), {"stage": stage}, follow=True)


def test_a_flag_reaches_the_protocol_at_100_percent_and_leaves_it_on_rollback(ada, admin_client):
    ada.save(DOG)
    admin_client.post(page("experiments_experiment_add"), PLAN | {"name": SCRIPT, "treatment-strategy": "keyword"})
    experiment = Experiment.objects.get()
    for stage, found in (("shadow", [DOG]), ("100", []), ("rolled_back", [DOG]), ("100", [])):
        shown = move(admin_client, experiment, stage)
        assert ada.search(UNSAID) == found
        assert "<script>alert" not in shown.text + admin_client.get(page("experiments_experiment_changelist")).text
    assert Trace.objects.latest("pk").arm == experiment.pair[1].pk

    start("100", name="Level 3", treatment=Variant(level="3"))
    assert ada.ask("What is my greyhound called?")["level_used"] == 3
    assert ada.search(UNSAID) == []  # the earlier flag is still on


def test_assignment_is_stable_and_nobody_changes_sides_as_it_grows(ada, admin_client):
    experiment = start("10")
    control, treatment = (arm.pk for arm in experiment.pair)

    def arms():
        return [policy_for(ada.user, conversation).arm for conversation in range(1, 2001)]

    tenth = arms()
    assert tenth == arms()
    assert 160 < tenth.count(control) < 240 and 160 < tenth.count(treatment) < 240
    move(admin_client, experiment, "50")
    half = arms()
    assert all(before in (None, after) for before, after in zip(tenth, half, strict=True))
    assert 930 < half.count(treatment) == 2000 - half.count(control) < 1070

    ada.search("tea"), ada.search("coffee")  # outside any conversation, a user's requests are one unit
    assert sorted(report(experiment).units) == [0, 1]
    move(admin_client, experiment, "rolled_back")
    start("50", name="By user", unit="user")
    assert len({*arms(), policy_for(ada.user).arm}) == 1


@commits
def test_each_conversation_keeps_its_arm_in_chat_and_its_feedback_is_counted(ada, model):
    ada.save(DOG)
    experiment = start("50", treatment=Variant(level="3"))
    levels = {}
    while len(levels) < 2:
        first = say(ada, "What is my greyhound called?")
        again = say(ada, "What is my greyhound called?", first)
        (arm,) = {trace.arm for trace in Trace.objects.order_by("-pk")[:2]}
        levels[arm] = (first["level_used"], again["level_used"])
        said = {"helpful": again["level_used"] == 2, "rating": again["level_used"], "goal_met": True}
        ada.ok("/v1/feedback", {"message_id": again["message_id"], **said})
    assert [levels[arm.pk] for arm in experiment.pair] == [(2, 2), (3, 3)]
    shown = {row.name: (row.shown_control, row.shown_treatment) for row in report(experiment).rows}
    assert (shown["rating"], shown["thumbs"]) == (("2.00", "3.00"), ("100.0%", "0.0%"))
    assert shown["tokens"][0] == "0" != shown["tokens"][1]


def test_shadow_is_left_to_the_worker_and_forgotten_with_its_memory(ada, admin_client):
    dog = ada.save(DOG)
    ada.search("before it began")
    experiment = start("shadow")
    assert ada.search(UNSAID) == [DOG]
    assert not ShadowSearch.objects.exists()

    tasks.shadow(), tasks.shadow()
    search = ShadowSearch.objects.get()
    assert (search.control, search.treatment) == ([memory_pk(dog["id"])], [])
    assert Trace.objects.count() == 2
    shown = admin_client.get(page("experiments_experiment_change", experiment.pk))
    assert shown.context["shadow"].rows[0] == ("Draws on memory", "100.0%", "0.0%")
    assert page("labels_label_trace", search.trace_id) in shown.text

    ada.send("DELETE", f"/v1/memories/{dog['id']}")
    assert not ShadowSearch.objects.exists()


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"name": "a\0b"}, "Null characters"),
        ({"planned": 10**30}, "less than or equal"),
        ({"treatment-gate": "magic"}, "valid choice"),
        ({"treatment-gate": "model"}, "need a language model"),
        ({"control-strategy": "keyword", "control-reranker": "cross-encoder"}, "only with hybrid search"),
    ],
)
def test_a_plan_that_cannot_work_is_refused_with_the_cause(admin_client, fields, problem):
    assert problem in admin_client.post(page("experiments_experiment_add"), PLAN | fields).text
    assert not Experiment.objects.exists()


def test_one_experiment_runs_at_a_time_and_only_onward_and_unchanged(admin_client):
    running, waiting = start("50"), start(name="Next")
    assert "One experiment runs at a time" in notices(move(admin_client, waiting, "shadow"))
    for stage in ("10", "", "\0"):
        assert "can only go to" in notices(move(admin_client, running, stage))
    assert "cannot be changed" in admin_client.post(page("experiments_experiment_edit", running.pk), PLAN).text
    assert admin_client.post(page("experiments_experiment_delete", running.pk), {"post": "yes"}).status_code == 403

    admin_client.post(page("experiments_experiment_edit", waiting.pk), PLAN | {"name": "Next", "control-gate": "cues"})
    assert Experiment.objects.get(name="Next").pair[0].variant == Variant(gate="cues")
    admin_client.post(page("experiments_experiment_delete", waiting.pk), {"post": "yes"})
    assert list(Experiment.objects.values_list("name", "stage")) == [("Keywords", "50")]


def test_staff_need_a_permission_to_see_experiments_and_another_to_move_them(api_for, client):
    sam, experiment = api_for("sam", is_staff=True), start("shadow")
    trace = asked(api_for("ada"), "What is my greyhound called?")
    ShadowSearch.objects.create(
        experiment=experiment,
        trace=trace,
        **{"control": [1], "treatment": [2], "control_level": 2, "treatment_level": 2},
        **{"control_ms": 1, "treatment_ms": 1},
    )
    client.force_login(sam.user)
    shown = page("experiments_experiment_change", experiment.pk)
    for address in (page("experiments_experiment_changelist"), page("experiments_experiment_add"), shown):
        assert client.get(address).status_code == 403
    allow(sam, "view_experiment")
    assert client.get(shown).context["shadow"].examples == []
    assert move(client, experiment, "100").status_code == 403


@commits
def test_a_tool_searches_by_the_strategy_of_its_turns_arm(ada):
    ada.ok("/v1/pages", {"title": "Automobile", "content": "The automobile needs new tyres."})
    assert say(ada, "Search the wiki for car tires", private=True)["sources"]
    start("100")
    reply = say(ada, "Search the wiki for car tires", private=True)
    assert (reply["route"], reply["sources"]) == ("tool", [])
