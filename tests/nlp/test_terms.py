import pytest
from hypothesis import given
from hypothesis import strategies as st

from nlp.terms import MAX_TERM_CHARS, index_terms, query_terms


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("We bought two gardens.", "buy garden"),
        ("Sam’s children", "sam child"),
        ("Café Müller", "cafe muller"),
        ("Cafe\u0301", "CAFÉ"),
        ("Straße in Łódź", "strasse lodz"),
        ("İstanbul", "istanbul"),
        ("Tiếng Việt", "tieng viet"),
        ("ＡＢＣ１２３", "abc123"),
        ("Failed: ERR_CONN_4471.", "ERR_CONN_4471"),
        ("Failed: ERR_CONN_4471.", "4471"),
        ("It cost 1,200 euros", "1200"),
        ("I write C++ and C#.", "c# c++"),
        ("我的自行车是绿色的", "自行车"),
        ("我的猫很可爱", "猫"),
        ("我用Python写代码", "python"),
        ("我用C++写代码", "c++"),
        ("新しいコンピューターを買った", "コンピューター"),
        ("자전거를 샀어요", "자전거"),
        ("จักรยานของฉันสีเขียว", "จักรยาน"),
        ("Я купил велосипеды", "велосипед"),
        ("Το ποδήλατο", "ΠΟΔΗΛΑΤΟ"),
        ("دَرَّاجَة خضراء", "دراجة"),
        ("שָׁלוֹם", "שלום"),
        ("मेरी साइकिल हरी है", "साइकिल"),
        ("Tea🍵time", "🍵"),
    ],
)
def test_a_text_is_found_by_its_words_however_they_are_typed(text, query):
    assert set() < set(query_terms(query)) <= set(index_terms(text))


@pytest.mark.parametrize(
    ("text", "query"),
    [("steam", "tea"), ("C#", "C++"), ("3.14", "314"), ("ERR_CONN_4472", "ERR_CONN_4471"), ("कम", "काम")],
)
def test_different_words_stay_different(text, query):
    assert not set(query_terms(query)) <= set(index_terms(text))


def test_stop_words_and_punctuation_are_not_terms():
    assert index_terms("What is it? I don't... won’t!") == []


@given(st.text())
def test_any_text_is_found_by_itself_under_terms_that_can_be_stored(text):
    terms = index_terms(text)
    assert set(query_terms(text)) <= set(terms)
    assert all(0 < len(term) <= MAX_TERM_CHARS and "\0" not in term and term[0] not in "@#" for term in terms)


@pytest.mark.parametrize("word", ["ίδια", "εις", "ια", "ος", "ال", "ее"])
def test_no_word_is_stemmed_to_nothing(word):
    assert all(index_terms(word))
