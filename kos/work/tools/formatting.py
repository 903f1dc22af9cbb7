"""What the tools share: sloppy arguments in, Markdown out."""

import re
from collections.abc import Callable, Sequence
from functools import wraps
from typing import TypeVar

from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404

from kos.tools.types import Arguments, Caller, ToolError
from kos.work.matching import problem_in

_T = TypeVar("_T")
_MARKUP = re.compile(r"[\\`*\[\]<~]|(?<!\w)_|_(?!\w)|&(?=#?\w+;)")
_NOTHING = ("none", "null", "n/a")
_MOST_CHOICES = 8


def argument(arguments: Arguments, name: str) -> str:
    """Small models fill in what they should leave out."""
    text = str(arguments.get(name) or "").strip()
    return "" if text.lower() in _NOTHING else text


def plain(text: str) -> str:
    """On one line, and never read as Markdown."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def quoted(text: str) -> str:
    return f"“{plain(text[:500])}”"


def which_of(words: str, choices: Sequence[str]) -> ToolError:
    more = f", or {len(choices) - _MOST_CHOICES} more" if len(choices) > _MOST_CHOICES else ""
    return ToolError(f"{quoted(words)} could be {' or '.join(choices[:_MOST_CHOICES])}{more}. Which one?")


def require_writing(caller: Caller) -> None:
    if not caller.may_write:
        raise ToolError("This chat stores nothing, so nothing was changed.")


def explaining(action: Callable[[Caller, Arguments], _T]) -> Callable[[Caller, Arguments], _T]:
    """A service's refusal becomes the tool's."""

    @wraps(action)
    def guarded(caller: Caller, arguments: Arguments) -> _T:
        try:
            return action(caller, arguments)
        except (ValidationError, PermissionDenied, Http404) as error:
            raise ToolError(problem_in(error)) from None

    return guarded
