import json
import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.utils import timezone

from evaluation.models import Run, Upload
from evaluation.runs import jobs, selectors, services
from evaluation.runs.jobs import Cancelled, Heartbeat
from memories.models import Memory
from routing.models import Trace
from tests.evaluation.runs.running import FACTS, MARKUP, evaluated, history, printed, saved
from tests.scripted_model import failure, scripted_model

pytestmark = pytest.mark.django_db
RUNS = "/admin/evaluation/run/"


@pytest.fixture
def operator(api_for, client):
    user = api_for("olga", is_staff=True).user
    user.user_permissions.set(Permission.objects.filter(codename__in=["view_run", "add_run"]))
    client.force_login(user)
    return user


def upload(client, content, **fields):
    file = SimpleUploadedFile("home.json", json.dumps(content).encode())
    return client.post(f"{RUNS}add/", {"file": file, "strategies": ["default"], **fields})


def test_one_command_scores_compares_and_gives_verdicts_apart_from_users_data(tmp_path, ada):
    ada.save("The spare key is in Ada's own drawer.")
    report = evaluated(saved(tmp_path), "--hypotheses")
    default, keyword, triggers, cues = report["runs"]
    assert [run["strategy"] for run in report["runs"]] == ["default", "keyword", "triggers", "cues"]
    assert (default["questions"], default["metrics"]["recall@5"], keyword["metrics"]["recall@5"]) == (5, 1, 0.8)
    assert default["metrics"]["precision@5_ceiling"] == default["metrics"]["precision@5"] == 0.24
    assert default["by_category"]["two"]["precision@5"] == 0.4
    assert 0 < default["metrics"]["given_precision"] <= 1
    assert default["metrics"]["tokens"] < default["metrics"]["tokens_at_level_3"]
    assert triggers["metrics"]["retrieval_rate"] < cues["metrics"]["retrieval_rate"]
    assert (keyword["policy"]["strategy"], default["versions"]["encoder"]) == ("keyword", default["encoder"])
    recall = report["comparisons"][0]["metrics"]["recall@5"]
    assert (recall["won"], recall["lost"]) == (1, 0)
    assert recall["difference"]["low"] < 0 < recall["difference"]["high"]
    assert [each["verdict"] for each in report["hypotheses"]] == ["undecided", "undecided"]
    assert {found["id"] for row in Run.objects.get(pk=default["id"]).scored.all() for found in row.found} == set(FACTS)
    assert (Memory.objects.count(), Trace.objects.count()) == (1, 0)


def test_with_no_judge_answers_are_not_measured(tmp_path):
    assert re.search(r"Faithfulness +not measured", printed(saved(tmp_path), "--answers", "--sample", 2))
    assert selectors.runs_by_target()["faithfulness"] is None


def judging(request):
    """Finds two claims, of which only the first is supported. It will not say whether they are relevant."""
    prompt = request["messages"][-1]["content"]
    if prompt.startswith("Break the answer"):
        return 'Here you are:\n```json\n{"claims": ["One.", "Two."]}\n```'
    if prompt.startswith("These statements come from an answer"):
        return "They look fine to me."
    if wanted := re.search(r"Give exactly (\d+)", prompt):
        is_lenient = "were retrieved" in prompt
        said = [{"number": n + 1, "verdict": "Yes" if is_lenient or not n else "no"} for n in range(int(wanted[1]))]
        return json.dumps({"verdicts": said})
    return "An answer."


def test_the_named_judge_scores_claims_and_what_it_garbles_stays_unjudged(tmp_path, settings, operator, client):
    path = saved(tmp_path, history(questions=history()["questions"][:2]))
    with scripted_model(settings) as model:
        settings.RECOLLECT_JUDGE_MODEL = "strict"
        model.says(judging)
        (run,) = evaluated(path, "--answers")["runs"]
        assert run["judge"] == model.requests[-1]["model"] == "strict"
        assert any(FACTS["key"][0] in prompt for prompt in model.prompts if "can be inferred" in prompt)
        model.says(failure(401))
        with pytest.raises(CommandError, match="The judge strict gives no verdicts"):
            evaluated(path, "--answers")
    judged = [run["metrics"][name] for name in ("faithfulness", "answer_relevancy", "contextual_relevancy")]
    assert judged == [0.5, None, 1]
    assert "2 of 2 answers went partly unjudged" in run["warnings"][0]
    assert selectors.runs_by_target()["faithfulness"].metrics["faithfulness"] == 0.5
    assert "Answer relevancy is unjudged" in client.get(Run.objects.get(pk=run["id"]).scored.first().url).text


def test_routing_runs_from_the_admin(tmp_path, operator, client):
    (tmp_path / "requests").mkdir()
    rows = ["", "lookup\t\t\tHow many memories do I have?", "direct\t\tcode\tWhat did I say about my bike?"]
    (tmp_path / "requests/few.tsv").write_text("\n".join(rows))
    client.post(f"{RUNS}add/", {"bundled": "requests"})
    Run.objects.update(source=tmp_path / "requests/few.tsv")  # the bundled ones would take seconds
    jobs.execute_queued([Run.objects.get().pk])
    run = Run.objects.get()
    assert (run.kind, run.confusions["level"]) == ("routing", {"1": {"1": 1}, "3": {"2": 1}})
    assert "Confusion by domain" in client.get(run.url).text
    assert "my bike" in client.get(f"{run.questions_url}&metric=domain_accuracy").text


def test_the_starter_button_queues_its_runs_once_and_they_can_be_cancelled(operator, client):
    for _ in range(2):
        client.post(f"{RUNS}starter/")
    assert sorted(Run.objects.values_list("kind", flat=True)) == ["gates"] * 2 + ["retrieval"] * 3 + ["routing"]
    run = Run.objects.get(strategy="keyword")
    client.post(f"{RUNS}{run.pk}/cancel/")
    jobs.execute_queued([run.pk])
    assert Run.objects.get(pk=run.pk).status == "cancelled"


def test_a_cancelled_run_stops_at_its_next_report():
    run = Run.objects.create(status="running")
    heartbeat = Heartbeat([run])
    heartbeat.report("Storing", 0.25)
    heartbeat.beat()
    assert Run.objects.values_list("stage", "progress").get() == ("Storing", 0.25)
    services.cancel_runs(runs=Run.objects.all())
    heartbeat.beat()
    with pytest.raises(Cancelled):
        heartbeat.report("Storing", 0.5)


def test_a_run_whose_worker_died_says_so_and_its_upload_goes(operator, client):
    upload(client, history())
    alive = Run.objects.create(status="running", alive_at=timezone.now())
    Run.objects.exclude(pk=alive.pk).update(status="running", alive_at=timezone.now() - timedelta(minutes=2))
    assert list(client.get(f"{RUNS}progress/").json()) == [str(alive.pk)]
    assert "stopped before it finished" in client.get(Run.objects.get(status="failed").url).text
    assert not Upload.objects.exists()


def test_the_form_refuses_a_bad_set_a_path_and_a_judge_with_no_server(operator, client):
    refused = upload(client, history(questions=[{"question": MARKUP, "evidence": ["door"]}])).text
    assert "home.json, record 1, question 1" in refused
    assert MARKUP not in refused
    assert "Only a superuser" in client.post(f"{RUNS}add/", {"path": "notes", "strategies": "default"}).text
    assert "needs a model server" in upload(client, history(), answers="on", judge="strict").text
    assert not Run.objects.exists()


def test_runs_need_their_permissions_and_odd_addresses_do_no_harm(operator, client):
    old = Run.objects.create(dataset="old", strategy="default", metrics={"recall@5": 0.5}, categories={"a": 0.5})
    assert "0.500" in client.get(old.url).text
    huge, questions = "9" * 30, old.questions_url
    for address in (f"{RUNS}{huge}/compare/", f"{RUNS}{old.pk}/compare/?with=%00", f"{RUNS}{huge}/change/"):
        assert client.get(address).status_code == 404
    for address in (f"{RUNS}{old.pk}/compare/?with={old.pk}", f"{questions}{huge}", f"{questions}&metric=%00"):
        assert client.get(address, follow=True).status_code == 200
    assert client.get(f"{questions}&metric=%25s'", follow=True).status_code == 200
    operator.user_permissions.clear()
    assert {client.get(each).status_code for each in (RUNS, old.url, questions, f"{RUNS}progress/")} == {403}
    assert {client.post(f"{RUNS}{each}/").status_code for each in ("add", "starter", f"{old.pk}/cancel")} == {403}


def test_a_judge_whose_replies_cannot_be_read_measures_nothing(tmp_path, settings):
    def answering(request):
        is_evaded = request["model"] == "scripted"
        return "I have nothing on that in memory." if is_evaded else "Looks good to me!"

    with scripted_model(settings) as model:
        model.says(answering)
        (run,) = evaluated(saved(tmp_path), "--answers", "--judge", "mumbler")["runs"]
    assert [run["metrics"][name] for name in ("faithfulness", "answer_relevancy", "contextual_relevancy")] == [None] * 3
    assert "Answer relevancy is not measured" in " ".join(run["warnings"])
    assert run["metrics"]["written"] > 0


def test_a_refused_form_keeps_its_file(operator, client):
    refused = upload(client, history(), sample=0)
    name, token = refused.context["form"].kept_file
    assert name == "home.json" and f'name="kept" value="{token}" checked' in refused.text
    services.discard_uploads()
    assert client.post(f"{RUNS}add/", {"kept": token}).context["form"].kept_file == (name, token)
    assert "no longer kept" in client.post(f"{RUNS}add/", {"kept": "1:forged", "strategies": "default"}).text
    client.post(f"{RUNS}add/", {"kept": token, "bundled": "starter", "strategies": "default"})
    assert json.loads(bytes(Run.objects.get(dataset="home").upload.content)) == history()
    services.cancel_runs(runs=Run.objects.all())
    Upload.objects.update(kept_until=timezone.now())
    services.discard_uploads()
    assert not Upload.objects.exists()
