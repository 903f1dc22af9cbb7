"""The instance's own benchmark: labels, replays and refits."""

from dataclasses import asdict, replace

import pytest

from curation.models import AuditEntry
from evaluation.datasets import BUNDLED, load_dataset
from evaluation.labels import jobs, tasks
from evaluation.labels.judgements import live_quality
from evaluation.labels.models import Label, Trial
from evaluation.labels.selectors import questions_for
from evaluation.statistics import paired
from inference.encoder import encoder_name
from memories.ids import memory_pk
from memories.models import FittedRanker, Memory
from memories.retrieval import ranker
from routing.models import Trace
from routing.tasks import delete_old_traces
from tests.chat.talking import commits, say
from tests.curation.curating import SCRIPT, allow
from tests.evaluation.experiments.experimenting import asked, notices, page, traced

DOG, BIKE = "My greyhound is called Biscuit.", "My bicycle is green."
THINGS = (
    "passport kettle ladder violin tent drill compass blanket camera hammer lantern helmet stapler teapot umbrella "
    "scarf wallet atlas trowel kite rake saddle anchor thermos telescope whistle canoe easel flute globe harp iron "
    "jigsaw kayak ladle magnet net oar pillow quilt radio sledge trumpet vase wrench yarn zither broom candle drum"
).split()


def label(client, trace, **said):
    return client.post(page("labels_label_trace", trace.pk), said, follow=True)


def tried(client, **fields):
    """As the worker leaves it."""
    client.post(page("labels_trial_act"), fields)
    tasks.perform(Trial.objects.latest("pk").pk)
    return Trial.objects.latest("pk")


def figures(trial, name):
    return next((row["served"], row["other"]) for row in trial.rows if row["label"] == name)


def serve(weights):
    FittedRanker.objects.create(encoder=encoder_name(), fitted_on="a test", weights=weights)
    ranker.refresh()


@commits
def test_feedback_in_chat_becomes_labels_on_which_a_gate_can_be_replayed(ada, admin_client, admin_user):
    dog, bike = (each["id"] for each in ada.save_all([DOG, BIKE]))
    for question, said in (
        ("What is my greyhound called?", {"helpful": True}),
        ("What colour is my bicycle?", {"relevant": [bike], "irrelevant": [dog]}),
        ("What is my dog's name?", {"helpful": False}),
    ):
        ada.ok("/v1/feedback", {"message_id": say(ada, question)["message_id"], **said})
    marked, liked = questions_for(admin_user)
    assert (liked.relevant, marked.relevant) == ({memory_pk(dog)}, {memory_pk(bike)})
    assert live_quality(ada.user).metrics["mrr"] == 1
    disliked = admin_client.get(page("labels_label_changelist"), {"show": "disliked"}).context["listed"]
    assert [each.trace.query for each in disliked] == ["What is my dog's name?"]

    before = (Trace.objects.count(), Memory.objects.count())
    trial = tried(admin_client, gate="triggers")
    assert figures(trial, "Recall of what the answer draws on") == ("1.000", "0.000")
    assert trial.outcome.startswith("Not enough data")
    assert (Trace.objects.count(), Memory.objects.count()) == before

    label(admin_client, liked.trace, **{dog: "irrelevant"})  # a curator's word prevails
    assert questions_for(admin_user) == [marked]
    ada.send("DELETE", f"/v1/memories/{bike}")
    assert not questions_for(admin_user) and Label.objects.get().trace == liked.trace  # which only ranked the bike


def test_a_replay_uses_the_strategy_and_leaves_out_what_came_later(ada, admin_client):
    assert "Label some first" in notices(admin_client.post(page("labels_trial_act"), follow=True))
    dog, _ = ada.save_all([DOG, BIKE])
    label(admin_client, asked(ada, "Which racing dog do I own?"), **{dog["id"]: "relevant"})
    ada.save_all([f"I own racing dog number {n}." for n in range(12)])
    trial = tried(admin_client, strategy="keyword")
    assert figures(trial, "MRR") == ("1.000", "0.000")
    assert "keyword search" in admin_client.get(page("labels_trial_change", trial.pk)).text


def test_labelling_follows_the_admins_rules_on_whose_words_are_read(ada, bob, api_for, client):
    sam = api_for("sam", is_staff=True)
    dog, others = ada.save(DOG + SCRIPT)["id"], bob.save(BIKE)["id"]
    trace = asked(ada, f"What is my greyhound called? {SCRIPT}")
    address = page("labels_label_trace", trace.pk)
    client.force_login(sam.user)
    assert client.get(address).status_code == label(client, trace, **{dog: "relevant"}).status_code == 404
    assert "greyhound" not in client.get(page("labels_label_changelist")).text

    allow(sam, "read_others")
    shown = client.get(address).text + client.get(page("labels_label_changelist"), {"before": "²\0"}).text
    assert "Biscuit" in shown and "<script>alert" not in shown
    assert AuditEntry.objects.get(action="read").ids == [f"trace_{trace.pk}", dog]
    assert "bicycle is" not in client.get(address, {"q": "bicycle\0"}).text
    assert label(client, trace, **{dog: "relevant"}).status_code == 403
    assert client.post(page("labels_trial_act"), {"refit": ""}).status_code == 403

    allow(sam, "change_memory")
    assert "not the asker's" in notices(label(client, trace, **{dog: "relevant", others: "relevant"}))
    assert "must name a memory" in notices(label(client, trace, **{dog: "perhaps"}))
    assert not Label.objects.exists()
    label(client, trace, **{dog: "relevant"})
    assert Label.objects.get().relevant
    assert not questions_for(bob.user)
    label(client, trace, **{dog: ""})
    assert not Label.objects.exists()


def test_forgetting_an_answer_that_search_missed_takes_the_question_and_its_labels(ada, admin_client, dump):
    bike = ada.save(BIKE)["id"]
    trace = asked(ada, "Who sleeps on the ottoman?")
    dog = ada.save(DOG)["id"]
    label(admin_client, trace, **{dog: "relevant", bike: "irrelevant"})
    tried(admin_client, strategy="semantic")
    ada.send("DELETE", f"/v1/memories/{dog}")
    assert not Label.objects.exists()
    assert "ottoman" not in dump()
    assert "has been forgotten" in notices(label(admin_client, trace, **{bike: "relevant"}))


def test_labels_go_with_their_trace_and_with_the_account(ada, admin_client):
    dog = ada.save(DOG)["id"]
    first, second = (asked(ada, question) for question in ("What is my greyhound called?", "Who is Biscuit?"))
    for trace in (first, second):
        label(admin_client, trace, **{dog: "relevant"})
    admin_client.post(page("routing_trace_delete", first.pk), {"post": "yes"})
    assert Label.objects.get().trace == second
    ada.send("DELETE", "/v1/account", {"token": ada.send("DELETE", "/v1/account").json()["token"]})
    assert not Label.objects.exists()


def test_a_refit_is_served_only_if_it_wins_on_held_out_questions_and_can_be_rolled_back(ada, admin_client, monkeypatch):
    notes = load_dataset(BUNDLED / "notes" / "02.json")
    monkeypatch.setattr(jobs, "with_bundled", lambda _: [notes])  # all of them take a minute
    assert "this instance has 0" in notices(admin_client.post(page("labels_trial_act"), {"refit": ""}, follow=True))
    saved = ada.save_all([f"The {thing} is in box {n}." for n, thing in enumerate(THINGS)])
    traces = Trace.objects.bulk_create(
        traced(ada.user, query=f"Where is the {thing}?", operation="search") for thing in THINGS
    )
    Label.objects.bulk_create(
        Label(trace=trace, memory_id=memory_pk(memory["id"]), relevant=True)
        for trace, memory in zip(traces, saved, strict=True)
    )
    assert tried(admin_client, refit="").status == "not adopted"  # the bundled ranker already finds them all
    assert not FittedRanker.objects.exists()

    bundled = ranker.bundled_ranker()
    serve(asdict(replace(bundled, signals={name: -weight for name, weight in bundled.signals.items()})))
    assert "kettle" not in ada.search("Where is the kettle?")[0]
    trial = tried(admin_client, refit="")
    assert trial.status == "adopted"
    assert "kettle" in ada.search("Where is the kettle?")[0]

    back = {"roll_back": trial.ranker_id}
    admin_client.post(page("labels_trial_act"), back)
    assert "nothing was rolled back" in notices(admin_client.post(page("labels_trial_act"), back, follow=True))
    assert "kettle" not in ada.search("Where is the kettle?")[0]
    assert Trial.objects.get(pk=trial.pk).status == "rolled back"


@pytest.mark.parametrize(
    ("changed", "objection"),
    [
        ({}, ""),
        ({"ndcg@10": paired([0, 0, 1, 1], [1, 1, 1, 0])}, "could be chance"),
        ({"given_recall": paired([1] * 20, [0, 1] * 10)}, "fewer of the right memories"),
        ({"misled": paired([0] * 20, [0, 1] * 10)}, "where there is none"),
    ],
)
def test_a_lead_that_is_chance_or_is_paid_for_elsewhere_is_no_win(changed, objection):
    better, same = paired([0] * 20, [0, 1] * 10), paired([0, 1], [0, 1])
    found = jobs.objection({"ndcg@10": better, "given_recall": same, "misled": same} | changed)
    assert objection in found and bool(found) == bool(objection)


@pytest.mark.parametrize("change", [{"signals": {"keyword": -9.0, "retired": 1.0}}, {"trees": []}])
def test_a_ranker_from_another_version_gives_way_to_the_bundled_one_with_a_notice(admin_client, change):
    serve(asdict(ranker.bundled_ranker()) | change)
    assert ranker.served_ranker() is ranker.bundled_ranker()
    assert "the bundled ranker is served in its place" in admin_client.get(page("labels_trial_changelist")).text


def test_a_trial_whose_worker_died_is_not_tried_again(admin_user):
    trial = Trial.objects.create(kind="refit", status="running", by=admin_user)
    tasks.perform(trial.pk)
    trial.refresh_from_db()
    assert (trial.status, "Start it again" in trial.outcome) == ("failed", True)


def test_a_labelled_question_outlasts_the_traces_retention_until_its_memory_is_forgotten(ada, settings):
    dog = ada.save(DOG)["id"]
    kept, _ = asked(ada, "What is my greyhound called?"), asked(ada, "What colour is my bicycle?")
    Label.objects.create(trace=kept, memory_id=memory_pk(dog), relevant=True)
    settings.RECOLLECT_TRACE_DAYS = 0
    delete_old_traces()
    assert [question.trace for question in questions_for(ada.user)] == list(Trace.objects.all()) == [kept]
    ada.send("DELETE", f"/v1/memories/{dog}")
    delete_old_traces()
    assert not Trace.objects.exists()


def test_a_refused_form_is_shown_again_as_it_was_filled_in(ada, bob, admin_client):
    dog, others = ada.save(DOG)["id"], bob.save(BIKE)["id"]
    refused = label(admin_client, asked(ada, "What is my greyhound called?"), **{dog: "relevant", others: "relevant"})
    assert f'name="{dog}" value="relevant" checked' in refused.text and not Label.objects.exists()
    refused = admin_client.post(page("labels_trial_act"), {"strategy": "keyword"}, follow=True)
    assert "Label some first" in notices(refused) and '<option value="keyword" selected' in refused.text
