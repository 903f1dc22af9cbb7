import math

import pytest

TEXTS = ["apple apple banana", "apple cherry cherry cherry damson", "banana", "elder fig"]


def bm25(query, text):
    """The textbook formula, written apart from the code under test."""
    documents = [each.split() for each in TEXTS]
    average = sum(map(len, documents)) / len(documents)
    total = 0
    for word in query.split():
        holders, frequency = sum(word in each for each in documents), text.split().count(word)
        idf = math.log(1 + (len(documents) - holders + 0.5) / (holders + 0.5))
        total += idf * frequency * 2.2 / (frequency + 1.2 * (0.5 + 0.5 * len(text.split()) / average))
    return total


def scores(api, query, strategy):
    return {hit["content"]: hit["score"] for hit in api.run("search", query=query, strategy=strategy)["answer"]}


def test_keyword_scores_are_bm25_over_the_users_own_store(ada, bob):
    ada.save_all(TEXTS)
    bob.save_all(["apple"] * 20)
    expected = {text: bm25("apple banana", text) for text in TEXTS[:3]}
    assert scores(ada, "apple banana", "keyword") == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("most", [1, 2, 3])
def test_terms_too_common_to_read_whole_still_count_for_the_candidates(ada, monkeypatch, most):
    monkeypatch.setattr("memories.retrieval.bm25.MAX_POSTINGS", most)
    ada.save_all(TEXTS)
    found = scores(ada, "damson apple banana", "keyword")
    assert TEXTS[1] in found  # by its rarest word
    assert found == pytest.approx({text: bm25("damson apple banana", text) for text in found}, rel=1e-3)


def test_of_a_lone_common_term_the_newest_memories_are_read(ada, monkeypatch):
    monkeypatch.setattr("memories.retrieval.bm25.MAX_POSTINGS", 1)
    ada.save_all(TEXTS)
    assert list(scores(ada, "apple", "keyword")) == [TEXTS[1]]


def test_a_filter_finds_what_was_too_common_to_read(ada, monkeypatch):
    monkeypatch.setattr("memories.retrieval.bm25.MAX_POSTINGS", 1)
    ada.save("Peel the apple first.", type="procedure")
    ada.save_all(TEXTS)
    assert ada.search("apple", strategy="keyword", type="procedure") == ["Peel the apple first."]


def test_classic_is_six_tenths_cosine_and_four_tenths_bm25(ada):
    ada.save_all(TEXTS)
    cosines = scores(ada, "apple banana", "semantic")
    best = max(bm25("apple banana", text) for text in TEXTS)
    expected = {text: 0.6 * cosines[text] + 0.4 * bm25("apple banana", text) / best for text in TEXTS}
    assert scores(ada, "apple banana", "classic") == pytest.approx(expected, rel=1e-3)


def test_the_bundled_weights_name_exactly_the_signals():
    from memories.retrieval.ranker import bundled_ranker
    from memories.retrieval.signals import SIGNALS

    assert list(bundled_ranker().signals) == list(SIGNALS)
