"""Adds Recollect's hooks and MCP server to a coding agent's settings, or takes them out. The rest stays as it is."""

import json
import os
import shlex
import stat
import sys
import tempfile
import tomllib
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from django.core.exceptions import ValidationError

from chat.coding import client

Document = MutableMapping[str, Any]

_EVENTS = ("UserPromptSubmit", "Stop")
_HOOK_SECONDS = 5  # the agent's own limit; the hook ends long before
_SCRIPT = "chat/coding/client.py"  # marks our entries, also those of an installation that has moved
_SERVER_NAMES = ("recollect", "recollect-project")  # the second, if the user has set up the first themself


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    hooks_file: Path
    servers_file: Path
    servers_key: str
    next_step: str


def _claude_code() -> Agent:
    chosen = os.environ.get("CLAUDE_CONFIG_DIR")
    folder = Path(chosen or "~/.claude").expanduser().absolute()
    servers = (folder if chosen else Path.home()) / ".claude.json"
    return Agent("claude-code", "Claude Code", folder / "settings.json", servers, "mcpServers", "Restart Claude Code.")


def _codex() -> Agent:
    folder = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser().absolute()
    next_step = "Restart Codex, type /hooks, and trust the two new hooks."
    return Agent("codex", "Codex", folder / "hooks.json", folder / "config.toml", "mcp_servers", next_step)


AGENTS: dict[str, Callable[[], Agent]] = {"claude-code": _claude_code, "codex": _codex}


@dataclass(frozen=True)
class Edit:
    path: Path
    text: str | None  # None if the file is right as it is
    entries: str  # only ours, since the user's own may hold secrets


def edits_for(agent: Agent, connection: Path | None) -> list[Edit]:
    """Without a connection, they take Recollect out."""
    hook = server = None
    if connection:
        program = [sys.executable, "-I", "-S", client.__file__]
        # Python exits with status 2 if the script is gone, and that status would block every prompt.
        command = f"{shlex.join([*program, 'hook', str(connection)])} || true"
        hook = {"type": "command", "command": command, "timeout": _HOOK_SECONDS}
        server = {"command": program[0], "args": [*program[1:], "mcp", str(connection)]}
    return [
        _edit(agent.hooks_file, lambda document: _set_hooks(document, hook)),
        _edit(agent.servers_file, lambda document: _set_server(document, agent.servers_key, server)),
    ]


def _is_ours(entry: Document) -> bool:
    return _SCRIPT in str([entry.get("command"), entry.get("args")])


def _set_hooks(document: Document, hook: Document | None) -> Document:
    hooks = document.setdefault("hooks", {}) if hook else document.get("hooks", {})
    for event in _EVENTS:
        groups = hooks.get(event, [])
        ours = [(group, each) for group in groups for each in group.get("hooks", []) if _is_ours(each)]
        if hook and ours:  # in place, since Codex remembers by position which hooks are trusted
            ours.pop(0)[1].update(hook)
        elif hook:
            hooks.setdefault(event, []).append({"hooks": [hook]})
        for group, each in ours:
            group["hooks"].remove(each)
            if not group["hooks"]:
                groups.remove(group)
        if ours and not groups:
            del hooks[event]
    return {"hooks": {event: [{"hooks": [hook]}] for event in _EVENTS}} if hook else {}


def _set_server(document: Document, key: str, server: Document | None) -> Document:
    servers = document.get(key, {})
    ours = [name for name, entry in servers.items() if _is_ours(entry)]
    if server is None:
        for name in ours:
            del servers[name]
        return {}
    name = next(iter([*ours, *(each for each in _SERVER_NAMES if each not in servers)]), None)
    if name is None:
        raise ValueError(f"it has other MCP servers named {' and '.join(_SERVER_NAMES)}")
    if ours:
        servers[name].update({field: value for field, value in server.items() if servers[name].get(field) != value})
    elif key in document:
        servers[name] = server
    else:
        document[key] = {name: server}
    return {key: {name: server}}


def _as_json(document: Document) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ValidationError(f"Cannot read {path} ({error.strerror}). Nothing was written.") from None
    except (ValueError, AttributeError, TypeError) as error:
        problem = error if isinstance(error, ValueError) else "a setting has an unexpected type"
        raise ValidationError(f"Cannot add to {path}: {problem}. Nothing was written.") from None


def _without_empty(document: Document) -> Document:
    return {name: value for name, value in document.items() if value != {}}


def _edit(path: Path, change: Callable[[Document], Document]) -> Edit:
    load, dump = (tomlkit.parse, tomlkit.dumps) if path.suffix == ".toml" else (json.loads, _as_json)
    with _refusing_damage(path):
        text = path.read_text("utf-8-sig") if path.exists() else ""
        document = load(text) if text.strip() else {}
        before = dump(document)
        entries = change(document)
        after = dump(document)
        if load is tomlkit.parse:  # with dotted keys, it can move the user's settings into the new table
            change(meant := tomllib.loads(text))
            if _without_empty(tomllib.loads(after)) != _without_empty(meant):
                raise ValueError("its MCP servers must be written as tables, such as [mcp_servers.NAME]")
    return Edit(path, None if after == before else after, dump(entries) if entries else "")


def write(path: Path, text: str) -> None:
    """Whole or not at all. A link and the permissions stay, and a new file is private."""
    path = path.resolve()
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_text(text, "utf-8", "backslashreplace")  # JSON may hold half an emoji
        draft.chmod(stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o600)
        draft.replace(path)
