"""Redis sees no text, and cannot make any up: all that goes through it is encrypted and signed."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

_SALT = "peers.sealing"  # fixed: another salt would make what is stored unreadable


def _cipher(purpose: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac(_SALT, purpose, algorithm="sha256").digest()))


def seal(data: bytes, purpose: str) -> bytes:
    """It opens only with the instance's secret and the same `purpose`."""
    return _cipher(purpose).encrypt(data)


def unseal(sealed: bytes, purpose: str) -> bytes | None:
    try:
        return _cipher(purpose).decrypt(sealed)
    except InvalidToken:
        return None
