"""Encrypts the keys of model servers, so that a copy of the database does not reveal them."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

_SALT = "inference.sealing"  # changing this salt makes stored keys unreadable


def _cipher(base_url: str) -> Fernet:
    # The address is part of the secret, so a key cannot be decrypted for another address.
    return Fernet(base64.urlsafe_b64encode(salted_hmac(_SALT, base_url, algorithm="sha256").digest()))


def seal(key: str, base_url: str) -> str:
    return _cipher(base_url).encrypt(key.encode()).decode() if key else ""


def unseal(sealed: str, base_url: str) -> str:
    """Empty if it was encrypted for another address, or under another instance's secret."""
    try:
        return _cipher(base_url).decrypt(sealed).decode() if sealed else ""
    except InvalidToken:
        return ""
