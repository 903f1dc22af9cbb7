import pytest
from django.core.cache import cache
from procrastinate.contrib.django import app

from memories.changes.model_review import review_pairs
from memories.models import Memory, Pair
from tests.scripted_model import failure, scripted_model


@pytest.fixture
def model(ada, settings, unsure):
    ada.save_all(["I take the bus to work.", "I cycle to work now."])
    with scripted_model(settings) as model:
        yield model


def outcome():
    pair = Pair.objects.get()
    return pair.state, pair.model_says, pair.older.superseded_by_id == pair.newer_id


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("Yes.", ("confirmed", True, True)), ("No", ("open", False, False)), ("Yes and no", ("open", False, False))],
)
def test_only_a_clear_yes_supersedes_and_a_pair_is_asked_about_once(model, reply, expected):
    model.says(reply)
    review_pairs()
    review_pairs()
    assert (outcome(), len(model.requests)) == (expected, 1)


def test_a_pair_waits_while_the_model_fails(model):
    model.says(failure(400))
    review_pairs()
    assert outcome() == ("open", None, False)
    assert not Memory.objects.exclude(superseded_by=None).exists()


def test_an_empty_reply_is_no_verdict_and_is_not_asked_for_in_every_run(model):
    model.says("", "Yes")
    review_pairs()
    review_pairs()
    assert (outcome(), len(model.requests)) == (("open", None, False), 1)
    cache.clear()  # a day later
    review_pairs()
    assert outcome() == ("confirmed", True, True)


def test_the_worker_knows_the_job():
    assert "memories.review_pairs" in app.tasks
