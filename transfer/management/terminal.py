"""What the two commands share."""

from django.core.management.base import CommandError

from accounts.models import User
from core.cleaning import clean_text


def user_named(name: str) -> User:
    user = User.objects.filter(username=clean_text(name)).first()
    if user is None:
        raise CommandError(f"There is no user named {name!r}. Create one with `adduser`.")
    return user


def printable(text: str) -> str:
    """One line without control characters. File names in an import are untrusted."""
    return "".join(character if character.isprintable() else " " for character in text)
