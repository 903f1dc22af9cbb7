"""Which memories a subject selects. `-m slow -s` prints the figures that docs/benchmarks.md gives."""

import itertools
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from memories.models import Memory

CHORES = itertools.product(
    [
        "Tidy",
        "Photograph",
        "Measure",
        "Label",
        "Repaint",
        "Sort out",
        "Ask Noor about",
        "Find a place for",
        "Dust",
        "Fix",
    ],
    ["the bookshelf", "the garden bench", "the hall mirror", "the picture frames", "the sewing box", "the bird table"],
    ["before Friday", "when it stops raining", "this autumn", "after the meeting", "with the neighbours"],
)
OTHERS = [f"{verb} {thing} {when}." for verb, thing, when in CHORES]


@dataclass
class Case:
    wordings: list[str]
    is_held_back: bool
    marked: dict[str, set[str]] = field(default_factory=lambda: {"+": set(), "?": set(), "-": set()})


def read_cases():
    cases, is_held_back = [], False
    for line in (Path(__file__).parent / "forget_cases.txt").read_text().splitlines():
        is_held_back |= line.startswith("=")
        if line.startswith(">"):
            cases.append(Case(line[2:].split(" | "), is_held_back))
        elif line[:1] in ("+", "?", "-"):
            cases[-1].marked[line[0]].add(line[2:])
    return cases


CASES = read_cases()
TEXTS = list(dict.fromkeys(text for case in CASES for texts in case.marked.values() for text in sorted(texts)))


def offered(api, subject):
    preview = api.ok("/v1/forget", {"query": subject})
    return [{memory["content"] for memory in preview[name]} for name in ("memories", "unticked")]


def offered_whole(api, subject):
    """The cases are labelled by memory, not by clause."""
    preview = api.ok("/v1/forget", {"query": subject})
    stored = {memory.public_id: memory.content for memory in Memory.objects.filter(owner=api.user)}
    return [{stored[memory["id"]] for memory in preview[name]} for name in ("memories", "unticked")]


def test_a_subject_is_found_by_words_and_by_meaning_and_its_look_alikes_stay(ada):
    ada.save_all([*TEXTS, "The car insurance renews in May."])
    expected = {
        "what I said about my car": {"I drive a blue Skoda.", "The car insurance renews in May."},
        "where I live": {"I live in Northby.", "I moved to Southby."},
        "my address": {"I live in Northby.", "I moved to Southby."},
        "my wages": {"I earn 52,000 a year."},
        "my allergy and my meds": {"I'm allergic to peanuts.", "I take 50 mg of sertraline every morning."},
        "my birthday": {"I was born on 12 March 1988."},
        "the wifi password": {"The wifi password is maple42."},
        "my kids": {"My daughter Mia starts school in September."},
        "my rent": {"The landlord charges me 950 a month."},
        "my tattoo": set(),
    }
    assert {subject: offered(ada, subject)[0] for subject in expected} == expected
    assert "My sister lives in Eastby." in offered(ada, "where I live")[1]
    assert "The kitchen tiles will be green." in offered(ada, "the kitchn")[1]


def test_a_name_does_not_take_one_that_is_spelt_alike(ada):
    ada.save_all(["My kayak is called Quavolk.", "My robot is called Quavux.", "I met Daniela.", "The word is zqarmo."])
    assert offered(ada, "Quavux")[0] == offered(ada, "quavux")[0] == {"My robot is called Quavux."}
    assert [offered(ada, absent)[0] for absent in ("Daniel", "daniel", "zqarvel", "Quintor")] == [set()] * 4


def test_a_later_version_of_another_fact_in_the_same_memory_is_not_ticked(ada):
    ada.save("I live in Northby and I drive a blue Skoda.")
    moved = ada.save("I moved to Southby.")
    assert offered(ada, "the Skoda") == [{"I drive a blue Skoda."}, {moved["content"]}]


def test_a_subject_in_another_script_takes_only_what_has_its_words(ada):
    ada.save_all(["我的自行车是绿色的", "我的猫叫小白", "明天要去银行"])
    assert offered(ada, "自行车")[0] == {"我的自行车是绿色的"}


@pytest.mark.slow
@pytest.mark.parametrize("store", ["its own", "all and 300 others"])
def test_most_wordings_tick_just_what_they_mean(api_for, store):
    counts, shared = {False: Counter(), True: Counter()}, api_for("shared")
    if store != "its own":
        shared.save_all(TEXTS + OTHERS)
    for number, case in enumerate(CASES):
        api = api_for(f"user{number}") if store == "its own" else shared
        if store == "its own":
            api.save_all([*(text for texts in case.marked.values() for text in sorted(texts)), *OTHERS[:120:60]])
        for wording in case.wordings:
            ticked, unticked = offered_whole(api, wording)
            missed, wrong = case.marked["+"] - ticked, ticked - case.marked["+"] - case.marked["?"]
            counts[case.is_held_back].update(
                wordings=1,
                exact=not (missed or wrong),
                unrelated_ticked=bool(wrong),
                related_unticked=bool(missed & unticked),
                related_unlisted=bool(missed - unticked),
            )
            if (missed or wrong) and not case.is_held_back:
                print(wording, "| unticked", missed & unticked, "| unlisted", missed - unticked, "| wrong", wrong)
    print(store, counts)
    assert all(each["exact"] >= 0.6 * each["wordings"] for each in counts.values())
