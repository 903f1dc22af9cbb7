"""Schemathesis makes requests from the served schema, and sends them to an instance of the tests' own."""

import subprocess

import pytest
from uv import find_uv_bin

# In an environment of its own, so that it adds nothing to what a plain `./run test` installs.
_SCHEMATHESIS = [find_uv_bin(), "tool", "run", "--quiet", "schemathesis>=4.32,<5", "run"]
_OPTIONS = "--checks=not_a_server_error --max-examples=10 --seed=1 --max-redirects=0 --request-timeout=120 --no-color"


@pytest.mark.slow
def test_no_request_that_the_schema_suggests_gets_a_500(caller, tmp_path):
    """The key is a gateway's, so revoking keys or closing the account does not end the run."""
    caller.http.post("/v1/memories", json={"content": "The spare key is with Nadia."}).raise_for_status()
    headers = [f"--header={name}: {value}" for name, value in caller.headers.items()]
    command = [*_SCHEMATHESIS, f"{caller.instance.url}/api/schema", *headers, *_OPTIONS.split()]
    assert subprocess.run([*command, "--suppress-health-check=all", "--no-shrink"], cwd=tmp_path).returncode == 0
