import json
import re
from pathlib import Path

import pytest
from django.core.exceptions import ValidationError

from evaluation.datasets import is_held_out, load_dataset, read_dataset
from tests.evaluation.runs.running import history

PLAIN = json.dumps(history())


def asking(**fields):
    return json.dumps([history(), history(questions=[{"question": "Where?", "evidence": ["key"]} | fields])])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "set.json: it is empty"),
        (PLAIN[:-9], "cut short, at line 1"),
        ('{\n"now": 1,\n}', "not JSON at line 3"),
        ("[" * 100_000, "nests too deeply"),
        (asking(evidence=["door"]), "record 2, question 1: the evidence 'door'"),
        (asking(evidence="key"), "record 2, question 1: the field 'evidence' must be a list, not text"),
        (asking(question=None), "record 2, question 1: the field 'question' must be text, not null"),
        (asking(quotes=["the red pot"]), "question 1, quote 1: the memory 'key' does not hold these words"),
        (asking(quotes=["spare key", "blue pot"]), "it has 2 quotes for 1 pieces of evidence"),
        (asking(outdated=["door"]), "the outdated 'door'"),
        (asking(total="7"), "the field 'total' must be a number"),
        (asking(continues=True), "continues the last conversation, but that is missing"),
        (json.dumps(history(conversations=[{"messages": [{"filler": 1e9}]}])), "of which 260 are left"),
        (json.dumps(history(now="01/02/2024")), "record 1: the field 'now' must be a time such as"),
        (json.dumps(history(notes=[{"id": 1, "content": "a"}, {"id": "1", "content": "b"}])), "note 2: two memories"),
        (json.dumps(history(conversations=[{"messages": [{"id": 1}]}])), "conversation 1, message 1: the field 'con"),
    ],
    ids=lambda value: value[:30],
)
def test_a_malformed_set_names_the_record_at_fault(content, cause):
    with pytest.raises(ValidationError) as refusal:
        read_dataset("set.json", content.encode())
    assert cause in refusal.value.messages[0]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        json.dumps([history()], indent="\t", sort_keys=True).replace("\n", "\r\n").encode(),
        PLAIN.replace("T12:00:00Z", " 17:30+05:30").encode(),
        PLAIN.replace('["key"]', '[" key "], "answer": 2.5, "speaker": null').encode(),
    ],
    ids=["bom", "utf-16", "windows", "offset", "spaces"],
)
def test_a_set_is_the_same_however_it_was_saved(content):
    assert read_dataset("other.json", content).digest == read_dataset("set.json", PLAIN.encode()).digest


def test_an_id_may_be_a_number_as_a_table_exports_it():
    content = history(notes=[{"id": 4.0, "content": "Tea."}], questions=[{"question": "What?", "evidence": [4]}])
    assert read_dataset("set.json", json.dumps(content).encode()).histories[0].questions[0].evidence == {"4"}


def test_the_documented_example_reads():
    example = re.search(r"```json\n(.*?)```", (Path(__file__).parents[3] / "docs/evaluation.md").read_text(), re.S)[1]
    (read,) = read_dataset("set.json", example.encode()).histories
    assert [sorted(question.evidence) for question in read.questions] == [["n1"], ["m1"], []]


def test_the_starter_set_is_as_large_as_promised_and_never_fitted_on():
    histories = load_dataset(Path("starter")).histories
    conversations = [messages for each in histories for messages in each.conversations]
    assert len(conversations) >= 50
    assert all(10 <= len(messages) <= 60 for messages in conversations)
    assert len({question.text for each in histories for question in each.questions}) >= 500
    assert all(map(is_held_out, histories))
