"""Records every request to a model server, whoever makes it and however it ends.

The clients in this package call `record`. A caller opens `measure` to say whom and what the calls are for, and to read
their total. A call outside any such block is recorded too, for nobody.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field, replace
from typing import ParamSpec, TypeVar

from django.db import IntegrityError, transaction
from prometheus_client import Counter

from inference.llm import configuration
from inference.models import ModelCall
from inference.tokens import Usage

logger = logging.getLogger(__name__)

Purpose, Outcome = ModelCall.Purpose, ModelCall.Outcome
_SECONDS_TO_STORE = 2  # after which the answer goes on, and the entry is stored behind it
_WHOLE = (Purpose.EVALUATION, Purpose.UNSTORED_CHAT)  # the calls inside these are not told apart
_tokens = Counter("recollect_model_tokens", "The tokens of every model call that this process made.")
_writers = ThreadPoolExecutor(2, thread_name_prefix="meter")
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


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


def current() -> Meter:
    return _current.get() or Meter()


@contextmanager
def _using(meter: Meter | None) -> Iterator[None]:
    token = _current.set(meter)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def measure(purpose: str, payer: Payer | None = None, *, survives_rollback: bool = False) -> Iterator[Meter]:
    """The outermost payer pays, so a tool that runs in a private chat does not name the user either.

    Work inside a transaction that will be rolled back needs `survives_rollback`.
    """
    outer = current()
    if outer.purpose in _WHOLE:
        purpose = outer.purpose
    meter = Meter(purpose, outer.payer or payer, outer.survives_rollback or survives_rollback, outer)
    with _using(meter):
        yield meter


def bound(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """The function, under the present meter in whichever thread it runs."""
    meter = _current.get()

    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with _using(meter):
            return function(*args, **kwargs)

    return call


def record(model: str, outcome: str, usage: Usage) -> None:
    meter = _count(usage)
    if meter.survives_rollback:
        _store_in_thread(meter, model, outcome, usage).result()
    else:
        _store(meter, model, outcome, usage)


async def arecord(model: str, outcome: str, usage: Usage) -> None:
    """The entry is stored even if the calling task is cancelled meanwhile."""
    storing = _store_in_thread(_count(usage), model, outcome, usage)
    await asyncio.wait([asyncio.wrap_future(storing)], timeout=_SECONDS_TO_STORE)


def _count(usage: Usage) -> Meter:
    _tokens.inc(usage.tokens)
    meter: Meter | None = current()
    while meter:
        meter.calls.append(usage)
        meter = meter.outer
    return current()


def _store_in_thread(meter: Meter, model: str, outcome: str, usage: Usage) -> Future[None]:
    return _writers.submit(_store, meter, model, outcome, usage)


def _store(meter: Meter, model: str, outcome: str, usage: Usage) -> None:
    try:
        payer = meter.payer or Payer()
        call = ModelCall(purpose=meter.purpose, model=model[:255], outcome=outcome, **asdict(usage))
        try:
            _save(call, payer, usage)
        except IntegrityError:  # the account was deleted while the model answered
            _save(call, replace(payer, user_id=None), usage)
    except Exception:  # the answer has been paid for, and must not be lost over its bookkeeping
        logger.exception("A model call of %s tokens could not be recorded.", usage.tokens)
    finally:
        configuration.release_database()


@transaction.atomic
def _save(call: ModelCall, payer: Payer, usage: Usage) -> None:
    call.user_id = payer.user_id
    call.save()
    if payer.charge:
        payer.charge(usage.tokens)
