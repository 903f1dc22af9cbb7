"""`connect`, and the commands that it writes, run as an agent runs them. Every home here is a scratch folder."""

import asyncio
import io
import json
import os
import socket
import subprocess
import tomllib
from pathlib import Path

import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command
from mcp import Client, StdioServerParameters

from accounts.keys import active_keys, digest_of, user_for_digest
from chat.coding.client import project_of
from memproject.instance import cache
from tests.memproject.instances import wait_for

CACHE = cache()  # before HOME is changed
DECISION = "We decided to store all prices as integer cents, never as floats."
TASK = "Add a discount field to the price model."
THEIR_HOOK = {"hooks": [{"type": "command", "command": "notify-send done"}]}
THEIR_TOML = '# Mine\nmodel = "gpt"  # for now\n\n[mcp_servers.docs]\ncommand = "docs"\n\n[tui]\ntheme = "dark"\n'


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "ada's home"
    folder.mkdir()
    for name, path in (("HOME", ""), ("CLAUDE_CONFIG_DIR", "claude"), ("CODEX_HOME", "codex")):
        (folder / path).mkdir(exist_ok=True)
        monkeypatch.setenv(name, str(folder / path))
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    return folder


@pytest.fixture
def connect(ada, settings, tmp_path, monkeypatch):
    settings.RECOLLECT_HOME = tmp_path / "recollect"

    def run(*arguments, answer="y\n"):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        call_command("connect", *arguments, stdout=(output := io.StringIO()))
        return output.getvalue()

    return run


def files(folder):
    return {path: path.read_text() for path in folder.rglob("*") if path.is_file()}


def connection(folder):
    [path] = (folder / "recollect" / "agents").glob("*.json")
    return path


def repository(folder):
    (folder / ".git").mkdir(parents=True)
    (folder / "src").mkdir()
    return folder


def run_hook(settings_file, name, cwd, session="one", **fields):
    command = json.loads(settings_file.read_text())["hooks"][name][-1]["hooks"][0]["command"]
    event = json.dumps({"hook_event_name": name, "session_id": session, "cwd": str(cwd), **fields})
    ran = subprocess.run(command, shell=True, input=event, capture_output=True, text=True, cwd=cwd, timeout=30)
    assert ran.returncode == 0
    return json.loads(ran.stdout or "{}")


@pytest.mark.parametrize("answer", ["n\n", "\n", ""])
def test_without_a_yes_it_only_shows(connect, ada, tmp_path, answer):
    shown = connect("claude-code", "ada", answer=answer)
    assert "UserPromptSubmit" in shown and "mcpServers" in shown and "Nothing was written" in shown
    assert (files(tmp_path), active_keys(ada.user).count()) == ({}, 1)


def test_claude_codes_settings_are_kept_through_connecting_twice_and_removing(connect, ada, home, tmp_path):
    hooks, servers = home / "claude" / "settings.json", home / "claude" / ".claude.json"
    theirs = {"env": {"TOKEN": "theirs"}, "hooks": {"Stop": [THEIR_HOOK], "PreToolUse": [THEIR_HOOK]}}
    their_servers = {"name": "Zoë \ud83d", "mcpServers": {"recollect": {"type": "http", "url": "http://localhost/mcp"}}}
    (home / "dotfile").write_text(json.dumps(theirs))
    (home / "dotfile").chmod(0o644)
    hooks.symlink_to(home / "dotfile")
    servers.write_text(json.dumps(their_servers))

    shown, first = connect("claude-code", "ada"), files(tmp_path)
    assert "Already in" in connect("claude-code", "ada") and files(tmp_path) == first
    assert json.loads(hooks.read_text())["hooks"]["Stop"][:-1] == [THEIR_HOOK]
    assert list(json.loads(servers.read_text())["mcpServers"]) == ["recollect", "recollect-project"]
    assert hooks.is_symlink() and hooks.stat().st_mode & 0o777 == 0o644
    key = json.loads(connection(tmp_path).read_text())["key"]
    assert user_for_digest(digest_of(key)) == ada.user and connection(tmp_path).stat().st_mode & 0o777 == 0o600
    assert key not in shown + str(files(home)) and "theirs" not in shown

    connect("claude-code", "ada", "--remove")
    assert [json.loads(each.read_text()) for each in (hooks, servers)] == [theirs, their_servers]
    assert user_for_digest(digest_of(key)) is None


@pytest.mark.parametrize(
    "theirs",
    [
        THEIR_TOML,
        "",
        'mcp_servers = { docs = { command = "docs" } }\n',
        THEIR_TOML + '[mcp_servers.more]\nurl = "http://localhost"\n',
    ],
)
def test_codexs_configuration_keeps_its_settings_and_comments(connect, home, theirs):
    config = home / "codex" / "config.toml"
    config.write_text(theirs)
    connect("codex", "ada")
    first = config.read_text()
    connect("codex", "ada", "--yes", answer="")
    found = tomllib.loads(first)
    assert config.read_text() == first and "mcp" in found["mcp_servers"].pop("recollect")["args"]
    assert found == {"mcp_servers": {}} | tomllib.loads(theirs) and first.count("#") == theirs.count("#")
    assert list(json.loads((home / "codex" / "hooks.json").read_text())["hooks"]) == ["UserPromptSubmit", "Stop"]
    connect("codex", "ada", "--remove")
    assert {"mcp_servers": {}} | tomllib.loads(config.read_text()) == found


def test_connecting_as_someone_else_revokes_the_first_key(connect, ada, bob):
    connect("codex", "ada")
    assert "connected as ada" in connect("codex", "bob")
    assert [active_keys(each.user).count() for each in (ada, bob)] == [1, 2]


@pytest.mark.parametrize("damaged", ['{"hooks": ', "[]", '{"mcpServers": 3}'])
def test_a_damaged_file_is_named_and_nothing_is_written(connect, home, tmp_path, damaged):
    (home / "claude" / ".claude.json").write_text(damaged)
    with pytest.raises(ValidationError, match=r"\.claude\.json"):
        connect("claude-code", "ada")
    assert list(files(tmp_path).values()) == [damaged]


def test_a_layout_that_cannot_be_added_to_safely_is_left_alone(connect, home, tmp_path):
    (home / "codex" / "config.toml").write_text(theirs := 'mcp_servers.docs.command = "docs"\nmodel = "gpt"\n')
    with pytest.raises(ValidationError, match="written as tables"):
        connect("codex", "ada")
    assert list(files(tmp_path).values()) == [theirs]


def test_bad_arguments_name_their_fault(connect):
    with pytest.raises(CommandError, match="no user named"):
        connect("codex", "nobody")
    with pytest.raises(CommandError, match="needs --workspace"):
        connect("codex", "ada", "--project", ".")
    with pytest.raises(ValidationError, match="100 characters"):
        connect("codex", "ada", "--workspace", "x" * 101)


def test_what_counts_as_one_project(home):
    (home / ".git").mkdir()  # dotfiles
    shop, worktree, package, notes = repository(home / "shop"), home / "fix", home / "tool", home / "notes"
    for folder in (shop / ".git" / "worktrees" / "fix", worktree / "src", package / "src", notes):
        folder.mkdir(parents=True)
    (shop / ".git" / "worktrees" / "fix" / "commondir").write_text("../..\n")
    (worktree / ".git").write_text(f"gitdir: {shop}/.git/worktrees/fix\n")
    for folder in (shop / "src", package):
        (folder / "package.json").touch()
    (home / "link").symlink_to(shop)
    folders = (shop / "src", worktree / "src", home / "link", package / "src", notes)
    assert [*map(project_of, folders)] == [shop, shop, shop, package, notes]


def test_a_hook_lets_the_agent_go_on_whatever_is_wrong(connect, settings, home, tmp_path):
    hooks = home / "codex" / "hooks.json"

    def both():
        return [run_hook(hooks, name, home, prompt=TASK) for name in ("UserPromptSubmit", "Stop")]

    connect("codex", "ada")
    assert both() == [{}, {}]  # it has never served
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        (settings.RECOLLECT_HOME / "address").write_text(f"http://127.0.0.1:{server.getsockname()[1]}")
        assert both() == [{}, {}]  # it is down
        server.listen()
        assert both() == [{}, {}]  # it hangs
        with server.accept()[0] as waiting:  # and the request is still there for it to take
            assert waiting.recv(100).startswith(b"POST /v1/hooks/agent?workspace=")
    connection(tmp_path).unlink()
    assert both() == [{}, {}]
    hooks.write_text(hooks.read_text().replace("client.py", "uninstalled.py"))
    assert both() == [{}, {}]


def test_from_connecting_to_the_next_session(caller, home):
    instance, hooks = caller.instance, home / "claude" / "settings.json"
    shop, namesake, named = (repository(home / each) for each in ("work/shop", "play/shop", "blog"))
    variables = {name: os.environ[name] for name in ("HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME")}
    variables["RECOLLECT_CACHE"] = str(CACHE)
    options = ("--workspace", "writing", "--project", str(named), "--yes")
    connected = instance.run("connect", "claude-code", "owner", *options, **variables)
    assert connected.returncode == 0, connected.stderr
    server = json.loads((home / "claude" / ".claude.json").read_text())["mcpServers"]["recollect"]
    kept = Path(server["args"][-1])
    key = json.loads(kept.read_text())["key"]

    def told(folder):
        return str(run_hook(hooks, "UserPromptSubmit", folder, "next", prompt=TASK, prompt_id="1"))

    def workspaces():
        return [each["workspace"] for each in instance.call("/v1/memories?q=prices", key=key)["results"]]

    for folder, prompt in ((shop, DECISION), (named / "src", "Posts never mention prices.")):
        before = instance.call("/v1/conversations", key=key)["count"]
        run_hook(hooks, "UserPromptSubmit", folder, prompt=prompt)
        wait_for(lambda: instance.call("/v1/conversations", key=key)["count"] > before)  # noqa: B023
        run_hook(hooks, "Stop", folder, last_assistant_message="Understood.")
    wait_for(lambda: len(workspaces()) == 2)
    assert [name.partition("-")[0] for name in workspaces()] == ["writing", "shop"]
    wait_for(lambda: DECISION in told(shop / "src"))  # on a busy machine, a hook may not wait for its answer
    assert told(namesake) == "{}"

    async def search(folder, mode):
        async with Client(StdioServerParameters(**server, cwd=folder, env=variables), mode=mode) as client:
            return (await client.call_tool("memory_search", {"query": "prices"})).content[0].text

    assert DECISION in asyncio.run(search(shop / "src", "legacy")) and DECISION in asyncio.run(search(shop, "auto"))
    assert DECISION not in asyncio.run(search(namesake, "auto"))

    kept.write_text(kept.read_text().replace(key, "rk_revoked"))
    wait_for(lambda: "unknown or was revoked" in told(shop))
