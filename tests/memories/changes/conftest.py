import pytest

from memories.changes import judge


@pytest.fixture
def unsure(monkeypatch):
    """The judge gives every pair a probability of 0.73, so that tests of review do not depend on its training."""
    monkeypatch.setattr(judge, "log_odds", lambda cases: [1.0] * len(cases))
