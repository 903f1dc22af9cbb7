"""The readers of the sets for `--chat`, on made-up files in the public formats."""

import json
from pathlib import Path

import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command

from evaluation.datasets import is_held_out, load_dataset, read_dataset
from evaluation.datasets.types import Piece
from evaluation.matching import Haystack


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def preference(number, **fields):
    return {"preference": f"I avoid loud trains on line {number}.", "question": "How do I get there?"} | fields


def test_prefeval_gives_each_user_the_next_ten_of_every_topic(tmp_path):
    for topic in ("a", "b"):
        write(tmp_path / f"{topic}.json", [*map(preference, range(23))])
    dataset = load_dataset(tmp_path)
    first, second = dataset.histories
    assert (dataset.name, second.name, len(second.questions)) == ("prefeval", "outright-2", 20)
    assert second.questions[0].pieces[0].texts == ("I avoid loud trains on line 10.",)
    assert len(first.conversations) > 60
    assert all(each.timestamp < first.now for each in first.drafts)


def test_a_preference_in_passing_is_the_one_sentence_that_shares_its_words(tmp_path):
    said = ["Any tips on bread? Loud trains put me off.", "Loud trains, ugh. Trains are loud.", "Any tips on bread?"]
    items = [preference(1, conversation={"0": {"user": each, "assistant": "I avoid loud trains."}}) for each in said]
    (user,) = load_dataset(write(tmp_path / "a.json", items)).histories
    assert [(q.category, q.pieces[0].texts) for q in user.questions] == [("in passing", ("Loud trains put me off.",))]
    assert "2 of 3 questions are left out" in user.warnings[0]


def test_memora_falls_in_this_week_and_needs_the_sentences_with_the_amounts(tmp_path):
    said = [("01", "Nice day. My limit for tea is $20."), ("01", "Tea was $3.50. Tasty!"), ("07", "I paid $5 for tea.")]
    for number, (day, text) in enumerate(said, 1):
        turns = [{"speaker": "user_agent", "message": text, "share_memory": True}]
        session = {"session_id": number, "date": f"2025-06-{day}", "conversation": turns}
        write(tmp_path / f"conversations/{number}.json", session)
    spent = [{"session_id": 2, "amount": 3.5}, {"session_id": 3, "amount": 5.0}]
    evidence = {"goal_value": 20, "goal_session": {"session_id": 1}, "activity_sessions": spent}
    asked = {"reasoning": [{"question": "Within my goal?", "memory_evidence": evidence}]}
    person = {
        "persona": "pat",
        "date_range": {"start_date": "2025-06-01", "end_date": "2025-06-07"},
        "questions": asked,
    }
    file = write(tmp_path / "questions.json", person)

    (week,) = load_dataset(tmp_path).histories
    (question,) = week.questions
    assert (week.name, question.category, question.total) == ("pat-week", "sums and goals", 8.5)
    assert question.pieces == (
        Piece("1.1", ("My limit for tea is $20.",), is_summed=False),
        Piece("2.1", ("Tea was $3.50.",)),
        Piece("3.1", ("I paid $5 for tea.",)),
    )
    assert {each.timestamp.isocalendar().week for each in week.drafts} == {week.now.isocalendar().week}
    with pytest.raises(ValidationError, match="read from a folder"):
        read_dataset("questions.json", file.read_bytes())
    write(tmp_path / "conversations/4.json", {"session_id": 4, "date": "June", "conversation": []})
    with pytest.raises(ValidationError, match=r"4\.json: the field 'date' must be a time"):
        load_dataset(tmp_path)


def test_a_long_message_is_held_by_one_sentence_and_a_short_one_only_whole():
    telling = "The boiler was serviced by a man from Leeds last spring."
    prompt = Haystack(f"{telling} Good luck!")
    texts = [f"{telling} {'It rattles. ' * 100}", f"{telling} It rattles.", f"Good luck! {'It rattles. ' * 100}"]
    assert [any(map(prompt.holds, Piece.whole("m", text).texts)) for text in texts] == [True, False, False]


@pytest.mark.parametrize("name", ["lives", "lives-held-out", "ambient-fit", "ambient-test", "retention"])
def test_every_piece_of_a_bundled_set_can_be_held(name):
    unheld = 0
    for history in load_dataset(Path(name)).histories:
        texts = {draft.external_id: draft.content for draft in history.drafts}
        pieces = (piece for question in history.chat_questions for piece in question.pieces)
        unheld += sum(not Haystack(texts[piece.memory]).holds(piece.texts[0]) for piece in pieces)
    assert unheld == 0


def test_the_held_out_lives_are_never_fitted_on():
    held_out = [
        is_held_out(each) for name in ("lives", "lives-held-out") for each in load_dataset(Path(name)).histories
    ]
    assert held_out == [False] * 9 + [True] * 7
    with pytest.raises(CommandError, match="never fitted on"):
        call_command("refit", "lives-held-out")
