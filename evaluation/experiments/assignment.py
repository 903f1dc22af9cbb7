"""Gives each request its policy: the flags that are on, and then its arm of the running experiment."""

import hashlib
import logging
import time
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from django.db import connection, transaction
from numpy.typing import NDArray

from accounts.models import User
from evaluation.experiments.models import SHARES, Stage, Unit
from evaluation.labels.variants import Variant
from inference.runtime import Floats
from routing.policy import Policy

logger = logging.getLogger(__name__)

# Raw SQL, because one request runs it every second. A later flag overrides an earlier one.
_ARMS = """
    SELECT a.id, a.is_treatment, e.stage, e.unit, e.salt, a.strategy, a.reranker, a.gate, a.level
    FROM experiments_experiment e JOIN experiments_arm a ON a.experiment_id = e.id
    WHERE e.stage = ANY(%(split)s) OR (e.stage = %(all)s AND a.is_treatment)
    ORDER BY e.stage <> %(all)s, (SELECT max(id) FROM experiments_stagechange WHERE experiment_id = e.id)
"""


@dataclass(frozen=True)
class _LiveArm:
    pk: int
    is_treatment: bool
    stage: str
    unit: str
    salt: str
    variant: Variant


def is_assigned(place: float | Floats, *, is_treatment: bool, share: float) -> bool | NDArray[np.bool_]:
    """The arms grow from opposite ends of [0, 1), so they are always equal in size and no unit changes arm.

    A larger control would have more of its data from the early stage than the treatment, and a good week would pass
    for an effect.
    """
    return place < share if is_treatment else place >= 1 - share


def bucket_of(salt: str, unit_id: int) -> float:
    """A stable, uniform number in [0, 1)."""
    return int.from_bytes(hashlib.sha256(f"{salt}:{unit_id}".encode()).digest()[:6]) / 2**48


@lru_cache(maxsize=1)
def _live_arms(_second: int) -> tuple[_LiveArm, ...]:
    try:
        # A failed statement must not spoil the caller's transaction.
        with transaction.atomic() if connection.in_atomic_block else nullcontext(), connection.cursor() as cursor:
            cursor.execute(_ARMS, {"split": list(SHARES), "all": Stage.ALL.value})
            rows = cursor.fetchall()
    except Exception:
        logger.exception("The experiments could not be read, so the served policy is used.")
        return ()
    return tuple(_LiveArm(pk, side, stage, unit, salt, Variant(*rest)) for pk, side, stage, unit, salt, *rest in rows)


def refresh() -> None:
    """Takes effect in this process at once, and in the others within a second."""
    _live_arms.cache_clear()


def with_flags(served: Policy) -> Policy:
    for arm in _live_arms(int(time.monotonic())):
        if arm.stage == Stage.ALL:
            served = replace(arm.variant.applied_to(served), arm=arm.pk)
    return served


def provide(served: Policy, user: User, conversation_id: int | None) -> Policy:
    """When the unit is the conversation, all of a user's requests outside conversations count as one unit."""
    policy = with_flags(served)
    for arm in _live_arms(int(time.monotonic())):
        unit_id = user.pk if arm.unit == Unit.USER else conversation_id or -user.pk
        if arm.stage not in SHARES:
            continue
        if is_assigned(bucket_of(arm.salt, unit_id), is_treatment=arm.is_treatment, share=SHARES[arm.stage]):
            return replace(arm.variant.applied_to(policy), arm=arm.pk)
    return policy
