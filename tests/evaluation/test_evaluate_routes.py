from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from evaluation.models import Run

REQUESTS = """route\ttools\tdomains\tmessage
lookup\t\t\tHow many memories do I have about Python?
tool\tdaily_plan\t\tAdd the dentist to today's plan.
tool\tweb_search\t\tAdd the vet to today's plan.
direct\t\ttechnical\tForget what I said about the loan.
"""


def test_it_records_a_run_with_confusions_and_intervals(db, tmp_path):
    (tmp_path / "mine.tsv").write_text(REQUESTS)
    (tmp_path / "ordinary.txt").write_text("What's 2+2?\nShow me #4k2\n")
    out = StringIO()
    call_command("evaluate_routes", tmp_path / "ordinary.txt", "--set", tmp_path / "mine.tsv", stdout=out)
    run = Run.objects.get()
    assert (run.metrics["accuracy"], run.metrics["route_accuracy"], run.metrics["tool@1"]) == (0.5, 0.75, 0.5)
    assert run.confusions["route"]["direct"] == {"forget": 1}
    assert run.confusions.keys() >= {"route", "level", "domain"}
    assert run.intervals["accuracy"][0] < 0.5 < run.intervals["accuracy"][1]
    assert "50.0% (2 of 4) by route and first tool; 1 wrongly taken for forget" in out.getvalue()
    assert "ordinary.txt, not routed direct: 50.0% (1 of 2); 1 lookup" in out.getvalue()


@pytest.mark.parametrize("content", ["", "heading\nno tabs", "heading\nelsewhere\t\t\thello"])
def test_a_set_of_another_shape_is_refused(tmp_path, content):
    (tmp_path / "mine.tsv").write_text(content)
    with pytest.raises(CommandError, match="route, tools, domains and message"):
        call_command("evaluate_routes", "--set", tmp_path / "mine.tsv")
