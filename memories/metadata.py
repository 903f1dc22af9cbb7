"""The filter on metadata, for lists and searches."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.db.models import Q


def _typed_values(value: Any) -> list[Any]:
    """A query string has no types, so "2" also stands for the number, and "true" for the boolean."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            parsed = json.loads(value)
            if parsed is None or isinstance(parsed, int) or (isinstance(parsed, float) and math.isfinite(parsed)):
                return [value, parsed]
    return [value]


def _containing_objects(key: str, value: Any) -> list[dict[str, Any]]:
    nested = value
    for part in reversed(key.split(".", 20)):
        nested = {part: nested}
    return [{key: value}, nested] if "." in key else [nested]


def metadata_matches(wanted: Mapping[str, Any]) -> Q:
    """Memories in which every key has that value, or a list that holds it. A dot in a key reaches into an object."""
    conditions = []
    for key, value in wanted.items():
        held = [each for reading in _typed_values(value) for each in (reading, [reading])]
        conditions.append(
            Q(*(Q(metadata__contains=one) for each in held for one in _containing_objects(key, each)), _connector=Q.OR)
        )
    return Q(*conditions)
