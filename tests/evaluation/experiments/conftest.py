import pytest

from evaluation.experiments import assignment
from memories.retrieval import ranker
from tests.chat.talking import model  # noqa: F401


@pytest.fixture(autouse=True)
def nothing_lingers():
    yield
    assignment.refresh()
    ranker.refresh()
