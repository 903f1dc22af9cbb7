"""Summaries of idle conversations. That a running worker writes them is in test_streams.py."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone
from procrastinate.contrib.django.models import ProcrastinateJob
from procrastinate.exceptions import AlreadyEnqueued

from chat import summaries, tasks
from chat.models import Status, Turn
from memories.key_sentences import key_sentences
from memories.tasks import build_indexes
from tests.chat.talking import commits, listed, say, talk, transcript
from tests.scripted_model import failure

pytestmark = commits
TRIP = ["I am planning a trip to Lisbon in May with 900 euros.", "I booked a room near the castle."]


@pytest.fixture(autouse=True)
def idle_at_once(settings):
    settings.RECOLLECT_IDLE = 0


def summed_up(api):
    tasks.tidy()
    return listed(api, type="summary")


def test_the_model_sums_up_once_and_the_messages_stay(ada, bob, model):
    last = talk(ada, *TRIP)
    model.says("A journey to Portugal.", "Another.")
    assert summed_up(ada) == summed_up(ada) == ["A journey to Portugal."]
    assert all(message in model.prompts[-1] for message in TRIP)
    assert (transcript(ada, last)[::2], summed_up(bob)) == (TRIP, [])


def test_a_summary_is_left_out_of_lists_counts_and_search(ada, model):
    talk(ada, *TRIP)
    before = listed(ada), ada.run("count")["count"]
    model.says("A journey to Portugal.")
    assert summed_up(ada)
    assert (listed(ada), ada.run("count")["count"]) == before
    assert "A journey to Portugal." not in ada.search("journey to Portugal")


@pytest.mark.parametrize("has_model", [False, True])
def test_without_a_working_model_the_summary_is_the_key_sentences(ada, request, has_model):
    talk(ada, "hi", *TRIP, "thanks")
    if has_model:
        request.getfixturevalue("model").says(failure(500))
    assert summed_up(ada) == ["\n".join(f"User: {message}" for message in TRIP)]


def test_text_without_full_stops_is_still_summed_up():
    [(_, sentence)] = key_sentences([("user", "we drove to the coast and then " * 30)], 250)
    assert sentence.startswith("we drove to the coast")


def test_active_imported_and_empty_conversations_get_none(ada, settings):
    ada.ok("/v1/conversations", {"messages": [{"role": "user", "content": each} for each in TRIP]})
    talk(ada, "hi", "thanks")
    assert summed_up(ada) == []
    settings.RECOLLECT_IDLE = 600
    talk(ada, *TRIP)
    assert summed_up(ada) == []


def test_it_is_given_to_the_model_and_replaced_when_the_conversation_goes_on(ada, model):
    last = talk(ada, *TRIP, *(f"Name {number} fish." for number in range(5)))
    model.says("A trip to Lisbon, by the castle.", "An answer.")
    summed_up(ada)
    say(ada, "Name a tree.", last)
    say(ada, "Summarize everything I said about my trip to Lisbon.")
    assert all("A trip to Lisbon, by the castle." in system for system in model.systems[-2:])
    model.says("A trip, fish and a tree.")
    assert summed_up(ada) == ["A trip, fish and a tree."]


def test_forgetting_a_message_takes_the_summary_and_the_rest_gets_another(ada, dump):
    last = talk(ada, *TRIP, "The locker word is plumtree.")
    assert "plumtree" in summed_up(ada)[0]
    ada.send("DELETE", f"/v1/memories/{last['question_id']}")
    assert "Lisbon" in summed_up(ada)[0] and "plumtree" not in dump()


@pytest.mark.parametrize("path", ["/v1/conversations/{conversation_id}", "/v1/memories/{question_id}"])
def test_case_17_no_summary_appears_of_what_is_deleted_meanwhile(ada, model, path):
    last, asked, deleted = talk(ada, *TRIP), threading.Event(), threading.Event()
    model.says(lambda _: (asked.set(), deleted.wait(60), "A room near the castle.")[-1])
    with ThreadPoolExecutor(1) as worker:
        job = worker.submit(lambda: (tasks.tidy(), connection.close()))
        assert asked.wait(60)
        assert ada.send("DELETE", path.format(**last)).status_code == 204
        deleted.set()
        job.result()
    assert listed(ada, type="summary") == []


def test_one_conversation_that_fails_does_not_hold_up_the_others(ada, bob, monkeypatch):
    talk(ada, *TRIP), talk(bob, *TRIP)
    summarize = summaries.summarize
    monkeypatch.setattr(summaries, "summarize", lambda each: summarize(each) if each.owner == ada.user else 1 / 0)
    assert summed_up(ada)


def test_the_job_waits_at_most_once_and_behind_other_jobs(db):
    tasks.tidy.defer()
    with pytest.raises(AlreadyEnqueued):
        tasks.tidy.defer()
    build_indexes.defer()
    assert ProcrastinateJob.objects.order_by("-priority", "id").last().task_name == "chat.tidy"
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM procrastinate_jobs")  # Django does not empty tables that it does not manage


def test_a_turn_whose_server_died_is_closed_and_becomes_searchable(ada, model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("chat.closing.close_turn", lambda *_: False)
        say(ada, TRIP[0])
    assert (Turn.objects.get().status, ada.search("Lisbon")) == (Status.RUNNING, [])
    Turn.objects.update(updated_at=timezone.now() - timedelta(minutes=3))
    tasks.tidy()
    assert (Turn.objects.get().status, ada.search("Lisbon")) == (Status.STOPPED, [TRIP[0]])
