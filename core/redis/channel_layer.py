"""The channel layer: a message from any process reaches every other one that listens, at most once.

It is Redis's publish and subscribe. Under Channels' own layer no socket could open while Redis is away, and a process
could not tell that it has missed something.
"""

import json
import logging
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import Any

from core.crypto import seal, unseal
from core.redis import connection

logger = logging.getLogger(__name__)

Message = dict[str, Any]
Receiver = Callable[[Message], None]
GAP = "gap"  # the topic on which a process is told that it may have missed messages
_QUIET_SECONDS = 5  # after which it pings, and after as long again takes the connection for dead
_PROCESS = uuid.uuid4().hex
_receivers: defaultdict[str, list[Receiver]] = defaultdict(list)
_lock = threading.Lock()
_sender = ThreadPoolExecutor(1, thread_name_prefix="peers")  # one, so that messages keep their order
_is_listening = threading.Event()
_has_lost_one = threading.Event()


def subscribe(topic: str, receiver: Receiver) -> None:
    """It is called on the listening thread, so it must be quick."""
    with _lock:
        _receivers[topic].append(receiver)


@contextmanager
def subscribed(topic: str, receiver: Receiver) -> Iterator[None]:
    subscribe(topic, receiver)
    try:
        yield
    finally:
        with _lock:
            _receivers[topic].remove(receiver)
            if not _receivers[topic]:
                del _receivers[topic]


def publish(topic: str, **message: Any) -> None:
    """Returns at once, and never fails."""
    if connection.is_configured():
        with suppress(RuntimeError):  # the process is ending
            _sender.submit(_send, json.dumps([_PROCESS, topic, message]))


def _send(text: str) -> None:
    if connection.attempt(lambda redis: redis.publish(_name(), seal(text.encode(), _name()))) is None:
        _has_lost_one.set()


def is_listening() -> bool:
    return _is_listening.is_set()


def start_listening() -> None:
    """Once, in a process that stays."""
    if connection.is_configured():
        threading.Thread(target=_keep_listening, name="peers-listener", daemon=True).start()


def _name() -> str:
    return f"{connection.prefix()}:channel"


def _keep_listening() -> None:
    while True:
        if connection.attempt(lambda redis: redis.ping()):
            connection.attempt(_listen)
        if is_listening():
            _is_listening.clear()
            _deliver(GAP, {})
        time.sleep(0.5)


def _listen(redis: Any) -> None:
    with closing(redis.pubsub()) as subscription:
        subscription.subscribe(_name())
        has_pinged = False
        while (heard := subscription.get_message(timeout=_QUIET_SECONDS)) or not has_pinged:
            if _has_lost_one.is_set():  # the others, who may have heard Redis all along, cannot know
                _has_lost_one.clear()
                publish(GAP)
            if has_pinged := heard is None:
                subscription.ping()
            elif heard["type"] == "subscribe":
                _deliver(GAP, {})
                _is_listening.set()
            elif heard["type"] == "message" and (data := unseal(heard["data"], _name())):
                process, topic, message = json.loads(data)
                if process != _PROCESS:
                    _deliver(topic, message)
    raise TimeoutError


def _deliver(topic: str, message: Message) -> None:
    with _lock:
        receivers = list(_receivers.get(topic, ()))
    for receiver in receivers:
        try:
            receiver(message)
        except Exception:  # or this process would never hear of anything again
            logger.exception("A message from another process could not be handled.")
