"""What a model adds to statements in the background, within the budget, and to imports only when asked."""

import re
from datetime import timedelta
from importlib import import_module

import pytest
from django.db import connection
from django.db.models import F

from chat import backlog, tasks
from inference.models import ModelCall
from memories.changes.model_review import review_pairs
from memories.models import Memory, Pair, Statement
from tests.chat.talking import commits, listed, say, talk
from tests.scripted_model import failure
from tests.transfer.importing import MARCH, chat, imported

pytestmark = commits
LEARNING = "/api/v1/learning"
KAYAK, SISTER = "I bought a red kayak last week.", "My sister Odalys keeps goats."
HISTORY = [chat("a", KAYAK, "Enjoy it."), chat("b", SISTER, "How nice.", began=MARCH + 9000)]


@pytest.fixture(autouse=True)
def idle_at_once(settings):
    settings.RECOLLECT_IDLE = 0


def tidy(model, *replies):
    """Returns the prompts that the background job sent."""
    model.requests.clear()
    model.says(*replies or ["A summary."])
    tasks.tidy()
    return model.prompts


def statement(word):
    return next(each for each in Statement.objects.all() if word in each.text)


def test_one_call_summarizes_and_annotates_and_both_die_with_the_source(ada, model, dump):
    asked = say(ada, KAYAK)
    before = statement("kayak").vector
    reply = '**Summary:** A purchase.\n\nNotes:\n1. "a red kayak" | words: paddling, boat | about: me | replaces: no'
    [prompt] = tidy(model, reply)
    assert f"1. {KAYAK[:-1]}" in prompt and listed(ada, type="summary") == ["A purchase."]
    assert statement("kayak").other_words == "paddling, boat" and statement("kayak").vector != before
    ada.send("DELETE", f"/v1/memories/{asked['question_id']}")
    assert "paddling" not in dump()


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("- 1) Red Kayak | paddling; boat | me | no", "paddling, boat"),
        ('1. "red kayak" words: paddling about: kayak', "paddling"),
        ('1. "red kayak" | words: goats, boat, 4711, Odalys | about: Odalys | replaces: 2', "boat"),
        ('1. "a blue kayak" | words: paddling | about: me | replaces: no', ""),
        ('1. "kayak" | words: paddling', ""),
        ('9. "a red kayak" | words: paddling\n2. "a red kayak" | words: paddling\n1. |||||', ""),
    ],
)
def test_only_what_quotes_its_source_and_borrows_nothing_is_kept(ada, model, line, kept):
    talk(ada, KAYAK, SISTER)
    tidy(model, f"A summary.\n{line}")
    assert (statement("kayak").other_words, statement("kayak").subject) == (kept, "")
    assert listed(ada, type="summary") == ["A summary."] and not statement("goats").replaced_by


def test_it_says_who_she_is_and_a_reply_without_prose_still_gives_a_summary(ada, model):
    talk(ada, "I ran into Priya at the market. She is moving to Leeds next month.", SISTER)
    Statement.objects.filter(pk=statement("Leeds").pk).update(subject="she")
    number = statement("Leeds").memory.statements.count()
    tidy(model, f'{number}. "moving to Leeds" | words: relocation | about: Priya | replaces: no')
    assert statement("Leeds").subject == "priya" and "User: " in listed(ada, type="summary")[0]


def test_it_replaces_an_earlier_statement_which_stays_out_of_the_summary(ada, bob, model):
    ada.save("My supervisor is Ines."), bob.save("My supervisor is Quentin.")
    ada.save("My supervisor is Wilhelmina.", workspace="other")
    say(ada, "These days I answer to Tomasz at work.")
    Memory.objects.update(superseded_by=None), Statement.objects.update(replaced_by=None), Pair.objects.all().delete()
    reply = 'They answer to Tomasz. It was Ines.\n1. "answer to Tomasz" | words: boss, Ines | about: me | replaces: A'
    [prompt] = tidy(model, reply)
    assert "A. My supervisor is Ines" in prompt and not re.search("Quentin|Wilhelmina", prompt)
    assert (listed(ada, type="summary"), statement("Tomasz").other_words) == (["They answer to Tomasz."], "boss")
    assert statement("Ines").replaced_by == statement("Tomasz").memory


def test_replacements_filled_in_by_rote_are_ignored(ada, model, monkeypatch):
    claimed = []
    monkeypatch.setattr("chat.annotations.record_replacement", lambda **pair: claimed.append(pair))
    ada.save("I own a green canoe.")
    talk(ada, KAYAK, SISTER)
    tidy(model, '1. "red kayak" | boat | me | A\n2. "keeps goats" | farm | sister | B')
    assert (claimed, statement("goats").other_words) == ([], "farm")


def test_no_secret_is_sent(ada, model):
    ada.save("The wifi password is hunter2.")
    talk(ada, "I typed hunter2 into the new router today.", "The gate code is 7391.")
    [prompt] = tidy(model)
    assert "router" in prompt and not re.search("hunter2|7391", prompt)


def test_past_the_budget_the_summary_is_extractive_and_the_model_reads_it_tomorrow(ada, model, settings):
    settings.RECOLLECT_BACKGROUND_TOKENS = 10_000
    ModelCall.objects.create(purpose="review", prompt_tokens=9900)
    say(ada, KAYAK)
    assert tidy(model) == tidy(model) == [] and KAYAK in listed(ada, type="summary")[0]
    ModelCall.objects.update(created_at=F("created_at") - timedelta(1))
    assert (len(tidy(model)), tidy(model), listed(ada, type="summary")) == (1, [], ["A summary."])


def test_imports_are_read_only_once_their_estimate_is_accepted(ada, bob, model):
    imported(ada, HISTORY, embed=True)
    say(ada, "I sold my kayak.")
    assert not re.search("red kayak|Odalys", "".join(tidy(model)))
    estimate = ada.get(LEARNING).json()
    assert (estimate["left"], estimate["days"], bob.get(LEARNING).json()["left"]) == (2, 1, 0)
    assert 500 < estimate["tokens"] < 3000
    accepted = {"newest": estimate["newest"]}
    assert (bob.ok(LEARNING, accepted)["status"], tidy(model)) == ("idle", [])
    imported(ada, [chat("c", "I play the oboe.", "Lovely.")], embed=True)
    assert ada.ok(LEARNING, accepted)["status"] == "reading"
    assert tidy(model, failure(401)) and ada.get(LEARNING).json()["done"] == 0
    first, second = tidy(model)
    assert KAYAK in first and SISTER in second and "oboe" not in first + second
    assert [ada.get(LEARNING).json()[name] for name in ("status", "left")] == ["idle", 1]


def test_stopping_ends_it_after_the_conversation_in_hand(ada, model):
    imported(ada, HISTORY, embed=True)
    ada.ok(LEARNING, {"newest": ada.get(LEARNING).json()["newest"]})
    prompts = tidy(model, lambda _: (backlog.stop(user=ada.user), connection.close(), "A summary.")[-1])
    assert (len(prompts), ada.send("DELETE", LEARNING).json()["left"]) == (1, 1)


def test_pairs_are_reviewed_only_if_they_may_be_sent_and_the_budget_allows(ada, model, settings):
    imported(ada, HISTORY, embed=True)
    older, newer = Memory.objects.filter(role="user").order_by("timestamp")
    Pair.objects.create(workspace=older.workspace, kind="contradiction", older=older, newer=newer, score=0.5)
    review_pairs()
    assert not model.requests
    settings.RECOLLECT_BACKGROUND_TOKENS = 0
    backlog.annotate_all(ada.user)
    review_pairs()
    assert len(model.requests) == 2
    settings.RECOLLECT_BACKGROUND_TOKENS = 10_000
    review_pairs()
    assert len(model.requests) == 3


def test_an_upgrade_marks_what_was_imported_before(ada):
    ada.save("Before.")
    imported(ada, HISTORY, embed=True)
    ada.save("After.")
    Memory.objects.update(withheld=False)
    with connection.cursor() as cursor:
        cursor.execute(import_module("chat.migrations.0007_withhold_earlier_imports").WITHHOLD)
    assert set(Memory.objects.filter(withheld=True).values_list("content", flat=True)) == {KAYAK, SISTER}
