"""Text that a process holds in its own memory. When one process forgets something, the others let go of all of it."""

from collections.abc import Callable

from django.db import transaction

from core.redis import channel_layer, connection

_TOPIC = "forgotten"


def register(drop: Callable[[], None]) -> None:
    """It is also called when such news may have been missed. The process that forgets calls its own erasers."""
    for topic in (_TOPIC, channel_layer.GAP):
        channel_layer.subscribe(topic, lambda _: drop())


def announce_forgetting(_memory_ids: list[int]) -> None:
    """An eraser."""
    if connection.is_configured():
        transaction.on_commit(lambda: channel_layer.publish(_TOPIC))


def may_be_stale() -> bool:
    """Whether another process could have forgotten something unheard."""
    return connection.is_configured() and not channel_layer.is_listening()
