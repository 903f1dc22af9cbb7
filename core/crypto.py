"""Encryption and keyed hashes, all derived from the instance's secret key.

Stored data depends on the salts in this module. They look like module names, but must never change.
"""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

_DATA_SALT = "peers.sealing"
_CREDENTIAL_SALT = "inference.sealing"


def hmac_hex(salt: str, value: str, secret: str | None = None) -> str:
    return salted_hmac(salt, value, secret, algorithm="sha256").hexdigest()


def _cipher(salt: str, purpose: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(bytes.fromhex(hmac_hex(salt, purpose))))


def encrypt(data: bytes, purpose: str, salt: str = _DATA_SALT) -> bytes:
    """Encrypt and sign. Decrypting needs the same secret key and the same `purpose`."""
    return _cipher(salt, purpose).encrypt(data)


def decrypt(token: bytes, purpose: str, salt: str = _DATA_SALT) -> bytes | None:
    """None if the token was altered, or made with another secret key or purpose."""
    try:
        return _cipher(salt, purpose).decrypt(token)
    except InvalidToken:
        return None


def encrypt_credential(credential: str, address: str) -> str:
    """Bound to the server's address, so that editing the address cannot send the credential elsewhere."""
    return encrypt(credential.encode(), address, _CREDENTIAL_SALT).decode() if credential else ""


def decrypt_credential(token: str, address: str) -> str:
    """Empty if it was encrypted for another address, or with another secret key."""
    return (decrypt(token.encode(), address, _CREDENTIAL_SALT) or b"").decode() if token else ""


def keyed_hash(*parts: object) -> str:
    """The secret key is not in the database, so a dump gives no way to test a guess at the parts."""
    return hmac_hex("recollect.marks", repr(parts))


def key_digest(secret_key: str) -> str:
    """Identifies a secret key without revealing it. Needs no settings, so `backup` can call it."""
    return hmac_hex("memproject.key_check", "print", secret_key)


def instance_id() -> str:
    """The same in every process that has this secret key."""
    return hmac_hex("peers.connection", "prefix")[:12]
