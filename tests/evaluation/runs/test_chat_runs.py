import json
from statistics import fmean

import pytest
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from chat.dry_run import DryRun
from chat.models import Turn
from evaluation.corpus_loader import scratch_store, staged
from evaluation.datasets import BUNDLED, load_dataset
from evaluation.datasets.types import LabelledQuestion, Piece
from evaluation.models import Run
from evaluation.runs import chat, jobs, routing
from memories.models import Memory
from memories.retrieval.pipeline import Hit
from routing.planner import Plan
from routing.types import Answer
from tests.evaluation.runs.running import MARKUP, evaluated, history, printed, saved
from tests.evaluation.test_evaluate import LOCOMO
from tests.scripted_model import failure, scripted_model

pytestmark = pytest.mark.django_db
COMPLETE_FLOOR, MISLEADING_CEILING = 0.85, 0.04

SAID = {"old": "vet is on the 3rd", "new": "oh wait its the 5th"}
VET = LabelledQuestion("when", frozenset({"new"}), "", pieces=(Piece("new", ("its the 5th",)),), outdated={"old"})
SUM = LabelledQuestion("how much", frozenset({"a"}), "", pieces=(Piece("a", ("tea was 3",)),), total=7.4)
NEVER_SAID = LabelledQuestion("who is the vet", frozenset(), "")


@pytest.fixture
def model(settings):
    with scripted_model(settings) as model:
        yield model


@pytest.mark.parametrize(
    ("question", "cited", "text", "expected"),
    [
        (VET, ["old"], SAID["old"], {"complete": False, "misleading": True, "quoted": True}),
        (VET, ["old", "new"], " ".join(SAID.values()), {"quoted_complete": True, "misleading": False}),
        (VET, ["new"], "oh wait", {"complete": False, "misleading": False}),
        (SUM, [], "In total, 7.40.", {"complete": True, "tokens": 0}),
        (NEVER_SAID, ["old"], SAID["old"], {"unanswerable_quoted": True, "misleading": True}),
        (NEVER_SAID, [], "I have nothing on that.", {"unanswerable_quoted": False, "misleading": False}),
    ],
)
def test_a_reply_without_the_model_is_scored_on_its_text(question, cited, text, expected):
    answer = Answer("chat", 2, text, text, "", [Hit(Memory(external_id=name), SAID[name]) for name in cited])
    run = DryRun(None, None, Plan("recall", "", answer), 0)
    assert chat.scores_of(chat.Outcome(question, run)).items() >= expected.items()


def with_questions(*questions):
    return history(questions=[{"evidence": []} | each for each in questions])


def test_chat_is_scored_by_category_and_leaves_only_its_run(tmp_path, ada, model):
    ada.save("The spare key is in Ada's own drawer.")
    content = with_questions(
        {"question": "Where did I say the spare key is?", "evidence": ["key"], "quotes": ["he blue po"]},
        {"question": "What is the capital of Australia?", "category": "general"},
        {"question": "Write a haiku on this: The ferry to the island leaves at 9:40", "category": "poem"},
    )
    (run,) = evaluated(saved(tmp_path, content), "--chat")["runs"]
    metrics, general = run["metrics"], run["by_category"]["general"]
    assert (run["kind"], run["questions"], metrics["complete"], general["only_profile"]) == ("chat", 3, 1, 1)
    assert 0 < general["prompt_tokens"] < general["prompt_tokens_with_tools"]
    assert 0 < metrics["tokens"] <= metrics["tokens_at_level_3"]
    in_hand = " ".join(row.details["in_hand"] for row in Run.objects.get().scored.all())
    assert "Today is 10 March 2026" in in_hand
    assert not any(words in in_hand for words in ("drawer", "capital of Australia"))
    assert (Memory.objects.count(), Turn.objects.count(), model.requests) == (1, 0, [])


def test_locomo_asks_its_unanswerable_questions_and_a_part_can_be_scored(tmp_path):
    path = saved(tmp_path, [LOCOMO, LOCOMO | {"sample_id": "other"}])
    (run,) = evaluated(path, "--chat", "--history", "other")["runs"]
    assert (run["samples"]["complete"], run["samples"]["unanswerable_quoted"]) == (1, 1)
    assert "Chat on locomo, 3 questions" in printed(path, "--chat", "--sample", 3)
    with pytest.raises(ValidationError, match="There are: pair, other"):
        printed(path, "--chat", "--history", "third")


def test_a_question_can_continue_a_long_chat(tmp_path):
    told = {"id": "m", "role": "user", "content": "Call the hamster Pilchard."}
    content = with_questions({"question": "Make that shorter.", "evidence": ["m"], "continues": True})
    content["conversations"] = [{"messages": [{"filler": 8}, told]}]
    assert evaluated(saved(tmp_path, content), "--chat")["runs"][0]["metrics"]["complete"] == 1


def test_the_model_writes_answers_that_are_compared_with_the_sets_own(tmp_path, model):
    asked = {"question": "What is the capital of Australia?", "category": "general"}
    content = with_questions(asked | {"answer": "Canberra"}, asked | {"answer": "Perth"}, asked | {"evidence": ["key"]})
    model.says("It is Canberra.")
    (run,) = evaluated(saved(tmp_path, content), "--chat", "--answers")["runs"]
    assert (run["metrics"]["answer_correct"], run["policy"]["model"]) == (0.5, "scripted")
    assert model.prompts == [asked["question"]] * 3
    model.says(failure(400))
    with pytest.raises(CommandError, match="The model wrote no answer"):
        printed(saved(tmp_path, content), "--chat", "--answers")


def test_answers_are_refused_without_a_model(tmp_path):
    with pytest.raises(ValidationError, match="need a language model"):
        printed(saved(tmp_path), "--chat", "--answers")


def test_a_run_from_the_admin_shows_its_turns_and_reaches_the_dashboard_of_staff(api_for, client):
    client.force_login(api_for("olga", is_staff=True, is_superuser=True).user)
    file = SimpleUploadedFile("home.json", json.dumps(history()).encode())
    client.post("/admin/evaluation/run/add/", {"file": file, "chat": "on"})
    jobs.execute_queued([Run.objects.get().pk])
    run = Run.objects.get(status="done")
    assert "Misleading quote" in client.get(run.url).text
    assert "Complete: " in client.get("/admin/evaluation/run/").text
    page = client.get(run.scored.get(text__contains="greyhound").url).text
    assert ">held<" in page and MARKUP not in page
    link = client.get("/dashboard").context["panels"]["chat_categories"].rows[0][2].url
    assert client.get(link).context["cl"].result_count == 4
    assert "home,6," in client.get("/dashboard/figures.csv?panel=chat").text
    client.force_login(api_for("pia").user)
    assert client.get("/dashboard/figures.csv?panel=chat").status_code == 404


def test_answers_on_a_studied_life_do_not_get_worse():
    routing.warm_up()
    with scratch_store(), staged([load_dataset(BUNDLED / "lives" / "01.json")]) as (store,):
        scores = [chat.scores_of(chat.ask(store, question)) for question in store.history.chat_questions]
    assert fmean(each["complete"] for each in scores if "complete" in each) >= COMPLETE_FLOOR
    assert fmean(each["misleading"] for each in scores) <= MISLEADING_CEILING
