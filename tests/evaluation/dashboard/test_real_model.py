"""The dashboard against what a real, small model's server reported, as counted by a proxy in between."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from inference.models import ModelCall
from tests.chat.talking import commits
from tests.evaluation.dashboard.every_call import PURPOSES, make_every_call, tokens_shown
from tests.local_model import real_model

_MAX_TOKENS = 8  # of a reply, so that the test is short


@contextmanager
def counting_proxy(base_url):
    """Gives its address, and the `usage` of each completion that passed through it."""
    reported = []

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"]))) | {"max_tokens": _MAX_TOKENS}
            reply = httpx2.post(base_url + self.path, json=body, timeout=180, trust_env=False)
            lines = (line.removeprefix("data: ") for line in reply.text.splitlines())
            usages = [json.loads(line).get("usage") for line in lines if line.startswith("{")]
            reported.append(next(filter(None, reversed(usages)), {}))
            self.send_response(reply.status_code)
            self.send_header("Content-Type", reply.headers["Content-Type"])
            self.end_headers()
            self.wfile.write(reply.content)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", reported
        finally:
            server.shutdown()


@pytest.mark.slow
@commits
def test_the_dashboards_tokens_equal_what_the_server_reported(operator, settings, tmp_path):
    settings.RECOLLECT_MODEL_TIMEOUT = settings.RECOLLECT_TOOL_TIMEOUT = 180
    with real_model() as (base_url, name), counting_proxy(base_url) as (address, reported):
        settings.OPENAI_BASE_URL, settings.RECOLLECT_MODEL = address, name
        make_every_call(operator, tmp_path, name)
    sums = [sum(usage.get(f"{side}_tokens", 0) for usage in reported) for side in ("prompt", "completion")]
    print(f"The server reported {sums} tokens for {len(reported)} calls.")
    assert tokens_shown(operator) == (len(reported), *sums)
    assert set(ModelCall.objects.values_list("purpose", flat=True)) == PURPOSES
    assert not ModelCall.objects.filter(is_estimate=True).exists()
