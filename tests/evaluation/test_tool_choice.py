import io
import json

import pytest
from django.core.exceptions import ValidationError
from django.core.management import call_command

from accounts.models import User
from benchmarks.tool_choice import parts_of
from benchmarks.tool_sets import read_tool_set
from evaluation.models import Run
from kos.tools.models import Use

PLACES = "Oslo Lima Cairo Perth Quito Hanoi Turin Accra Leeds Kyoto Dakar Porto Minsk Tunis Delhi Bern".split()
# The first one's description says nothing of what it is used for.
TOOLS = {"zork": "Answers quickly.", "weather": "Forecasts rain and sun.", "hotels": "Books hotel rooms."}
ASKED = {"zork": "Book a table for dinner in {}", "weather": "Will it rain in {}?"}


def runs_of(folder):
    out = io.StringIO()
    call_command("evaluate_tools", folder, "--json", stdout=out)
    return {run["strategy"]: run for run in json.loads(out.getvalue())["runs"]}


def write_lines(path, items):
    path.write_text("\n".join(map(json.dumps, items)))


def test_learning_is_scored_on_queries_that_it_never_saw_and_leaves_nothing_behind(db, tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    rows = [f"{text.format(place)},{tool}" for tool, text in ASKED.items() for place in PLACES]
    (tmp_path / "queries.csv").write_text("\n".join(["Query,Tool", *rows, *rows]))
    runs = runs_of(tmp_path)
    assert runs["descriptions"]["metrics"]["tool@1"] < 0.8 and runs["ten uses"]["metrics"]["tool@1"] == 1
    used = {request.text for request in parts_of(read_tool_set(tmp_path).requests)[0]}
    scored = set(Run.objects.get(strategy="ten uses").scored.values_list("text", flat=True))
    assert len(used) == 20 and scored and not used & scored
    assert "domain" in runs["ten uses"]["confusions"]
    assert not Use.objects.exists() and not User.objects.exists()

    (tmp_path / "queries.csv").write_text("Query,Tool\nHello,greeter")
    with pytest.raises(ValidationError, match=r"row 1: tools\.json has no tool named 'greeter'"):
        runs_of(tmp_path)


def test_right_choices_and_refusals_are_reported_on_the_half_that_was_not_fitted_on(db, tmp_path):
    def items(text):
        functions = [{"name": name, "description": description} for name, description in TOOLS.items()]
        question = lambda place: [[{"role": "user", "content": text.format(place)}]]  # noqa: E731
        return [{"id": place, "question": question(place), "function": functions} for place in PLACES]

    write_lines(tmp_path / "multiple.jsonl", items("What is the weather forecast for {}?"))
    write_lines(tmp_path / "irrelevance.jsonl", items("Who founded {}?"))
    with pytest.raises(ValidationError, match=r"multiple-answers\.jsonl: no such file"):
        runs_of(tmp_path)
    write_lines(tmp_path / "multiple-answers.jsonl", [{"id": id, "ground_truth": [{"weather": {}}]} for id in PLACES])
    run = runs_of(tmp_path)["ranking"]
    assert run["metrics"]["right_choices"] == run["metrics"]["right_refusals"] == 1
    assert 0 < run["questions"] == 2 * len(PLACES) - run["policy"]["fitted_on"]
