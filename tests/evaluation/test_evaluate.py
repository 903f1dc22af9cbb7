import io
import json

import pytest
from django.core.exceptions import ValidationError
from django.core.management import call_command

from accounts.models import User
from evaluation import datasets, fitting, metrics, runner
from evaluation.datasets import load_dataset
from evaluation.datasets.types import LabelledQuestion
from evaluation.models import Run
from memories.models import FittedRanker, Memory
from memories.retrieval import ranker

LOCOMO = {
    "sample_id": "pair",
    "conversation": {
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1": [
            {"speaker": "Noor", "dia_id": "D1:1", "text": "I adopted a greyhound.", "blip_caption": "a thin dog"},
            {"speaker": "Ivo", "dia_id": "D1:2", "text": "I am repainting my kitchen."},
        ],
    },
    "qa": [
        {"question": "What did Noor adopt?", "evidence": ["D1:01"], "category": 4},
        {"question": "What did Ivo adopt?", "evidence": ["D1:1"], "category": 5},
        {"question": "Where is the evidence?", "evidence": ["D9:9"], "category": 1},
    ],
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def run(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output)
    return output.getvalue()


@pytest.fixture
def small_bundle(tmp_path, monkeypatch):
    """A few of the bundled histories, so that fitting takes seconds."""
    for name in ("notes/05.json", "notes/06.json", "chats/01.json"):
        write(tmp_path / "bundled" / name, json.loads((datasets.BUNDLED / name).read_text()))
    monkeypatch.setattr(datasets, "BUNDLED", tmp_path / "bundled")


def test_locomo_keeps_scored_questions_whose_evidence_resolves(tmp_path):
    (history,) = load_dataset(write(tmp_path / "anything.json", [LOCOMO])).histories
    assert history.questions == [LabelledQuestion("What did Noor adopt?", frozenset({"D1:1"}), "single-hop")]
    assert history.drafts[0].content == "I adopted a greyhound. [photo: a thin dog]"


def test_beam_loses_its_markers_and_flattens_its_evidence(tmp_path):
    turn = [
        {"role": "user", "id": 0, "time_anchor": "March-15-2024", "content": "I moved. ->-> 1,14"},
        {"role": "assistant", "id": 1, "content": "Noted."},
    ]
    write(tmp_path / "9/chat.json", [{"turns": [turn]}])
    questions = {"update": [{"question": "Did I move?", "source_chat_ids": {"old": [0], "new": [[1]]}}]}
    write(tmp_path / "9/probing_questions/probing_questions.json", questions)
    dataset = load_dataset(tmp_path)
    assert dataset.name == "beam"
    assert dataset.histories[0].drafts[0].content == "I moved."
    assert dataset.histories[0].questions[0].evidence == {"0", "1"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([LOCOMO, {"x": 1}], "record 2: it is not LoCoMo"),
        ({"notes": [], "questions": []}, "'now' is missing"),
        ({"now": "2024-01-01", "notes": [], "questions": [{"question": "?", "evidence": ["n1"]}]}, "'n1'"),
        ([], "no question with evidence"),
    ],
)
def test_a_malformed_set_names_the_cause(tmp_path, content, cause):
    with pytest.raises(ValidationError) as refusal:
        load_dataset(write(tmp_path / "set.json", content))
    assert cause in refusal.value.messages[0]


def test_recall_is_the_mean_share_of_evidence_and_an_empty_result_counts_as_a_miss():
    scores = metrics.ranking_scores(["ab", "a", ""], ["waxyzb", "", "a"])
    means = {name: each.value for name, each in metrics.summarize(scores, [""] * 3).items()}
    assert (means["recall@5"], means["recall@10"], means["mrr"]) == pytest.approx((0.25, 0.5, 0.25))


@pytest.mark.django_db
def test_evaluate_records_its_run_and_leaves_nothing_else(tmp_path):
    (result,) = json.loads(run("evaluate", write(tmp_path / "pair.json", [LOCOMO]), "--json"))["runs"]
    assert (result["dataset"], result["strategy"], result["questions"]) == ("locomo", "default", 1)
    assert result["metrics"]["recall@1"] == 1
    assert Run.objects.get().metrics == result["metrics"]
    assert not User.objects.exists()
    assert not Memory.objects.exists()


@pytest.mark.django_db
@pytest.mark.slow
def test_cross_validation_never_fits_on_the_history_that_it_scores(small_bundle, monkeypatch):
    fitted_on, fit, ask = {}, fitting.fit_ranker, runner.ask

    def noting_fit(observations, fallback):
        fitted = fit(observations, fallback)
        fitted_on[id(fitted)] = [each.query.scope.user for each in observations]
        return fitted

    def checking_ask(query, context):
        assert query.scope.user not in fitted_on[id(context.ranker)]
        return ask(query, context)

    monkeypatch.setattr(fitting, "fit_ranker", noting_fit)
    monkeypatch.setattr(runner, "ask", checking_ask)
    runs = json.loads(run("evaluate", datasets.BUNDLED / "notes", "--cross-validate", "--json"))["runs"]
    assert [each["strategy"] for each in runs] == ["default", "keyword", "semantic", "classic"]
    assert runs[0]["metrics"]["recall@5"] > 0.9


@pytest.mark.django_db
def test_refit_serves_the_new_weights(small_bundle, tmp_path):
    run("refit", write(tmp_path / "pair.json", [LOCOMO]), "--quick")
    ranker._newest.cache_clear()
    served = ranker.served_ranker()
    ranker._newest.cache_clear()
    assert served.signals == FittedRanker.objects.get().weights["signals"] != ranker.bundled_ranker().signals
    assert served.rerank == ranker.bundled_ranker().rerank
    assert served.talk == ranker.bundled_ranker().talk  # one question is too few to decide them


@pytest.mark.django_db
def test_refit_learns_weights_for_talk_from_enough_of_it(small_bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_MIN_SECOND_STAGE", 1)
    unlike = LOCOMO | {"qa": [{"question": "What dog did Noor adopt?", "evidence": ["D1:2"], "category": 4}]}
    third = {"speaker": "Noor", "dia_id": "D1:3", "text": "The dog is a lurcher."}  # of two, neither stands out
    talk = LOCOMO["conversation"]
    unlike["conversation"] = talk | {"session_1": [*talk["session_1"], third]}
    run("refit", write(tmp_path / "pair.json", [unlike]), "--quick", "--output", tmp_path / "ranker.json")
    fitted = ranker.Ranker(**json.loads((tmp_path / "ranker.json").read_text()))
    assert fitted.talk["distinctly_close"] < 0 < ranker.bundled_ranker().talk["distinctly_close"]
