import hashlib
import json
import os
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from accounts.access import writable_workspace
from accounts.keys import create_key, digest_of, revoke_keys
from accounts.models import ApiKey, User
from chat.coding import agent_settings
from chat.coding.agent_settings import AGENTS, Agent
from chat.coding.client import Json
from core.cleaning import clean_text


def _connection_path(agent: Agent) -> Path:
    """It holds the key, so it is not among the agent's settings, which people commit with their dotfiles."""
    profile = hashlib.sha256(os.fsencode(agent.hooks_file)).hexdigest()[:8]
    return Path(settings.RECOLLECT_HOME, "agents", f"{agent.name}-{profile}.json")


def _with_workspace(user: User, known: Json, workspace: str | None, project: Path | None) -> Json:
    chosen: Json = {"workspace": known.get("workspace"), "projects": dict(known.get("projects", {}))}
    if workspace is not None:
        with transaction.atomic():
            writable_workspace(user, workspace)  # only to check it
            transaction.set_rollback(True)
    if project is None:
        return chosen | {"workspace": workspace}
    if not workspace or not project.expanduser().is_dir():
        raise CommandError("--project takes an existing folder, and needs --workspace.")
    chosen["projects"][str(project.expanduser().resolve())] = workspace
    return chosen


class Command(BaseCommand):
    help = "Show, and on a yes write, the hooks and MCP settings that give a coding agent a user's memory."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("agent", choices=AGENTS)
        parser.add_argument("name")
        parser.add_argument("--workspace", metavar="W", help="use this one (default: one for each project)")
        parser.add_argument("--project", type=Path, metavar="PATH", help="use W only in this folder")
        parser.add_argument("--remove", action="store_true", help="take the settings out again, and revoke their key")
        parser.add_argument("--yes", action="store_true", help="do not ask")

    def handle(self, *args: Any, **options: Any) -> None:
        user = User.objects.filter(username=clean_text(options["name"]), is_active=True).first()
        if user is None:
            raise CommandError(f"There is no user named {options['name']!r}. Create one with `adduser`.")
        agent = AGENTS[options["agent"]]()
        path = _connection_path(agent)
        known = json.loads(path.read_text()) if path.exists() else {}
        old_key = ApiKey.objects.filter(digest=digest_of(known.get("key", "")))
        if old_key.exclude(user=user).exists():
            self.stdout.write(f"{agent.title} is connected as {old_key.get().user} now. That key will be revoked.")
            known = {}

        if options["remove"]:
            self.stdout.write(f"This takes Recollect out of {agent.hooks_file} and {agent.servers_file}.")
            if self._agrees(options):
                self._write(agent, None)
                revoke_keys(old_key)
                path.unlink(missing_ok=True)
                self.stdout.write(f"{agent.title} is disconnected. What it stored is kept.")
            return

        workspace = options["workspace"] and clean_text(options["workspace"]).strip()
        chosen = _with_workspace(user, known, workspace or None, options["project"])
        self._show(agent, user, path, chosen)
        if not self._agrees(options):
            return
        with transaction.atomic():
            key = known.get("key")
            if not old_key.filter(user=user, revoked_at=None).exists():
                revoke_keys(old_key)
                _, key = create_key(user=user, name=agent.title)
            # Without a public address it follows the port that was last served.
            address = {"url": settings.RECOLLECT_URL, "address_file": str(settings.RECOLLECT_HOME / "address")}
            agent_settings.write(path, json.dumps({"agent": agent.name, "key": key, **address, **chosen}, indent=2))
        self._write(agent, path)
        self.stdout.write(f"{agent.title} is connected. {agent.next_step} It remembers while Recollect is serving.")

    def _show(self, agent: Agent, user: User, path: Path, chosen: Json) -> None:
        for edit in agent_settings.edits_for(agent, path):
            heading = f"To add to {edit.path}:" if edit.text else f"Already in {edit.path}:"
            self.stdout.write(f"{heading}\n\n{edit.entries}\n")
        self.stdout.write(f"A key for {user} is kept in {path}.")
        for folder, name in chosen["projects"].items():
            self.stdout.write(f"Sessions in {folder} use the workspace “{name}”.")
        other = "other " * bool(chosen["projects"])
        place = f"the workspace “{chosen['workspace']}”" if chosen["workspace"] else "a workspace of its own"
        self.stdout.write(f"Every {other}project uses {place}. Prompts and final replies are stored there.")

    def _agrees(self, options: dict[str, Any]) -> bool:
        if options["yes"]:
            return True
        self.stdout.write("Go ahead? [y/N] ", ending="")
        self.stdout.flush()
        if not (agrees := sys.stdin.readline().strip().lower() in ("y", "yes")):
            self.stdout.write("Nothing was written.")
        return agrees

    def _write(self, agent: Agent, connection: Path | None) -> None:
        """Reads the files afresh, since a running agent may have changed them while the user was deciding."""
        for edit in agent_settings.edits_for(agent, connection):
            if edit.text is not None:
                agent_settings.write(edit.path, edit.text)
