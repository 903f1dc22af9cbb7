"""Clears in-process caches of text in every other process when one process forgets something."""

from collections.abc import Callable

from django.db import transaction

from core.redis import channel_layer, connection

_TOPIC = "forgotten"


def register(drop: Callable[[], None]) -> None:
    """`drop` also runs when a message may have been missed. The deleting process clears its caches itself."""
    for topic in (_TOPIC, channel_layer.GAP):
        channel_layer.subscribe(topic, lambda _: drop())


def announce_forgetting() -> None:
    """Tells the other processes to clear their caches, once the transaction commits."""
    if connection.is_configured():
        transaction.on_commit(lambda: channel_layer.publish(_TOPIC))


def may_be_stale() -> bool:
    """Whether another process could have forgotten something without this one being told."""
    return connection.is_configured() and not channel_layer.is_listening()
