"""Drops the cached text of some users, in every process, when something that they could read is forgotten."""

from collections.abc import Callable, Collection, Iterable

from django.db import transaction

from core.redis import channel_layer, connection

Users = Collection[int] | None  # None: everyone, since this process may have missed a message
_TOPIC = "forgotten"
_drops: list[Callable[[Users], None]] = []


def register(drop: Callable[[Users], None]) -> None:
    _drops.append(drop)
    for topic in (_TOPIC, channel_layer.GAP):
        channel_layer.subscribe(topic, lambda message: drop(message.get("users")))


def drop_cached(user_ids: Iterable[int]) -> None:
    """Now, and again everywhere once the transaction commits, since until then others can still read the text."""
    users = sorted(set(user_ids))

    def drop_here() -> None:
        for drop in _drops:
            drop(users)

    drop_here()
    transaction.on_commit(drop_here)
    transaction.on_commit(lambda: channel_layer.publish(_TOPIC, users=users))


def may_be_stale() -> bool:
    """Whether another process could have forgotten something without this one being told."""
    return connection.is_configured() and not channel_layer.is_listening()
