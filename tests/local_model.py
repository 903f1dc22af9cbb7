"""A real, small language model, fetched and run by Recollect's own code."""

from contextlib import contextmanager

from memproject.launcher import local_model

NAME = "HuggingFaceTB/SmolLM2-360M-Instruct"


@contextmanager
def real_model(name=NAME):
    """Gives (base URL, name) once the model answers. The first use on a machine downloads and converts it."""
    with local_model.running(name) as steps:
        last = next((step for step in steps if step.base_url or step.failed), None)
        assert last and last.base_url, last.detail if last else local_model.log_path().read_text()
        yield last.base_url, name
