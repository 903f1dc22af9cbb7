"""Messages between processes, over Redis publish/subscribe. Each is delivered at most once.

Channels' own layer is not used: no websocket could open while Redis is down, and a process could not detect that it
has missed messages.
"""

import json
import logging
import os
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import Any

from core.crypto import decrypt, encrypt
from core.redis import connection

logger = logging.getLogger(__name__)

Message = dict[str, Any]
Receiver = Callable[[Message], None]
GAP = "gap"  # the topic on which a process is told that it may have missed messages
_IDLE_SECONDS = 5  # idle time before a ping, and then before the connection is considered dead
_ORIGIN = uuid.uuid4().hex  # forked processes have the same
_receivers: defaultdict[str, list[Receiver]] = defaultdict(list)
_lock = threading.Lock()
_sender = ThreadPoolExecutor(1, thread_name_prefix="redis-sender")  # one, so that messages keep their order
_is_listening = threading.Event()
_publish_failed = threading.Event()


def subscribe(topic: str, receiver: Receiver) -> None:
    """`receiver` runs on the listener thread, so it must be fast."""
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
            _sender.submit(_send, json.dumps([_process(), topic, message]))


def _process() -> str:
    return f"{_ORIGIN}:{os.getpid()}"


def _send(text: str) -> None:
    if connection.attempt(lambda redis: redis.publish(_name(), encrypt(text.encode(), _name()))) is None:
        _publish_failed.set()


def is_listening() -> bool:
    return _is_listening.is_set()


def start_listening() -> None:
    """Call once, in a long-running process."""
    if connection.is_configured():
        threading.Thread(target=_keep_listening, name="redis-listener", daemon=True).start()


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
        while (event := subscription.get_message(timeout=_IDLE_SECONDS)) or not has_pinged:
            if _publish_failed.is_set():  # the other processes cannot know that one of our messages was lost
                _publish_failed.clear()
                publish(GAP)
            if has_pinged := event is None:
                subscription.ping()
            elif event["type"] == "subscribe":
                _deliver(GAP, {})
                _is_listening.set()
            elif event["type"] == "message" and (data := decrypt(event["data"], _name())):
                process, topic, message = json.loads(data)
                if process != _process():
                    _deliver(topic, message)
    raise TimeoutError


def _deliver(topic: str, message: Message) -> None:
    with _lock:
        receivers = list(_receivers.get(topic, ()))
    for receiver in receivers:
        try:
            receiver(message)
        except Exception:  # the listener thread must survive
            logger.exception("A message from another process could not be handled.")
