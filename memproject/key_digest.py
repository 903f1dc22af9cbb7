"""What the database keeps of the secret key that first served it. It needs no settings, so `backup` can use it."""

from django.utils.crypto import salted_hmac


def key_digest(secret_key: str) -> str:
    return salted_hmac("memproject.key_check", "print", secret_key, algorithm="sha256").hexdigest()
