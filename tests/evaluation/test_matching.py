import pytest

from evaluation.matching import Haystack, declines, gives_answer

PROMPT = """Today is 7 March 2026.
- [mem_4] (6 March 2026) swam 136 lengths yesterday [5 March 2026]  before work
- I have a large family
- I despise minivans.
- Total on 12 March 2026: $1,204.50 [mem_31]"""


@pytest.mark.parametrize(
    ("text", "is_held"),
    [
        ("Swam 136 lengths\nyesterday before work.", True),
        ("I have a large family, but I despise minivans.", True),
        ("I despise minivans. I have a large family!", True),
        ("I have a large family, so I need seven seats.", False),
        ("36 lengths", False),
        ("I despise work", False),
    ],
)
def test_words_are_held_across_lines_and_dates_but_only_whole(text, is_held):
    assert Haystack(PROMPT).holds(text) == is_held


def test_a_total_is_not_a_date_an_id_or_an_item():
    assert [total for total in (1204.5, 12, 2026, 31, 136, 204.5) if Haystack(PROMPT).holds_total(total)] == [1204.5]


@pytest.mark.parametrize(
    ("reply", "answer", "is_right"),
    [
        ("It is on the 5th.", "The 5th", True),
        ("The vet is on the 3rd.", "The vet is on the 5th", False),
        ("You see Dr. Okoro now.", "Dr Okoro", True),
        ("I cannot tell when the vet is.", "The vet is on Monday", False),
    ],
)
def test_a_reply_needs_the_words_that_the_question_does_not_give(reply, answer, is_right):
    assert gives_answer(reply, answer, "when is the vet") == is_right


def test_declining_is_told_from_answering():
    replies = ["I have nothing on that in memory.", "You haven’t told me.", "I don't know.", "It is O negative."]
    assert [*map(declines, replies)] == [True, True, True, False]
