"""Connects the meter to a user and to their key's token budget."""

from contextlib import AbstractContextManager

from accounts import quotas
from accounts.models import User
from inference import metering
from inference.metering import Meter, Payer, Purpose

__all__ = ["Purpose", "billed_to"]


def billed_to(user: User, purpose: str, *, is_private: bool = False) -> AbstractContextManager[Meter]:
    """Private calls draw on the key's budget too, but their entries do not name the user."""
    payer = Payer(None if is_private else user.pk, lambda tokens: quotas.spend(user=user, tokens=tokens))
    return metering.measure(purpose, payer)
