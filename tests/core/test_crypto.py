"""The tokens and digests here were made by an earlier release. If one stops matching, stored data is unreadable."""

import pytest

from core import crypto
from core.redis import connection

SECRET = "k" * 50
DATA = b"gAAAAABrNhTDNx4xR5OHuDw-WVj7ewV-mvnJzzJEYUx12JPX8QiqQzv4y0-FIgwHRPaRvTUFyjE_TrghVleztjuKoW3aXfLS5w=="
CREDENTIAL = "gAAAAABrNhTDS9UFgSus2ZuETkD2uvmnYZXkc2InaL9ahVg1fv4I2A2lkEyjSVLAVEHjWOO16ttiIEjD1umEgH_V9SClyNJWeA=="
ADDRESS = "http://localhost/v1"


@pytest.fixture(autouse=True)
def known_secret(settings):
    settings.SECRET_KEY = SECRET


def test_stored_tokens_still_decrypt():
    assert crypto.decrypt(DATA, "purpose") == b"hello"
    assert crypto.decrypt_credential(CREDENTIAL, ADDRESS) == "sk-test"


def test_stored_digests_still_match():
    assert crypto.keyed_hash("hello", 1) == "1e8f8a92fe6bc4f88693e312bac691afaadd24d11a17f5dbefadbe5f451aa0af"
    assert crypto.key_digest(SECRET) == "85fea27a6d54ee8c0e81df5d0d86df838b7dbd896eb72537e680b46ecfe1978e"
    assert connection.prefix() == "recollect:af9b80619090"


def test_a_token_needs_its_purpose_and_its_secret_key(settings):
    assert crypto.decrypt(DATA, "another purpose") is None
    assert crypto.decrypt_credential(CREDENTIAL, "http://localhost/v2") == ""
    settings.SECRET_KEY = "x" * 50
    assert crypto.decrypt(DATA, "purpose") is None
    assert crypto.decrypt_credential(CREDENTIAL, ADDRESS) == ""


@pytest.mark.parametrize("credential", ["", "sk-ü"])
def test_a_credential_survives_a_round_trip(credential):
    token = crypto.encrypt_credential(credential, ADDRESS)
    assert bool(token) == bool(credential) and crypto.decrypt_credential(token, ADDRESS) == credential
