"""Level 3 against a real, small language model, served by Ollama on loopback."""

import os
import subprocess
import time

import pytest
from huggingface_hub import snapshot_download

from memproject.instance import cache
from memproject.launcher.programs import ensure_programs
from tests.memproject.instances import free_port

MODELFILE = '''FROM {folder}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
'''


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    program = ensure_programs("ollama", "Ollama", ["ollama * cpu*"]) / "ollama"
    scratch = tmp_path_factory.mktemp("ollama")
    address = f"127.0.0.1:{free_port()}"
    environment = os.environ | {
        "HOME": str(scratch),
        "OLLAMA_HOST": address,
        "OLLAMA_MODELS": str(cache() / "test-models"),
        "OLLAMA_NO_CLOUD": "1",
    }

    def succeeds(*arguments):
        return subprocess.run([program, *arguments], env=environment, capture_output=True).returncode == 0

    with subprocess.Popen(
        [program, "serve"], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            while not succeeds("list"):
                assert server.poll() is None, "Ollama did not start"
                time.sleep(0.2)
            if not succeeds("show", "smollm2"):
                files = ["*.json", "*.safetensors"]
                folder = snapshot_download(
                    "HuggingFaceTB/SmolLM2-360M-Instruct",
                    allow_patterns=files,
                    ignore_patterns="*/*",
                    local_dir=scratch / "model",
                )
                (scratch / "Modelfile").write_text(MODELFILE.format(folder=folder))
                assert succeeds("create", "smollm2", "-q", "q8_0", "-f", scratch / "Modelfile")
            yield f"http://{address}/v1"
        finally:
            server.terminate()


def test_a_real_model_answers_from_the_memory_that_it_is_given(ada, settings, ollama):
    settings.OPENAI_BASE_URL, settings.RECOLLECT_MODEL, settings.RECOLLECT_MODEL_TIMEOUT = ollama, "smollm2", 120
    note = ada.save("The spare key is with Nadia, next door.")
    ada.save_all(["The dentist moved my appointment to Thursday.", "Sam has three pets."])

    reply = ada.run("synthesize", query="Who has the spare key?", max_tokens=60)

    assert not reply["degraded"], reply["explanation"]
    assert "Nadia" in reply["text"]
    assert note["id"] in reply["sources"]
    assert reply["tokens_used"] > 100
