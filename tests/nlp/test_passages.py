from hypothesis import given
from hypothesis import strategies as st

from nlp.passages import PASSAGE_BYTES, sentences, split_passages

long_texts = st.lists(st.tuples(st.text(max_size=8), st.integers(1, 400)), max_size=6).map(
    lambda runs: "".join(text * times for text, times in runs)
)


def passages(text):
    return [text[start:end] for start, end in split_passages(text)]


@given(long_texts)
def test_passages_cover_the_whole_text_and_none_is_too_long(text):
    assert "".join(passages(text)) == text
    assert all(len(passage.encode()) <= PASSAGE_BYTES for passage in passages(text))


def test_a_short_text_is_one_passage():
    assert passages("Tea. Coffee.\n\nMilk.") == ["Tea. Coffee.\n\nMilk."]


def test_cuts_fall_between_sentences_in_any_script():
    for sentence in ("It rained all day on the hills. ", "我的自行车是绿色的。"):
        assert all(passage.endswith(sentence) for passage in passages(sentence * 200))


def test_a_paragraph_break_is_the_best_place_to_cut():
    paragraph = "It rained all day. " * 35 + "\n\n"
    assert passages(paragraph * 3) == [paragraph] * 3


def test_the_ending_is_not_left_as_a_scrap():
    assert min(map(len, passages("word " * 201))) > PASSAGE_BYTES / 5


def test_a_decimal_point_ends_no_sentence():
    assert sentences("It is 3.5 km. “Far?” No\nway") == ["It is 3.5 km.", "“Far?”", "No", "way"]
