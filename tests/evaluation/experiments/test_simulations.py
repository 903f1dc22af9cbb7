import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from benchmarks.experiment_simulation import SCENARIOS, simulate
from evaluation.experiments import sequential


def test_daily_looks_keep_the_error_rate_and_the_power_and_nothing_is_stored():
    """Without the `db` fixture, any query would fail it."""
    printed = StringIO()
    call_command("simulate_experiments", "--experiments=100", "--json", stdout=printed)
    output = json.loads(printed.getvalue())
    assert output["simulated"]
    alike = [each for each in output["scenarios"] if not each["scenario"]["effect"]]
    assert max(each["declared"] for each in alike) <= 0.05
    assert min(each["naive"] for each in alike if each["scenario"]["each"] > 1) > 0.4
    assert all(each["holds"] for each in output["scenarios"])


def test_the_simulation_repeats_itself_and_catches_a_test_that_ignores_the_looks(monkeypatch):
    monkeypatch.setattr(sequential, "boundary", lambda *_: 1.96)
    first, again = (simulate(SCENARIOS[0], experiments=100, seed=1) for _ in range(2))
    assert first == again
    assert first.declared > 0.15 and not first.holds


def test_a_size_that_shows_nothing_is_refused():
    with pytest.raises(CommandError, match="from 100 to"):
        call_command("simulate_experiments", "--experiments=0")
