"""Has glibc's allocator reuse free memory during work, and give it back soon after. Others are left alone."""

import ctypes
import time

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_TRIM_SECONDS = 1
_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "gnu_get_libc_version")


def configure() -> None:
    if _IS_GLIBC:
        _libc.mallopt(_M_ARENA_MAX, 1)  # only the first arena can be trimmed whole
        # Or a model's tensors would be fetched from the kernel again for every layer.
        _libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        _libc.mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)


def trim() -> None:
    if _IS_GLIBC:
        _libc.malloc_trim(0)


def keep_trimming() -> None:
    while _IS_GLIBC:
        time.sleep(_TRIM_SECONDS)
        trim()
