"""Tells a full disk from other failures."""

import errno
import shutil

from django.conf import settings
from psycopg.errors import DiskFull

MESSAGE = "The server's disk is full. Its operator must free some space; then try again."
_MIN_FREE_BYTES = 32 * 2**20  # PostgreSQL takes 16 MB at a time for its log, and stops when it cannot


def is_full_error(error: BaseException) -> bool:
    """Whether the error comes from a full disk, on the database's machine or on this one."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return isinstance(error.__cause__, DiskFull)


def home_is_full() -> bool:
    try:
        return shutil.disk_usage(settings.RECOLLECT_HOME).free < _MIN_FREE_BYTES
    except OSError:
        return False
