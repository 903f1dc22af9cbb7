"""A body that will be refused is refused on its headers, before it is sent."""

import json
import socket
from contextlib import closing
from http.client import HTTPConnection

import httpx2
import pytest

from tests.chat.serving import PASSWORD

MB, GB = 2**20, 2**30


def announce(instance, path, length, headers):
    with closing(HTTPConnection("127.0.0.1", instance.port, timeout=60)) as client:
        client.request("POST", path, headers={"Content-Length": length, **headers})
        response = client.getresponse()
        return response.status, json.load(response)["error"]


@pytest.mark.parametrize(
    ("path", "length", "headers", "status", "cause"),
    [
        ("/v1/imports", GB, {}, 401, "Authorization"),
        ("/v1/imports", GB, {"Expect": "100-continue"}, 401, "Authorization"),
        ("/v1/imports", GB, {"Authorization": "Bearer wrong"}, 401, "unknown"),
        ("/v1/imports", GB, {"Cookie": "recollect_session=made-up-session"}, 401, "log in"),
        ("/login", MB + 1, {}, 401, "log in"),
        ("/v1/imports?workspace=a", 4 * GB + 1, None, 413, "4 GB"),
        *((path, 10 * MB + 1, None, 413, "10 MB") for path in ("/v1/memories", "/mcp", "/static/site.css", "/nowhere")),
    ],
)
def test_the_answer_comes_before_the_body(caller, path, length, headers, status, cause):
    found, error = announce(caller.instance, path, length, caller.headers if headers is None else headers)
    assert found == status and cause in error["message"]


def test_a_strangers_chunked_upload_never_fills_the_disk(caller):
    daphne = caller.instance.child("daphne")
    before = daphne.io_counters().write_chars
    with socket.create_connection(("127.0.0.1", caller.instance.port), 60) as client, client.makefile("rb") as answer:
        client.sendall(b"POST /v1/imports HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n")
        client.sendall(b"%x\r\n%s\r\n" % (MB, bytes(MB)) * 40 + b"0\r\n\r\n")
        assert answer.read().startswith(b"HTTP/1.1 401")
    assert daphne.io_counters().write_chars - before < 2 * MB


def test_a_key_or_a_login_lets_a_large_body_in(caller):
    with httpx2.Client(base_url=caller.instance.url, trust_env=False, timeout=120) as browser:
        browser.post("/api/v1/auth/login", json={"username": "owner", "password": PASSWORD}).raise_for_status()
        browser.headers["X-CSRFToken"] = browser.cookies["csrftoken"]
        for client in (caller.http, browser):
            assert client.post("/v1/imports", files={"file": ("blank.txt", b" " * 11 * MB)}).status_code == 202
            for padding in (MB, 9 * MB):  # the first ends within the block that makes it large
                chunks = iter([b" " * padding, b"{}"])
                counted = client.post(
                    "/v1/memory/protocol/count", content=chunks, headers={"Content-Type": "application/json"}
                )
                assert counted.json()["operation"] == "count"
