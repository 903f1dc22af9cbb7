"""Routing and recall on the bundled held-out sets must not fall. Each floor is a little under the measured figure."""

import re
from statistics import fmean

import numpy as np
import pytest

from evaluation import metrics
from evaluation.corpus_loader import scratch_store, staged
from evaluation.datasets import BUNDLED, STARTER, load_dataset
from evaluation.runner import ids_of
from evaluation.runs import routing
from inference.classifier import TASKS
from inference.classifier_training import recipe_digest
from routing.classifier import ROUTER
from routing.levels import recall
from routing.policy import Policy

ROUTING_FLOORS = {"part-2.tsv": 0.93, "part-3.tsv": 0.96}  # measured: 0.954 and 0.975
RECALL_FLOOR = 0.87  # measured: 0.889


def normalized(message):
    return tuple(re.findall(r"\w+", message.casefold()))


@pytest.mark.parametrize("name", ROUTING_FLOORS)
def test_held_out_requests_are_not_among_the_training_examples(name):
    trained_on = {normalized(message) for message, _ in ROUTER.examples()}
    requests = routing.read_requests(BUNDLED / "requests" / name)
    assert [each.message for each in requests if normalized(each.message) in trained_on] == []


@pytest.mark.parametrize("name", TASKS)
def test_a_shipped_classifier_was_fitted_with_the_current_examples_and_features(name):
    """If not, run `manage.py fit_classifier NAME`."""
    with np.load(TASKS[name].shipped) as shipped:
        assert shipped["version"] == recipe_digest(TASKS[name])


@pytest.mark.parametrize(("name", "floor"), ROUTING_FLOORS.items())
def test_routing_accuracy(db, name, floor):
    choices = routing.score(routing.read_requests(BUNDLED / "requests" / name))
    assert fmean(each.scores["accuracy"] for each in choices) >= floor
    assert [each.text for each in choices if each.chosen["route"] == "forget" != each.expected["route"]] == []


def test_recall_on_the_starter_set(db):
    with scratch_store(), staged([load_dataset(STARTER)]) as stores:
        queries = [query for store in stores for query in store.queries if query.relevant]
        rankings = [ids_of(recall.retrieve(query.context(Policy()), query.text, 10).hits) for query in queries]
    scores = metrics.ranking_scores([query.relevant for query in queries], rankings)
    assert fmean(each["recall@5"] for each in scores) >= RECALL_FLOOR
