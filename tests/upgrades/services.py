"""The language model, image server and MCP server that the fixtures' instance is connected to.

A saved secret opens only for the address that it was saved with, so the port is fixed. The secrets are test values.
"""

import errno
import json
import time
from contextlib import ExitStack, contextmanager

from tests.kos.answering import answering
from tests.kos.images.painting import painted
from tests.kos.mcp import unruly

PORT = 18431
MODEL_URL, MCP_URL = f"http://127.0.0.1:{PORT}/v1", f"http://127.0.0.1:{PORT}/mcp"
MODEL_KEY, MCP_TOKEN = "test-only-model-key", "test-only-mcp-token"
REPLY, SUMMARY = "A reply from the scripted model.", "A summary from the scripted model."
_MCP_TOOLS = {"echo": {"readOnlyHint": True, "openWorldHint": False}}
_USAGE = {"prompt_tokens": 40, "completion_tokens": 2, "total_tokens": 42}


def _completion(request):
    envelope = {"id": "chatcmpl-1", "created": 0, "model": "scripted", "usage": _USAGE}
    choice = {"index": 0, "finish_reason": "stop"}
    if not request.get("stream"):
        return 200, envelope | {"choices": [choice | {"message": {"role": "assistant", "content": SUMMARY}}]}
    chunk = envelope | {"choices": [choice | {"delta": {"role": "assistant", "content": REPLY}}]}
    return 200, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode(), {"Content-Type": "text/event-stream"}


def _answer(asked):
    if asked.headers["Authorization"] != f"Bearer {MCP_TOKEN if asked.path == '/mcp' else MODEL_KEY}":
        return 401, {"error": {"message": "Wrong key."}}
    if asked.method != "POST":
        return 405, b""
    if asked.path == "/mcp":
        reply = unruly.answer(asked.json, _MCP_TOOLS)
        return (200, reply, {"Mcp-Session-Id": "one"}) if reply else (202, b"")
    return painted() if "/images/" in asked.path else _completion(asked.json)


@contextmanager
def running_services():
    """Waits if another test process has the port."""
    deadline = time.monotonic() + 300
    with ExitStack() as stack:
        while True:
            try:
                server = stack.enter_context(answering(_answer, PORT))
                break
            except OSError as error:
                if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                    raise
                time.sleep(1)
        yield server
