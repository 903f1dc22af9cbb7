"""Reads the fields of a request, and names the one that is wrong."""

from typing import Any, NoReturn

from rest_framework.exceptions import ValidationError

Item = dict[str, Any]  # any object of the Responses API
_DESCRIPTIONS = {str: "a string", dict: "an object", list: "a list", bool: "true or false"}


def refuse(param: str, problem: str, code: str | None = None) -> NoReturn:
    raise ValidationError({param: problem}, code)


def required(item: Item, path: str, name: str, kind: type) -> Any:
    if not isinstance(item.get(name), kind):
        refuse(f"{path}.{name}".lstrip("."), f"Must be {_DESCRIPTIONS[kind]}.")
    return item[name]


def optional(item: Item, path: str, name: str, kind: type) -> Any:
    """Empty if it is missing or null."""
    return kind() if item.get(name) is None else required(item, path, name, kind)


def objects(item: Item, path: str, name: str) -> list[tuple[Item, str]]:
    """The objects in a list, each with its path."""
    found = [(each, f"{path}.{name}[{n}]".lstrip(".")) for n, each in enumerate(optional(item, path, name, list))]
    for each, place in found:
        if not isinstance(each, dict):
            refuse(place, "Must be an object.")
    return found


def present(item: Item, *names: str) -> Item:
    return {name: item[name] for name in names if item.get(name) is not None}
