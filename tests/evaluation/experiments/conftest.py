import pytest

from evaluation.experiments import assigning


@pytest.fixture(autouse=True)
def no_experiment_lingers():
    yield
    assigning.refresh()
