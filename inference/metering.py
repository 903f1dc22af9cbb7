"""Records every request to a model server, including failed and stopped ones.

The clients in this package call `record`. A caller opens `measure` to say whom and what the calls are for, and to read
their total. A call outside any such block is recorded without a user.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field, replace
from functools import partial

from django.db import IntegrityError, transaction
from prometheus_client import Counter

from core import executors
from inference.llm import configuration
from inference.models import ModelCall
from inference.tokens import Usage

logger = logging.getLogger(__name__)

Purpose, Outcome = ModelCall.Purpose, ModelCall.Outcome
_STORE_TIMEOUT = 2  # seconds; after that the reply continues while the row is stored
_INHERITED_PURPOSES = (Purpose.EVALUATION, Purpose.UNSTORED_CHAT)  # nested blocks keep these purposes
_tokens = Counter("recollect_model_tokens", "The tokens of every model call that this process made.")


@dataclass(frozen=True)
class Payer:
    user_id: int | None = None  # None for calls that must not be traceable to a user
    charge: Callable[[int], None] | None = None  # takes tokens from a budget


@dataclass(frozen=True)
class Meter:
    purpose: str = Purpose.OTHER
    payer: Payer | None = None
    survives_rollback: bool = False
    outer: "Meter | None" = None
    calls: list[Usage] = field(default_factory=list)  # made in its block, including the blocks inside it

    @property
    def tokens(self) -> int:
        return sum(usage.tokens for usage in self.calls)

    @property
    def completion_tokens(self) -> int:
        return sum(usage.completion_tokens for usage in self.calls)

    @property
    def is_estimate(self) -> bool:
        return any(usage.is_estimate for usage in self.calls)


_current: ContextVar[Meter | None] = ContextVar("meter", default=None)
_pending: ContextVar[list[Callable[[], None]] | None] = ContextVar("pending_model_calls", default=None)


def current() -> Meter:
    return _current.get() or Meter()


@contextmanager
def measure(purpose: str, payer: Payer | None = None, *, survives_rollback: bool = False) -> Iterator[Meter]:
    """The outermost payer pays, so a tool that runs in a private chat does not name the user either.

    Work inside a transaction that will be rolled back needs `survives_rollback`.
    """
    outer = current()
    if outer.purpose in _INHERITED_PURPOSES:
        purpose = outer.purpose
    meter = Meter(purpose, outer.payer or payer, outer.survives_rollback or survives_rollback, outer)
    token = _current.set(meter)
    try:
        yield meter
    finally:
        _current.reset(token)


async def record(model: str, outcome: str, usage: Usage) -> None:
    """The row is stored even if the calling task is cancelled meanwhile."""
    meter, pending = _count(usage), _pending.get()
    store = partial(_store, meter, model, outcome, usage)
    if pending is None or meter.survives_rollback:
        await asyncio.wait([asyncio.create_task(executors.run(store))], timeout=_STORE_TIMEOUT)
    else:
        pending.append(store)


@contextmanager
def store_on_exit() -> Iterator[None]:
    """For synchronous callers: this thread stores the rows, because another could wait on its transaction's locks."""
    pending: list[Callable[[], None]] = []
    token = _pending.set(pending)
    try:
        yield
    finally:
        _pending.reset(token)
        for store in pending:
            store()


def _count(usage: Usage) -> Meter:
    _tokens.inc(usage.tokens)
    meter: Meter | None = current()
    while meter:
        meter.calls.append(usage)
        meter = meter.outer
    return current()


def _store(meter: Meter, model: str, outcome: str, usage: Usage) -> None:
    try:
        payer = meter.payer or Payer()
        call = ModelCall(purpose=meter.purpose, model=model[:255], outcome=outcome, **asdict(usage))
        try:
            _save(call, payer, usage)
        except IntegrityError:  # the account was deleted while the model answered
            _save(call, replace(payer, user_id=None), usage)
    except Exception:  # a failure to record must not lose the reply
        logger.exception("A model call of %s tokens could not be recorded.", usage.tokens)
    finally:
        configuration.release_database()


@transaction.atomic
def _save(call: ModelCall, payer: Payer, usage: Usage) -> None:
    call.user_id = payer.user_id
    call.save()
    if payer.charge:
        payer.charge(usage.tokens)
