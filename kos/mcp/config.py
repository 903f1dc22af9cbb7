"""How to reach a server: its command or address, and its decrypted secrets."""

import json
from dataclasses import dataclass, field

from core.cleaning import clean_text
from core.crypto import decrypt_credential
from kos.tools.models import McpServer

_MIN_SECRET_LENGTH = 6  # redacting a value such as "1" or "true" would garble the error


@dataclass(frozen=True)
class ServerConfig:
    server_id: int
    name: str
    command: str
    url: str
    secrets: dict[str, str] = field(repr=False)  # variables for a command, headers for an address

    def redact(self, text: str) -> str:
        """A server may quote its own key in an error."""
        parts = {part for value in self.secrets.values() for part in (value, *value.split()[-1:])}
        for part in sorted(parts, key=len, reverse=True):
            text = text.replace(part, "[secret]") if len(part) >= _MIN_SECRET_LENGTH else text
        return clean_text(text)


def config_of(server: McpServer) -> ServerConfig:
    secrets = json.loads(decrypt_credential(server.sealed_secrets, server.command or server.url) or "{}")
    return ServerConfig(server.pk, server.name, server.command, server.url, secrets)
