"""An encrypted Redis cache. Django's backend raises while Redis is down, and its `clear` flushes all keys."""

import pickle
from typing import TYPE_CHECKING, Any

from django.core.cache.backends.base import DEFAULT_TIMEOUT, BaseCache

from core.crypto import decrypt, encrypt
from core.redis.connection import attempt, prefix

if TYPE_CHECKING:
    from redis import Redis

_BATCH = 1000


class SharedCache(BaseCache):
    """Behaves as an empty cache while Redis is down."""

    def __init__(self, _location: str, params: dict[str, Any]) -> None:
        super().__init__(params)

    def get(self, key: Any, default: Any = None, version: int | None = None) -> Any:
        name = self._name(key, version)
        token: Any = attempt(lambda redis: redis.get(name))
        data = decrypt(token, name) if token else None
        return default if data is None else pickle.loads(data)

    def set(self, key: Any, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> None:
        self._store(self._name(key, version), value, timeout)

    def add(self, key: Any, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> bool:
        return self._store(self._name(key, version), value, timeout, nx=True)

    def touch(self, key: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> bool:
        name, ttl = self._name(key, version), self._milliseconds(timeout)
        return bool(attempt(lambda redis: redis.persist(name) if ttl is None else redis.pexpire(name, ttl)))

    def delete(self, key: Any, version: int | None = None) -> bool:
        return bool(attempt(lambda redis: redis.delete(self._name(key, version))))

    def clear(self) -> None:
        attempt(_delete_all)

    def _name(self, key: Any, version: int | None) -> str:
        return f"{prefix()}:cache:{self.make_and_validate_key(key, version)}"

    def _milliseconds(self, timeout: Any) -> int | None:
        seconds = self.default_timeout if timeout is DEFAULT_TIMEOUT else timeout
        return None if seconds is None else max(1, round(seconds * 1000))

    def _store(self, name: str, value: Any, timeout: Any, nx: bool = False) -> bool:
        token = encrypt(pickle.dumps(value), name)
        return bool(attempt(lambda redis: redis.set(name, token, px=self._milliseconds(timeout), nx=nx)))


def _delete_all(redis: "Redis") -> None:
    if names := list(redis.scan_iter(f"{prefix()}:cache:*", _BATCH)):
        redis.unlink(*names)
