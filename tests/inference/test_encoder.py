import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from inference.encoder import Encoder, current_encoder
from inference.reranker import relevance_logits
from inference.runtime import THREADS, parallel_map

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.mark.slow
def test_the_converted_encoder_agrees_with_sentence_transformers():
    from sentence_transformers import SentenceTransformer

    text = "The ferry to the island leaves at quarter past six."
    original = SentenceTransformer(current_encoder().name).encode(f"passage: {text}", normalize_embeddings=True)
    assert current_encoder().encode_passages([text])[0] @ original > 0.99


def test_a_vector_does_not_depend_on_its_batch():
    alone = current_encoder().encode_passages(["Tea at five."])
    together = current_encoder().encode_passages(["A much longer text about something else entirely.", "Tea at five."])
    assert np.array_equal(alone[0], together[1])


def test_text_beyond_the_models_window_still_counts():
    one, other = current_encoder().encode_passages(["a " * 600 + "volcanoes " * 100, "a " * 600 + "knitting " * 100])
    assert not np.allclose(one, other, atol=1e-3)


@pytest.mark.django_db
def test_another_sentence_transformers_model_can_be_the_encoder(ada, settings):
    settings.RECOLLECT_ENCODER = MINILM
    ada.save_all(["I am allergic to penicillin.", "The car is on level four.", "Sam has three pets."])
    best = ada.run("search", query="Which antibiotic gives me a reaction?")["answer"][0]
    encoder = Encoder(MINILM)
    cosine = (
        encoder.encode_query("Which antibiotic gives me a reaction?").values
        @ encoder.encode_passages([best["content"]])[0]
    )
    assert best["content"] == "I am allergic to penicillin."
    assert best["similarity"] == pytest.approx(cosine, abs=0.01)


def test_the_reranker_prefers_the_passage_that_answers():
    answers, only_mentions = relevance_logits(
        "When does the ferry leave?", ["The ferry leaves at six.", "I like ferries."]
    )
    assert answers > only_mentions + 2


def test_a_short_list_does_not_wait_for_a_long_one():
    started, released = threading.Semaphore(0), threading.Event()

    def hold(item):
        started.release()
        released.wait(30)
        return item

    with ThreadPoolExecutor(1) as other_user:
        long = other_user.submit(parallel_map, hold, range(100))
        for _ in range(max(THREADS, 2)):
            assert started.acquire(timeout=30)
        assert parallel_map(str.upper, ["a", "b", "c"]) == ["A", "B", "C"]
        assert not long.done()
        released.set()
    assert long.result() == list(range(100))
