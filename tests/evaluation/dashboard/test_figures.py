import random
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from django.utils import timezone

from chat.models import Turn
from core.breakers import FAILURES_TO_OPEN
from evaluation.dashboard import aggregates
from evaluation.dashboard.models import Change, Tally
from evaluation.dashboard.tasks import fold
from evaluation.experiments import aggregates as experiment_aggregates
from evaluation.experiments.models import Arm, Experiment
from evaluation.models import Run
from inference.models import ModelCall
from kos.tools import breakers
from kos.tools.models import ToolCall
from kos.tools.types import ServiceDown
from routing.models import Trace
from routing.tasks import delete_old_traces
from tests.evaluation.experiments.experimenting import converse, start

LEVEL_2 = "Level 2 · search"


def test_on_the_first_day_nothing_is_measured_and_staff_can_start_the_starter_run(operator, reader):
    assert {*operator.targets("In use").values(), *operator.targets("On labelled sets").values()} == {"not measured"}
    assert [row["Verdict"] for row in operator.panel("hypotheses").values()] == ["undecided"] * 3
    ada = reader("ada")
    assert "starter run" not in ada.text()
    assert ada.client.post("/dashboard/runs").status_code == 403
    assert "Start the starter run" in operator.text()
    for _ in range(2):
        assert "Waiting for the worker" in operator.client.post("/dashboard/runs", follow=True).text
    assert Run.objects.filter(kind="retrieval", strategy="default").count() == 1
    assert len(operator.page("/dashboard/progress").json()) == Run.objects.count()
    assert ada.page("/dashboard/progress").json() == {}


def test_runs_and_experiments_are_shown_to_staff_alone_and_lead_to_their_questions(operator, reader):
    shared = {"dataset": "private-set", "digest": "d", "questions": 90}
    served = Run.objects.create(strategy="default", metrics={"recall@5": 0.85, "mrr": 0.4}, **shared)
    Run.objects.create(strategy="keyword", metrics={"recall@5": 0.5}, versions={"encoder": "other"}, **shared)
    confusions = {"domain": {"creative": {"creative": 3, "none": 1}}}
    Run.objects.create(kind="routing", strategy="default", confusions=confusions, **shared)
    experiment = Experiment.objects.create(name="Keywords alone")
    Arm.objects.bulk_create(Arm(experiment=experiment, is_treatment=each) for each in (False, True))
    states = [(row["Value"], row["State"]) for row in operator.csv("/dashboard/figures.csv", panel="targets")]
    assert [each for each in states if each[1]] == [("0.85", "met"), ("0.4", "missed")]
    assert operator.panel("strategies")["Recall@5"]["Keyword"] == "0.5"
    assert operator.panel("domains")["creative"]["Routed right"] == "0.75"
    assert operator.panel("experiments")["Keywords alone"]["Conclusion"] == "not enough data"
    assert f"{served.questions_url}&amp;metric=mrr" in operator.text()
    ada = reader("ada")
    for shown in (ada.text(), ada.text("/dashboard/figures.csv")):
        assert "private-set" not in shown and "Keywords alone" not in shown
    assert ada.client.get("/dashboard/figures.csv?panel=experiments").status_code == 404


def test_the_figures_equal_the_traces_whatever_was_added_folded_or_deleted(reader, traced, monkeypatch):
    """In a zone whose days begin at a quarter past the hour in UTC."""
    ada, staff = reader("ada", timezone="Asia/Kathmandu"), reader("sam", is_staff=True, timezone="Pacific/Auckland")
    monkeypatch.setattr(aggregates, "EXACT_UP_TO", 0)
    chance, first = random.Random(1), datetime(2025, 4, 2, tzinfo=UTC)  # Auckland's clocks go back on the 6th

    def add():
        for _ in range(150):
            traced(
                chance.choice([ada.user, staff.user]),
                first + timedelta(days=chance.uniform(0, 7)),
                level=chance.choice([1, 2, 3]),
                latency_ms=chance.lognormvariate(5.5, 1),
                domain=chance.choice(["", "creative"]),
                tokens_saved=chance.randrange(100),
            )

    def check(who, traces):
        days = {"date_from": date(2025, 4, 4), "date_to": date(2025, 4, 7)}
        dated = [(each.created_at.astimezone(who.user.zone).date(), each) for each in traces.all()]
        within = [each for day, each in dated if days["date_from"] <= day <= days["date_to"]]
        cells = who.csv("/dashboard/figures.csv", **days)
        found = {(cell["Row"], cell["Column"]): cell["Value"] for cell in cells}
        assert int(found["All", "Requests"]) == len(within)
        assert int(found["creative", "Requests"]) == sum(each.domain == "creative" for each in within)
        assert int(found["6 Apr", LEVEL_2]) == sum(day.day == 6 and each.level == 2 for day, each in dated)
        assert int(found["4 Apr", "Tokens saved (estimate)"]) == sum(t.tokens_saved for d, t in dated if d.day == 4)
        times = np.array([each.latency_ms for each in within])
        assert float(found["Requests under 500 ms", "Value"]) == pytest.approx(np.mean(times < 500), abs=1e-5)
        for name, rank in (("p50", 50), ("p95", 95)):
            exact = np.percentile(times, rank, method="inverted_cdf")
            assert float(found["All", name]) == pytest.approx(exact, rel=0.051)

    for change in (add, fold, add, lambda: Trace.objects.filter(tokens_saved__lt=30).delete(), fold):
        change()
        check(ada, Trace.objects.filter(user=ada.user))
        check(staff, Trace.objects)
    Trace.objects.all().delete()
    fold()
    assert not Tally.objects.exists() and not Change.objects.exists()


def test_a_request_counts_at_once_for_its_asker_and_for_staff_and_for_nobody_else(operator, reader):
    ada = reader("ada")
    replies = [ada.api.run("count", topic="tea") for _ in range(3)]
    middle = sorted(Trace.objects.values_list("latency_ms", flat=True))[1]
    for period in ("24h", "7d", "all"):
        assert float(ada.panel("levels", period=period)["Level 1 · SQL"]["p50"]) == middle
    saved = sum(int(row["Tokens saved (estimate)"]) for row in operator.panel("tokens").values())
    assert saved == sum(reply["tokens_saved"] for reply in replies) > 0
    assert operator.panel("levels", whose="mine") == reader("bob").panel("levels", whose="all") == {}


def test_savings_follow_the_prices_and_a_missing_model_is_no_saving(operator, reader, traced):
    traced(operator.user, tokens_saved=1_000_000)
    traced(operator.user, level=3)
    ModelCall.objects.create(purpose="chat", prompt_tokens=1_900_000, completion_tokens=100_000)
    traced(operator.user, level=3, degraded=True)
    assert operator.targets("In use")["Tokens saved (estimate)"] == "0.25"
    assert "About 3.25 USD at example prices" in operator.text()
    prices = {"input": 1, "output": 5, "output_percent": 25, "currency": "EUR"}
    assert reader("ada").client.post("/dashboard/prices", prices).status_code == 403
    for bad in ({"input": -1}, {"output": "NaN"}, {"output": "1e99"}, {"output_percent": 101}, {"currency": "\0"}):
        refused = operator.client.post("/dashboard/prices", prices | bad)
        assert (refused.status_code, refused.context["prices_form"].data["output_percent"]) == (
            400,
            str((prices | bad)["output_percent"]),
        )
        assert "The prices were not saved" in refused.text and "Tokens used and saved" in refused.text
    page = operator.client.post("/dashboard/prices", prices, follow=True).text
    assert "About 2.00 EUR" in page and "2.40 EUR" in page and "example prices" not in page


@pytest.mark.django_db(transaction=True)
def test_feedback_shows_by_steps_and_domain_and_leads_to_its_traces(reader):
    ada = reader("ada")
    note = ada.api.save("My bike is green.")
    good, bad = (ada.api.ok("/api/v1/chat", {"message": "What colour is my bike?"}) for _ in range(2))
    ada.api.ok(
        "/v1/feedback", {"message_id": good["message_id"], "helpful": True, "rating": 5, "relevant": [note["id"]]}
    )
    ada.api.ok("/v1/feedback", {"message_id": bad["message_id"], "helpful": False, "rating": 2, "goal_met": False})
    first, second = Turn.objects.order_by("pk").values_list("trace", flat=True)
    Trace.objects.filter(pk=second).update(steps=4, domain="technical")
    live = ada.targets("In use")
    assert [live[name] for name in ("Thumbs up", "Rating", "Conversation success")] == ["0.5", "3.5", "0.0"]
    assert (live["Precision@5"], live["MRR"]) == ("0.2", "1.0")
    steps = ada.panel("steps")
    assert [steps[name]["Rating"] for name in ("0", "1", "4-5")] == ["5.0", "", "2.0"]
    assert ada.panel("domains")["technical"]["Thumbs up"] == "0.0"
    behind = {"marked": [first], "down": [second], "thumbs": [second, first], "rated": [second, first], "degraded": []}
    for only, expected in behind.items():
        assert [int(row["id"]) for row in ada.csv("/dashboard/traces.csv", only=only)] == expected
    assert "<td>down</td>" in ada.text("/dashboard/traces", steps="4-5", domain="technical")
    assert set(reader("bob").targets("In use").values()) == {"not measured"}


def test_tools_show_their_times_errors_and_breakers_but_nobody_elses_words(operator, reader):
    ada = reader("ada")
    for fields in ({"latency_ms": 10}, {"cached": True}, {"latency_ms": 30, "status": "failed", "error": "No quince"}):
        ToolCall.objects.create(user=ada.user, name="web_search", service="web", **{"status": "done"} | fields)
    ToolCall.objects.create(user=ada.user, name="quince_finder", status="failed")
    for _ in range(FAILURES_TO_OPEN):
        with pytest.raises(ServiceDown), breakers.guarded("web"):
            raise ServiceDown("Down.")
    row = operator.panel("tools")["web_search"]
    breakers.close_all()
    assert (row["Calls"], row["Errors"], row["p50"], row["Breaker"]) == ("3", "1", "20.0", "open")
    assert "No quince" in ada.text("/dashboard/calls", tool="web_search", failed="on")
    assert "quince" not in operator.text() + operator.text("/dashboard/calls", tool="web_search")
    assert reader("bob").panel("tools") == {}


def test_the_link_graph_grows_with_links_that_lead_somewhere(reader):
    ada = reader("ada")
    ada.api.ok("/v1/pages", {"title": "Tea", "content": "See [[Pots]] and [[Nowhere]]."})
    ada.api.ok("/v1/pages", {"title": "Pots", "content": "Clay."})
    *_, yesterday, today = ada.panel("links").values()
    assert (yesterday["Pages"], today["Pages"], today["Links"]) == ("0", "2", "1")
    assert reader("bob").panel("links") == {}


def test_traces_past_their_retention_go_with_their_figures(operator, traced, settings):
    _, young = (traced(operator.user, timezone.now() - timedelta(days=days)) for days in (200, 9))
    settings.RECOLLECT_TRACE_DAYS = 1e30
    delete_old_traces()
    fold()
    assert operator.panel("levels", period="all")["All"]["Requests"] == "2"
    settings.RECOLLECT_TRACE_DAYS = 10
    delete_old_traces()
    assert list(Trace.objects.all()) == [young]
    assert operator.panel("levels", date_from="2020-01-01")["All"]["Requests"] == "1"


def test_a_bad_filter_is_refused_by_name_and_a_stranger_is_sent_to_log_in(operator, client):
    refused = {
        "?period=ever": "Period",
        "?date_from=0001-01-01": "From",
        "?date_to=%00": "To",
        "?date_from=2025-02-02&date_to=2025-02-01": "before the first day",
        f"?hour={10**30}": "Hour",
        "/traces?level=9": "Level",
        "/traces?domain=%00": "Domain",
        f"/traces.csv?page={10**30}": "Page",
        "/calls": "Tool",
    }
    for path, cause in refused.items():
        response = operator.client.get(f"/dashboard{path}")
        assert (response.status_code, cause in response.text) == (400, True), path
    assert "Requests by level" in operator.client.get("/dashboard?date_from=2025-02-02&date_to=2025-02-01").text
    assert operator.client.get(f"/dashboard/traces/{10**30}").status_code == 404
    for query in ({"date_from": "2000-01-01", "date_to": "2099-12-31"}, {"date_to": "2001-01-01"}):
        assert "No requests in this period" in operator.text(**query)
    assert client.get("/dashboard/figures.csv").url.startswith("/login")


def test_staff_choose_the_headlines_set_and_few_questions_give_no_verdict(operator, reader):
    def scored(dataset, questions, recall):
        figures = {"questions": questions, "metrics": {"recall@5": recall}}
        return Run.objects.create(strategy="default", dataset=dataset, digest=f"{dataset}{questions}", **figures)

    def headline():
        page = operator.page()
        score = page.context["overview"].headlines[0].score
        return score.value, score.state, "✓ Met" in page.text

    tiny = scored("mine", 1, 1.0)
    assert headline() == (1.0, "undecided", False)
    assert "too few to tell" in operator.text(tiny.url)
    scored("starter", 90, 0.7), scored("starter", 1, 1.0)
    large = scored("large", 500, 0.9)
    assert headline() == (0.7, "missed", False)
    assert reader("ada").client.post("/dashboard/headline", {"run": large.pk}).status_code == 403
    assert operator.client.post("/dashboard/headline", {"run": "x"}).status_code == 400
    operator.client.post("/dashboard/headline", {"run": large.pk})
    scored("large", 500, 0.95), scored("starter", 90, 0.6)
    assert headline() == (0.95, "met", True)
    operator.client.post("/dashboard/headline", {"run": ""})
    assert headline() == (0.6, "missed", False)


def test_an_experiments_row_has_numbers_and_the_time_of_its_count(operator):
    experiment = start("50", primary="thumbs")
    control, treatment = experiment.pair
    converse(operator.user, control, [None] * 30, helpful=False)
    converse(operator.user, treatment, [None] * 30, helpful=True)
    experiment_aggregates.recount()
    then = (timezone.now() - timedelta(minutes=9)).replace(microsecond=0)
    Experiment.objects.update(counted_at=then)
    row = operator.panel("experiments")["Keywords"]
    assert [float(row[name]) for name in ("Control", "Treatment", "Difference", "To")] == [0, 1, 1, 1]
    assert (0 < float(row["From"]) < 1, datetime.fromisoformat(row["Counted"])) == (True, then)
    assert f"{then:%H:%M}" in operator.text() and f"{then:%H:%M}" in operator.text("/admin/experiments/experiment/")


def test_the_share_of_the_ceiling_is_the_precision_over_the_ceiling(operator):
    converse(operator.user, None, [None] * 2, hits=[0, 4])
    live = operator.targets("In use")
    assert (live["Precision@5"], live["Precision@5, as a share of its ceiling"]) == ("0.4", "0.8")
