"""Keeps glibc's allocator from holding memory that is free. Other C libraries need no help, and lack these calls."""

import ctypes
import os
import time

_M_ARENA_MAX = -8
_TRIM_SECONDS = 2
_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "gnu_get_libc_version")


def limit_arenas() -> None:
    """By default most threads get an arena of their own, and each stays as large as it ever was."""
    if _IS_GLIBC and "MALLOC_ARENA_MAX" not in os.environ:
        _libc.mallopt(_M_ARENA_MAX, 2)


def trim() -> None:
    if _IS_GLIBC:
        _libc.malloc_trim(0)


def keep_trimming() -> None:
    while _IS_GLIBC:
        time.sleep(_TRIM_SECONDS)
        trim()
