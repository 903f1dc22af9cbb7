"""The ways of fetching that the real model does not take, against a stand-in for Ollama and for the hub's listing."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import RepoFile

from inference.local import download
from inference.local.chat_template import read_template
from inference.local.names import LocalModelError
from inference.local.ollama import Ollama


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.asked.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        self.send_response(200)
        self.end_headers()
        self.wfile.write("\n".join(map(json.dumps, self.server.steps)).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.asked, server.steps = [], []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(server, tmp_path, monkeypatch):
    def fetch(name, *files):
        listing = [RepoFile(path=path, size=1, oid="0") for path in files]
        monkeypatch.setattr(download, "list_repo_tree", lambda *_, **__: listing)
        reports = []
        ollama = Ollama(f"http://127.0.0.1:{server.server_port}")
        download.download_model(ollama, name, tmp_path, lambda *report: reports.append(report))
        return reports

    return fetch


def test_a_pull_from_the_library_reports_its_progress(server, fetch):
    layer = {"digest": "a", "total": 2_000_000_000}
    server.steps = [{"status": "pulling manifest"}, layer, {**layer, "completed": 10**9}, {"status": "success"}]
    assert fetch("tiny:1b") == [("Downloading tiny:1b (2.0 GB)", percent) for percent in (0, 50)]
    assert server.asked == [("/api/pull", {"model": "tiny:1b"})]


def test_a_name_that_the_library_lacks_is_said_plainly(server, fetch):
    server.steps = [{"error": "pull model manifest: file does not exist"}]
    with pytest.raises(LocalModelError, match="no model of that name"):
        fetch("tiny")


def test_gguf_is_pulled_from_the_hub_and_keeps_the_name_that_was_given(server, fetch):
    fetch("some/tiny:Q8_0", "tiny-q8_0.gguf")
    assert server.asked == [
        ("/api/pull", {"model": "hf.co/some/tiny:Q8_0"}),
        ("/api/copy", {"source": "hf.co/some/tiny:Q8_0", "destination": "some/tiny:Q8_0"}),
    ]


def test_a_repository_without_weights_is_refused(fetch):
    with pytest.raises(LocalModelError, match="no GGUF files and no safetensors"):
        fetch("some/tiny", "README.md", "pytorch_model.bin")


def template_of(folder, source, **settings):
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": source, **settings}))
    return read_template(folder)


def test_a_template_without_a_system_role_gets_the_system_message_in_the_first_turn(tmp_path):
    source = (
        "{{ bos_token }}{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('No.') }}{% endif %}"
        "<{{ m.role }}>{{ m.content }}<end>{% endfor %}<assistant>"
    )
    template = template_of(tmp_path, source, bos_token="<s>", add_bos_token=True, eos_token={"content": "</s>"})
    assert template.text.startswith('{{ if .System }}{{ "<user>" }}{{ .System }}{{ "\\n\\n" }}')
    assert template.stops == ("<end>", "</s>")


@pytest.mark.parametrize("source", [None, "{% if", "No messages.", "{{ ''.__class__.__mro__ }}"])
def test_a_missing_or_unusable_template_is_refused(tmp_path, source):
    with pytest.raises(LocalModelError, match="chat template"):
        template_of(tmp_path, source)
