"""Adds, checks and removes MCP servers, for the admin and the command line."""

import json
import re
import shlex
from collections.abc import Iterable
from datetime import timedelta
from functools import partial

import httpx2
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from core.crypto import encrypt_credential
from kos.mcp import client, discovery
from kos.mcp.config import config_of
from kos.tools.models import McpServer

_VARIABLE = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)\s*=\s*([^\0]*)")
_HEADER = re.compile(r"([A-Za-z0-9_-]+)\s*[:=]\s*([ -~]*)")
_RETRY_EVERY = timedelta(seconds=30)


def validate_target(command: str, url: str) -> None:
    if bool(command.strip()) == bool(url):
        raise ValidationError("Give either a command or an address.")
    try:
        shlex.split(command)
    except ValueError as error:
        raise ValidationError({"command": f"This cannot be split into words: {str(error).lower()}."}) from None
    try:
        address = httpx2.URL(url)
    except (httpx2.InvalidURL, UnicodeError):
        address = httpx2.URL()
    if url and not (address.scheme in ("http", "https") and address.host and (address.port or 0) < 2**16):
        raise ValidationError({"url": "The address must look like https://example.org/mcp."})
    if address.userinfo:
        raise ValidationError({"url": "Give the password as a header, where it is kept secret."})


def read_secrets(lines: Iterable[str], *, for_command: bool) -> dict[str, str]:
    pattern, example = (_VARIABLE, "NAME=value") if for_command else (_HEADER, "Name: value")
    secrets = {}
    for number, line in enumerate(filter(str.strip, lines), 1):
        if not (found := pattern.fullmatch(line.strip())):
            raise ValidationError({"secrets": f"Secret {number} must look like {example}."})
        secrets[found[1]] = found[2]
    return secrets


def save_server(*, server: McpServer, secrets: dict[str, str] | None = None) -> None:
    """`secrets=None` keeps the stored ones. They decrypt only with the command or address that they were saved for."""
    validate_target(server.command, server.url)
    if secrets is not None:
        server.sealed_secrets = encrypt_credential(json.dumps(secrets) if secrets else "", server.command or server.url)
    server.healthy, server.error, server.checked_at = None, "", None
    server.full_clean()
    server.save()
    if server.enabled:
        check_server(server=server)
    else:
        client.close(server.pk)


def check_server(*, server: McpServer) -> None:
    """Stores the server's current tools and health."""
    access = config_of(server)
    tools, error = client.list_tools(access)
    discovery.record(access, tools=tools, error=error)
    for found in McpServer.objects.filter(pk=server.pk):
        server.healthy, server.error, server.checked_at = found.healthy, found.error, found.checked_at


def check_due_servers() -> None:
    now = timezone.now()
    is_due = Q(checked_at__lt=now - client.CHECK_EVERY) | Q(healthy=False, checked_at__lt=now - _RETRY_EVERY)
    for server in McpServer.objects.filter(is_due | Q(checked_at=None), enabled=True):
        check_server(server=server)


def remove_server(*, server: McpServer) -> None:
    closing = partial(client.close, server.pk)
    server.delete()
    transaction.on_commit(closing)
