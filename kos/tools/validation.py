"""Checks what goes into a tool and what comes out: arguments against the schema, and results against size limits."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry

from core.cleaning import clean_json, clean_text
from inference.tokens import truncate_middle
from kos.tools.types import BadArguments, Result, ToolError, ToolInfo

MAX_TEXT_LENGTH = 20_000  # characters of a result's text
_MAX_JSON_LENGTH = 1_000_000  # characters of arguments, and roughly of a result's data
_MAX_DATA_DEPTH = 30
_MAX_DEPTH = 20
_MAX_PROBLEMS = 5
_JSON_TYPES = {"string": str, "integer": int, "number": int | float, "boolean": bool, "array": list, "object": dict}
_NUMBER = re.compile(r"-?\d{1,18}(\.\d{1,18})?", re.ASCII)


def _choices(schema: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [schema, *(each for each in schema.get("anyOf", schema.get("oneOf", ())) if isinstance(each, Mapping))]


def _types(schema: Mapping[str, Any]) -> list[str]:
    named = (each.get("type", []) for each in _choices(schema))
    return [kind for each in named for kind in ([each] if isinstance(each, str) else each)]


def _converted(value: Any, types: list[str]) -> Any:
    if isinstance(value, float) and value.is_integer() and "integer" in types:
        return int(value)
    if not types or value is None or any(isinstance(value, _JSON_TYPES.get(kind, ())) for kind in types):
        return value
    if isinstance(value, str):
        text = value.strip()
        if {"integer", "number"} & {*types} and (number := _NUMBER.fullmatch(text)):
            return _converted(float(text) if number[1] else int(text), types)
        if "boolean" in types and text.lower() in ("true", "false"):
            return text.lower() == "true"
        if text.startswith(("[", "{")):
            with suppress(ValueError, RecursionError):
                return clean_json(json.loads(text), _MAX_DEPTH)
    if "string" in types and type(value) in (int, float):
        return str(value)
    return [value] if "array" in types else value


def _is_blank(value: Any, schema: Any) -> bool:
    """Small models fill in every optional argument, with null or with nothing."""
    if not isinstance(schema, Mapping):
        return value is None
    types = _types(schema)
    if value is None:
        return "null" not in types
    return value == "" and ("" not in schema["enum"] if "enum" in schema else bool(types) and "string" not in types)


def _coerced(value: Any, schema: Any) -> Any:
    if not isinstance(schema, Mapping):
        return value
    value = _converted(value, _types(schema))
    if isinstance(value, str):
        choices = [each for option in _choices(schema) for each in option.get("enum", ()) if isinstance(each, str)]
        alike = [each for each in choices if each.lower() == value.strip().lower()]
        return alike[0] if len(alike) == 1 else value
    if isinstance(value, list):
        return [_coerced(item, schema.get("items")) for item in value]
    if isinstance(value, dict) and "properties" in schema:
        properties, required = schema["properties"], schema.get("required", ())
        return {
            name: _coerced(item, properties.get(name))
            for name, item in value.items()
            if name in required or not _is_blank(item, properties.get(name))
        }
    return value


def _problem(error: ValidationError) -> str:
    error = best_match([error]) or error
    place = ".".join(map(str, error.absolute_path))[:100]
    return f"{place}{': ' if place else ''}{truncate_middle(error.message, 120, ' … ')}"


def _signature(schema: Mapping[str, Any]) -> str:
    required = schema.get("required", ())
    names = [name if name in required else f"{name} (optional)" for name in schema.get("properties", {})]
    return f"It takes {', '.join(names)}." if names else ""


def _as_json_object(arguments: object) -> dict[str, Any]:
    if not isinstance(arguments, Mapping):
        raise BadArguments("The arguments must be a JSON object.")
    try:
        cleaned = clean_json(dict(arguments), _MAX_DEPTH)
    except ValueError:
        raise BadArguments(f"The arguments must nest at most {_MAX_DEPTH} levels deep.") from None
    if len(json.dumps(cleaned, ensure_ascii=False, default=str)) > _MAX_JSON_LENGTH:
        raise BadArguments(f"The arguments must be at most {_MAX_JSON_LENGTH:,} characters as JSON.")
    return cleaned


def clean_arguments(tool: ToolInfo, arguments: object) -> dict[str, Any]:
    """Coerces obvious slips, such as "5" for 5. Raises ToolError, which says what to correct."""
    given, schema = _as_json_object(arguments), dict(tool.parameters)
    try:
        coerced = _coerced(given, schema)
        # An empty registry, because the default one would fetch whatever address a $ref names.
        validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
        problems = [_problem(error) for error in islice(validator.iter_errors(coerced), _MAX_PROBLEMS)]
        signature = _signature(schema)
    except Exception:  # a server's schema can be wrong in any way
        raise ToolError(
            f"The schema of {tool.name} is faulty or refers to another document, so it is not run."
        ) from None
    try:
        json.dumps(coerced, allow_nan=False)
    except (ValueError, TypeError):
        problems.append("only JSON values and finite numbers can be given")
    if problems:
        raise BadArguments(f"The arguments of {tool.name} are not valid: {'; '.join(problems)}. {signature}".strip())
    return coerced


def truncate(text: str, most: int = MAX_TEXT_LENGTH) -> str:
    note = f"\n\n[Cut: these are the first {most:,} of {len(text):,} characters.]" if len(text) > most else ""
    return clean_text(text[:most]) + note


def _bounded_json(data: Mapping[str, Any]) -> Mapping[str, Any]:
    """Stops as soon as the limit is passed, so that 50 MB take no longer than 1 MB."""
    room = _MAX_JSON_LENGTH

    def copy(value: Any, depth: int) -> Any:
        nonlocal room
        room -= 8 + (len(value) if isinstance(value, str) else 0)
        if room < 0 or depth > _MAX_DATA_DEPTH:
            raise OverflowError
        if isinstance(value, str):
            return clean_text(value)
        if isinstance(value, Mapping):
            return {copy(str(key), depth): copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [copy(item, depth + 1) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    try:
        return copy(data, 0)
    except OverflowError:
        return {"cut": True}


def clean_result(result: Result) -> Result:
    """Makes whatever a tool returned safe to store, to send, and to give to a model."""
    return replace(result, text=truncate(result.text), data=_bounded_json(result.data))
