"""Serializer fields that refuse a wrong type, where DRF's own would coerce it."""

import json
from collections.abc import Mapping
from copy import copy, deepcopy
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from core.cleaning import clean_json, clean_text

METADATA_BYTES = 64 * 1024
METADATA_DEPTH = 20
_NESTING = (serializers.BaseSerializer, serializers.ListField, serializers.DictField, serializers.ManyRelatedField)


class Text(serializers.CharField):
    default_error_messages = {"invalid": "Must be a string.", "blank": "Must not be empty."}

    def run_validation(self, data: Any = serializers.empty) -> Any:
        if isinstance(data, str):
            data = clean_text(data)
            if not data.strip():
                data = ""
        elif data is not serializers.empty and data is not None:
            self.fail("invalid")
        return super().run_validation(data)


class StrictInteger(serializers.IntegerField):
    default_error_messages = {"invalid": "Must be a whole number."}

    def to_internal_value(self, data: Any) -> int:
        if isinstance(data, bool | str):
            self.fail("invalid")
        return super().to_internal_value(data)


class StrictBoolean(serializers.BooleanField):
    default_error_messages = {"invalid": "Must be true or false."}

    def to_internal_value(self, data: Any) -> bool:
        if not isinstance(data, bool):
            self.fail("invalid")
        return data


class BoundedList(serializers.ListField):
    """Counts its items first. DRF's own list validates each of them before it finds that there are too many."""

    def to_internal_value(self, data: Any) -> list[Any]:
        if isinstance(data, list) and self.max_length is not None and len(data) > self.max_length:
            self.fail("max_length", max_length=self.max_length)
        return super().to_internal_value(data)


class StrictChoice(serializers.ChoiceField):
    def to_internal_value(self, data: Any) -> str:
        choice = data.strip().lower() if isinstance(data, str) else None
        if choice is None or choice not in self.choices:
            raise serializers.ValidationError(f"Must be one of {', '.join(self.choices)}.", "invalid_choice")
        return choice


@extend_schema_field(OpenApiTypes.OBJECT)
class Metadata(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, dict):
            raise serializers.ValidationError("Must be an object.")
        try:
            cleaned = clean_json(data, METADATA_DEPTH)
            size = len(json.dumps(cleaned, allow_nan=False, ensure_ascii=False).encode())
        except ValueError:
            raise serializers.ValidationError(
                f"Must nest at most {METADATA_DEPTH} levels deep, and hold only finite numbers."
            ) from None
        if size > METADATA_BYTES:
            raise serializers.ValidationError(f"Must be at most {METADATA_BYTES // 1024} KB as JSON.", "max_length")
        return cleaned


class Body(serializers.Serializer):
    default_error_messages = {"invalid": "Expected a JSON object, but got {datatype}."}


class StrictSerializer(Body):
    """Refuses unknown keys. For filters and writes, where ignoring one would give a wrong answer or lose data."""

    def get_fields(self) -> dict[str, serializers.Field]:
        """DRF constructs every field anew for each request. Only those that hold other fields need that."""
        return {
            name: deepcopy(field) if isinstance(field, _NESTING) else copy(field)
            for name, field in self._declared_fields.items()
        }

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := [key for key in data if key not in self.fields]):
            known = ", ".join(name for name, field in self.fields.items() if not field.read_only)
            problem = f"Not known here. The known names are {known}."
            raise serializers.ValidationError({unknown[0][:100] or '""': [problem]}, "unknown_parameter")
        return super().to_internal_value(data)
