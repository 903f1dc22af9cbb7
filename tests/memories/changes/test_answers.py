import pytest

from accounts.access import scope_of
from memories.changes import judge
from memories.models import Memory, Pair
from routing import prompts
from routing.types import Context, as_hit

NORTHBY, SOUTHBY, WESTBY = "I live in Northby", "I moved to Southby", "I moved to Westby"


@pytest.fixture
def moved(ada):
    ada.save(NORTHBY, timestamp="2020-02-01T12:00:00Z")
    ada.save_all(["I have a cat", "I have a canoe", "My sister lives in Eastby"], timestamp="2021-01-01T12:00:00Z")
    ada.save(SOUTHBY, timestamp="2022-02-01T12:00:00Z")
    return ada


def test_the_current_version_is_quoted_first_at_level_two(moved):
    answer = moved.ask("Where do I live now?")
    assert (answer["answer"][0]["content"], answer["level_used"]) == (SOUTHBY, 2)


def test_a_question_about_the_past_is_shown_the_earlier_version_first(moved):
    text = moved.ask("Where did I live before?")["text"]
    assert NORTHBY in next(line for line in text.splitlines() if "[mem_" in line), text


def test_the_older_version_stays_in_the_answer_marked_as_outdated(moved):
    first, second, *_ = moved.ask("Where do I live?")["text"].splitlines()
    assert (SOUTHBY in first, "outdated" in first, NORTHBY in second, "outdated" in second) == (True, False, True, True)


def test_a_question_about_the_past_picks_among_several_versions(moved):
    moved.save(WESTBY, timestamp="2024-02-01T12:00:00Z")
    expected = {
        "Where do I live?": WESTBY,
        "Where did I use to live?": SOUTHBY,
        "Where did I live before Southby?": NORTHBY,
        "Where did I live originally?": NORTHBY,
        "Where did I live in 2021?": NORTHBY,
        "Where did I live in 2023?": SOUTHBY,
        "When did I move to Southby?": SOUTHBY,
        "Where does my sister live?": "My sister lives in Eastby",
    }
    assert {question: moved.search(question)[0] for question in expected} == expected


def test_the_newer_version_comes_first_though_no_search_would_find_it(ada):
    ada.save(NORTHBY)
    ada.save_all([f"Town hall meeting {number} is about where people park" for number in range(70)])
    ada.save("Relocated to Southby")
    assert ada.search("Where do I live?")[:2] == ["Relocated to Southby", NORTHBY]


def test_a_superseded_message_is_still_found_for_its_other_facts(ada):
    both = "My name is Alex and I live in Northby"
    ada.save_all([both, SOUTHBY])
    assert [ada.search(question)[0] for question in ("What is my name?", "Where do I live?")] == [both, SOUTHBY]


def test_of_a_doubtful_pair_the_newer_is_preferred(ada, unsure):
    ada.save_all(["I take the bus to work.", "I cycle to work now."])
    assert ada.search("Do I take the bus to work?") == ["I cycle to work now.", "I take the bus to work."]


def test_a_later_statement_goes_first_though_it_is_too_unlikely_for_review(ada, monkeypatch):
    monkeypatch.setattr(judge, "log_odds", lambda cases: [-0.4] * len(cases))
    older, newer = "The site is hosted on Heroku", "The site is hosted on a Hetzner box."
    ada.save_all([older, newer])
    assert not Pair.objects.exists()
    assert ada.search("Where's the site hosted?") == [newer, older]


@pytest.mark.parametrize("later", ["My brother moved to Westby", "Should I move to Westby?", "I have a new canoe"])
def test_a_later_statement_that_changes_nothing_stays_behind(ada, later):
    ada.save_all([NORTHBY, later])
    assert ada.search("Where do I live?")[0] == NORTHBY


def test_a_document_does_not_go_ahead_for_being_later(ada):
    ada.save(NORTHBY)
    ada.save(WESTBY, external_id="file:memoir.md")
    assert ada.search("Where do I live?")[0] == NORTHBY


def test_the_model_is_told_what_is_outdated_and_what_day_was_meant(moved):
    moved.save("I planted beans yesterday", timestamp="2024-03-10T12:00:00Z")
    context = Context(scope_of(moved.user))
    texts = [prompts.described(context, as_hit(memory))["text"] for memory in Memory.objects.all()]
    assert {f"(outdated) {NORTHBY}", SOUTHBY, "I planted beans yesterday [9 March 2024]"} <= set(texts)


@pytest.mark.parametrize(("zone", "day"), [("UTC", "9 March 2024"), ("Pacific/Auckland", "10 March 2024")])
def test_an_answer_counts_yesterday_from_the_day_of_the_message(api_for, zone, day):
    api = api_for("ada", timezone=zone)
    message = {"role": "user", "content": "I planted beans yesterday", "timestamp": "2024-03-10T15:00:00Z"}
    api.ok("/v1/conversations", {"messages": [message]})
    answer = api.ask("When did I plant beans?")
    assert f"yesterday [{day}]" in answer["text"]
    assert answer["answer"][0]["content"] == message["content"]
