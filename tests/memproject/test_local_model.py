"""`serve --local-model`, with real processes and a real model."""

import signal
import subprocess
import sys

import pytest

from tests.local_model import NAME
from tests.memproject.instances import ROOT, Instance, is_alive, wait_for
from tests.scripted_model import running_model


def start_with(instance, *arguments):
    command = [sys.executable, "-m", "memproject", "serve", "--port", str(instance.port), *arguments]
    with instance.log.open("w") as log:
        instance.launcher = subprocess.Popen(
            command, cwd=ROOT, env=instance.environment, stdout=log, stderr=log, start_new_session=True
        )
    wait_for(lambda: "is ready" in instance.output or instance.launcher.poll() is not None, 900)


def ollamas(instance):
    return [process for process in instance.children() if is_alive(process) and process.name() == "ollama"]


@pytest.mark.slow
def test_it_answers_once_ready_stops_with_a_killed_launcher_and_comes_back_by_itself(tmp_path):
    with Instance(tmp_path, RECOLLECT_MODEL_TIMEOUT="120") as instance:
        start_with(instance, "--local-model", NAME)
        assert f"{NAME} is running" in instance.output
        key = instance.run("adduser", "ada").stdout.split()[-1]
        instance.call("/v1/memories", {"content": "The spare key is with Nadia, next door."}, key)

        def is_answering():
            question = {"query": "Who has the spare key?", "max_tokens": 5}
            return not instance.call("/v1/memory/protocol/synthesize", question, key)["degraded"]

        assert is_answering()
        started = ollamas(instance)
        assert started
        instance.stop(signal.SIGKILL)
        wait_for(lambda: not any(map(is_alive, started)))

        start_with(instance)
        assert is_answering()
        started = ollamas(instance)
        started[0].kill()
        wait_for(lambda: not any(map(is_alive, started)))
        wait_for(is_answering, 120)

        started = ollamas(instance)
        instance.stop()
        wait_for(lambda: not any(map(is_alive, started)))


@pytest.mark.slow
def test_a_model_that_cannot_be_fetched_ends_the_start_with_one_line(tmp_path):
    with running_model() as hub, Instance(tmp_path) as instance:  # it answers 404 to all that the hub is asked
        result = instance.run("serve", "--port", str(instance.port), "--local-model", "some/tiny", HF_ENDPOINT=hub.url)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("Could not run some/tiny: Hugging Face has no such model")
    assert "Traceback" not in result.stderr
    assert "is ready" not in result.stdout


def test_a_bad_name_is_refused_before_anything_starts(tmp_path):
    result = Instance(tmp_path).run("--local-model", "two words")
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "'two words' is not a model's name" in result.stderr
