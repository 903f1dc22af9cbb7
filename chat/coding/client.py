"""What a coding agent runs: `client.py hook CONNECTION` for each hook, and `client.py mcp CONNECTION` as MCP server.

It starts with every prompt, so it uses only the standard library. Users' settings name this file: do not move it.
"""

import hashlib
import json
import os
import select
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

Json = dict[str, Any]

_WAIT, _BRIEF_WAIT = 1.0, 0.2  # seconds that the agent is kept waiting
_REQUEST_SECONDS, _HANDSHAKE_SECONDS = 60, 5
_REPOSITORIES = (".git", ".hg", ".jj", ".svn")
_MANIFESTS = ("pyproject.toml", "package.json", "Cargo.toml", "go.mod", "pom.xml", "Gemfile", "composer.json")
_NEEDS_THE_USER = (400, 401, 403, 404, 413)  # statuses; any other failure passes by itself
_MCP_VERSION = "io.modelcontextprotocol/protocolVersion"


def project_of(folder: Path) -> Path:
    """The repository that the folder is in, or else the nearest package, or else the folder itself."""
    folder, home = folder.resolve(), Path.home().resolve()
    # Many people keep their whole home in a repository, which does not make it one project.
    above = [each for each in (folder, *folder.parents) if not home.is_relative_to(each)]
    found = (each for names in (_REPOSITORIES, _MANIFESTS) for each in above if _holds_any(each, names))
    return _main_checkout(next(found, folder))


def _holds_any(folder: Path, names: tuple[str, ...]) -> bool:
    return any((folder / name).exists() for name in names)


def _main_checkout(root: Path) -> Path:
    """All worktrees of a git repository are one project."""
    try:
        own = root / (root / ".git").read_text().removeprefix("gitdir:").strip()
        common = (own / (own / "commondir").read_text().strip()).resolve()
    except OSError:  # it is no worktree
        return root
    return common.parent if common.name == ".git" else common


def workspace_for(project: str) -> str:
    """The folder's name, and a hash of its path that tells namesakes apart."""
    name = project.replace("\\", "/").rstrip("/").rpartition("/")[2].encode(errors="replace").decode()
    return f"{name[:60].strip() or 'project'}-{hashlib.sha256(ascii(project).encode()).hexdigest()[:8]}"


class Connection:
    """The file that `connect` wrote in Recollect's home."""

    def __init__(self, path: Path) -> None:
        self.path, self.values = path, json.loads(path.read_text())

    def workspace(self, folder: str) -> str:
        # Claude Code's working folder follows the agent's `cd`, even into another repository.
        started_in = os.environ.get("CLAUDE_PROJECT_DIR") if self.values["agent"] == "claude-code" else None
        start = Path(started_in or folder).resolve()
        project, chosen = project_of(start), self.values["projects"]
        places = (str(each) for place in (start, project) for each in (place, *place.parents))
        named = next((chosen[each] for each in places if each in chosen), self.values["workspace"])
        return named or workspace_for(str(project))

    def post(self, route: str, folder: str, body: bytes, headers: Json, seconds: float) -> tuple[int, bytes]:
        from http.client import HTTPConnection, HTTPSConnection  # which use no proxy, and follow no redirect

        url = urlsplit(self.values["url"] or Path(self.values["address_file"]).read_text())
        server = (HTTPSConnection if url.scheme == "https" else HTTPConnection)(url.netloc, timeout=seconds)
        headers = {"Authorization": f"Bearer {self.values['key']}", "Content-Type": "application/json", **headers}
        try:
            server.request(
                "POST", f"{url.path}{route}?{urlencode({'workspace': self.workspace(folder)})}", body, headers
            )
            response = server.getresponse()
            return response.status, response.read()
        finally:
            server.close()


def _in_background(work: Callable[[], bytes], seconds: float) -> bytes | None:
    """Its result, or None if that takes longer. It then goes on alone, so that a slow server still gets the turn."""
    reading, writing = os.pipe()
    if os.fork():
        os.close(writing)
        with os.fdopen(reading, "rb") as pipe:
            return pipe.read() if select.select([pipe], [], [], seconds)[0] else None
    try:
        os.setsid()
        os.close(reading)
        for stream in range(3):  # the agent waits until they are closed
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(work())
    finally:
        os._exit(0)


def hook(connection: Connection) -> None:
    body = sys.stdin.buffer.read()
    event = json.loads(body)
    is_prompt = event["hook_event_name"] == "UserPromptSubmit"
    was_late = connection.path.with_suffix(".late")  # while it exists, prompts hardly wait

    def ask() -> bytes:
        status, text = connection.post("/v1/hooks/agent", event["cwd"], body, {}, _REQUEST_SECONDS)
        was_late.unlink(missing_ok=True)
        answer = json.loads(text)
        if status in _NEEDS_THE_USER:
            return json.dumps({"systemMessage": f"Recollect: {answer['error']['message']}"}).encode()
        # Only this part is passed on, since others could block the prompt.
        return json.dumps({"hookSpecificOutput": answer["hookSpecificOutput"]}).encode()

    answer = _in_background(ask, _WAIT if is_prompt and not was_late.exists() else _BRIEF_WAIT)
    if is_prompt and answer is None:
        was_late.touch()
    sys.stdout.buffer.write((is_prompt and answer) or b"{}")


def _relayed(connection: Connection, message: Json, version: str) -> Json:
    if (folder := Path.cwd()) == folder.parent:  # as some desktop apps start it; all projects would share a workspace
        return _failure("Recollect cannot tell the project: the agent did not start it in the project's folder.")
    params, method = message.get("params") or {}, message["method"]
    version = (params.get("_meta") or {}).get(_MCP_VERSION, version)
    headers = {"MCP-Protocol-Version": version, "Mcp-Method": method, "Mcp-Name": params.get("name")}
    headers = {name: value for name, value in headers.items() if value}
    headers["Accept"] = "application/json, text/event-stream"
    seconds = _REQUEST_SECONDS if method == "tools/call" else _HANDSHAKE_SECONDS
    _, text = connection.post("/mcp", str(folder), json.dumps(message).encode(), headers, seconds)
    answer = json.loads(text)
    return answer if "jsonrpc" in answer else _failure(answer["error"]["message"])


def _failure(reason: str) -> Json:
    return {"jsonrpc": "2.0", "error": {"code": -32000, "message": reason}}


def mcp(connection: Connection) -> None:
    """Relays to `/mcp`. Unlike an address in the agent's settings, it knows the project, and keeps the key."""
    version = ""
    for line in sys.stdin.buffer:
        message = json.loads(line) if line.strip() else {}
        if not {"id", "method"} <= message.keys():  # a stateless server has no use for notifications
            continue
        try:
            answer = _relayed(connection, message, version)
        except Exception as error:
            answer = _failure(f"Recollect did not answer ({error}). Is it running?")
        if message["method"] == "initialize":
            version = answer.get("result", {}).get("protocolVersion", "")
        print(json.dumps(answer | {"id": message["id"]}), flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "mcp":
        mcp(Connection(Path(sys.argv[2])))
    else:
        with suppress(Exception):  # the agent goes on without memory
            hook(Connection(Path(sys.argv[2])))
