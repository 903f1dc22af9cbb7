from dataclasses import asdict, replace

import numpy as np
import pytest

from accounts.access import scope_of
from inference.encoder import encoder_name
from memories.models import FittedRanker, Passage, Statement
from memories.retrieval import dialogue_features, second_stage
from memories.retrieval.explanation import score_parts
from memories.retrieval.pipeline import Search, search
from memories.retrieval.ranker import bundled_ranker, ranker_from

ANSWER = "I signed up for a pottery class at the old mill."
TURNS = [
    ("Noor", "Morning! How was the trip?"),
    ("Ivo", "Wet, but the trains ran on time. Any news?"),
    ("Noor", ANSWER),
    ("Ivo", "A pottery class, Noor! Good for you."),
    ("Noor", "Yes, the pottery class should be fun."),
    ("Ivo", "I must go and feed the cat."),
]
QUESTION = "Which class did Noor sign up for?"


@pytest.fixture
def ask(ada):
    ada.ok("/v1/conversations", {"messages": [{"role": "user", "speaker": s, "content": c} for s, c in TURNS]})
    ada.save_all(["The yoga class is on Tuesdays.", "Sign the lease by Friday."])
    return lambda ranker=None: search(scope_of(ada.user), Search(QUESTION, ranker=ranker))


def test_the_second_look_moves_talk_and_leaves_notes_alone(ask):
    looked, plain = ask().ranking, ask(replace(bundled_ranker(), talk={})).ranking
    assert (looked.ordering != plain.ordering).tolist() == [bool(each) for each in looked.relevance.pool.speakers]


def test_the_look_at_the_rest_moves_notes_and_leaves_talk_alone(ask):
    looked, plain = ask().ranking, ask(replace(bundled_ranker(), rest={})).ranking
    assert (looked.ordering != plain.ordering).tolist() == [not each for each in looked.relevance.pool.speakers]


def test_a_repetition_is_told_from_what_it_repeats(ask):
    result = ask()
    repeats = result.ranking.talk[: len(TURNS), dialogue_features.COLUMNS.index("repeats_earlier")]
    assert min(repeats[3], repeats[4]) > repeats[2]
    assert result.hits[0].memory.content == ANSWER


def test_the_signals_explain_all_of_a_score_in_talk(ask):
    ranking = ask().ranking
    parts = score_parts(ranking, ranking.order)
    assert parts["distinctly_close"].any()
    assert not parts["version"].any()  # which takes up whatever the others leave unexplained


@pytest.mark.parametrize("embedded", [0, 3])
def test_talk_is_found_while_its_vectors_are_still_to_be_made(ask, embedded):
    waiting = list(Passage.objects.order_by("memory_id").values_list("pk", flat=True))[embedded:]
    Passage.objects.filter(pk__in=waiting).update(encoder="", vector=None)
    Statement.objects.filter(memory__passages__in=waiting).delete()  # they are read along with the vectors
    result = ask()
    assert np.isfinite(result.ranking.scores).all()
    assert result.hits[0].memory.content == ANSWER


def test_a_ranker_stored_without_weights_for_talk_still_ranks(ask):
    weights = {name: asdict(bundled_ranker())[name] for name in ("signals", "rerank", "confidence")}
    older = ranker_from(FittedRanker(encoder=encoder_name(), weights=weights))
    assert older.talk == older.rest == {}
    assert ask(older).hits[0].memory.content == ANSWER


def test_a_ranker_stored_before_a_signal_existed_is_still_served(ask):
    weights = asdict(bundled_ranker())
    del weights["signals"]["standing_instruction"]
    assert ask(ranker_from(FittedRanker(encoder=encoder_name(), weights=weights))).hits[0].memory.content == ANSWER


def test_the_bundled_weights_of_each_look_name_every_signal_of_its_own_and_no_unknown_one():
    assert set(dialogue_features.TALK_SIGNALS) <= set(bundled_ranker().talk) <= set(dialogue_features.COLUMNS)
    assert set(second_stage.VECTOR_SIGNALS) <= set(bundled_ranker().rest) <= set(second_stage.REST_COLUMNS)
