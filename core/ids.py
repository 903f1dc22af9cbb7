"""Public ids: a prefix and the row's number in base 36."""

import re

from django.utils.http import base36_to_int, int_to_base36


def public_id(prefix: str, pk: int) -> str:
    return f"{prefix}_{int_to_base36(pk)}"


def pk_of(prefix: str, public: str) -> int | None:
    found = re.fullmatch(rf"{prefix}_([1-9a-z][0-9a-z]{{0,11}})", public, re.IGNORECASE | re.ASCII)
    return base36_to_int(found[1]) if found else None
