"""To be deleted."""

from core.executors import database as storing
from core.executors import search as searching

__all__ = ["searching", "storing"]
