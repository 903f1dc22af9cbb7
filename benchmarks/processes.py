"""Finds the parts of a running instance."""

import psutil


def child_named(launcher: int, name: str) -> psutil.Process:
    """`daphne` or `work`. A forked child has that as its name, and any other has it in its command."""
    [found] = [each for each in psutil.Process(launcher).children() if name in (each.name(), *each.cmdline())]
    return found
