import shlex
from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError

from kos.mcp import services
from kos.tools.models import McpServer
from memproject.upgrade import migrate_if_needed


class Command(BaseCommand):
    help = "Add, list or remove the MCP servers whose tools Recollect may use."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="add a server, and list its tools")
        add.add_argument("name", help="put before the names of its tools")
        add.add_argument("target", nargs="+", help="an address, or -- and then a command with its arguments")
        add.add_argument(
            "--secret",
            action="append",
            default=[],
            help="NAME=value, a variable for a command; or 'Name: value', a header for an address",
        )
        add.add_argument("--everyone", action="store_true", help="let all users use it, and not only staff")
        actions.add_parser("list", help="show each server's health as it was last checked")
        actions.add_parser("remove", help="remove a server and its tools").add_argument("name")

    def handle(self, *args: Any, **options: Any) -> None:
        migrate_if_needed()
        if options["action"] == "add":
            try:
                self._add(options["name"], options["target"], options["secret"], options["everyone"])
            except ValidationError as error:
                raise CommandError(" ".join(error.messages)) from None
        elif options["action"] == "list":
            self.stdout.write("\n".join(map(_line, McpServer.objects.order_by("name"))) or "There are no MCP servers.")
        elif server := McpServer.objects.filter(name=options["name"]).first():
            services.remove_server(server=server)
            self.stdout.write(f"Removed {server.name}.")
        else:
            raise CommandError(f"There is no MCP server named {options['name']!r}.")

    def _add(self, name: str, target: list[str], secrets: list[str], for_everyone: bool) -> None:
        whole = target[0] if len(target) == 1 else shlex.join(target)
        kind = "url" if "://" in whole.partition(" ")[0] else "command"
        server = McpServer(name=name, for_everyone=for_everyone, **{kind: whole})
        services.save_server(server=server, secrets=services.read_secrets(secrets, for_command=kind == "command"))
        if not server.healthy:
            services.remove_server(server=server)  # so that the corrected command can simply be run again
            raise CommandError(f"{name} was not added. {' '.join(server.error.split())}")
        self.stdout.write("\n  ".join([_line(server), *server.tools.order_by("name").values_list("name", flat=True)]))


def _line(server: McpServer) -> str:
    health = {True: "healthy", False: "down", None: "not checked"}[server.healthy] if server.enabled else "switched off"
    error = " ".join(server.error.split())
    return f"{server.name}: {health}, {server.tools.count()} tools, {server.command or server.url} {error}".rstrip()
