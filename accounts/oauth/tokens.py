"""What a token looks like, who issues it, and what it is for."""

import secrets
from typing import Any

from django.conf import settings

PREFIX = "ro_"
READ, WRITE = "read", "write"


def generate(_request: Any = None) -> str:
    return PREFIX + secrets.token_urlsafe(32)


def issuer(host: str) -> str:
    """This server's address. A proxy may rewrite the request's host, and only a proxy serves HTTPS."""
    return settings.RECOLLECT_URL or f"http://{host}"


def resource(host: str) -> str:
    return f"{issuer(host)}/mcp"


def challenge(host: str, *, is_invalid: bool) -> str:
    """The `WWW-Authenticate` of a 401, from which a client finds everything else."""
    error = 'error="invalid_token", ' if is_invalid else ""
    return f'Bearer {error}resource_metadata="{issuer(host)}/.well-known/oauth-protected-resource/mcp"'
