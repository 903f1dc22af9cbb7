"""Checks of what several servers must share."""

from collections.abc import Iterator
from typing import Any

from core.redis import connection
from memproject import key_check
from memproject.doctor.findings import Finding, State, first_line


def secret_key() -> Iterator[Finding]:
    if key_check.is_foreign():
        yield Finding(State.FAILURE if key_check.is_unsafe() else State.WARNING, key_check.PROBLEM, key_check.REMEDY)


def redis() -> Iterator[Finding]:
    if not connection.is_configured():
        return
    from redis import RedisError

    client: Any = connection.client()
    try:
        client.set(f"{connection.prefix()}:doctor", 1, ex=1)
        client.publish(f"{connection.prefix()}:doctor", 1)
    except (RedisError, OSError) as error:
        detail = f"It cannot be used ({first_line(error).rstrip('.')}). Recollect answers without it."
        yield Finding(State.WARNING, detail, "Start it, or check REDIS_URL and that account's rights.")
    else:
        yield Finding(State.OK, "It answers at REDIS_URL, and takes writes and messages.")
