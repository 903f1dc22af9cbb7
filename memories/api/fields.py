"""Fields for times, ids and workspace names."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from core.api.fields import Text
from nlp.dates import EARLIEST, LATEST, find_period, midnight

MAX_CONTENT_CHARS = 1_000_000
MAX_QUERY_CHARS = 50_000
MAX_TOPIC_CHARS = 1000


@extend_schema_field(OpenApiTypes.DATETIME)
class Moment(serializers.Field):
    """ISO 8601, or words such as "yesterday". Without a zone it is in the user's.

    A day or a longer period stands for its first moment, or with `at_end` for its last.
    """

    default_error_messages = {
        "invalid": "Must be an ISO 8601 time such as 2026-02-10T14:30:00Z, a date, or words such as “yesterday”.",
        "range": "Must lie between the years 1000 and 9000.",
    }

    def __init__(self, *, at_end: bool = False, **kwargs: Any) -> None:
        self.at_end = at_end
        super().__init__(**kwargs)

    def to_internal_value(self, data: Any) -> datetime:
        if not isinstance(data, str) or len(data) > 100:
            self.fail("invalid")
        try:
            start, end = self._read(data.strip())
            moment = (end - timedelta(microseconds=1) if self.at_end and end else start).astimezone(UTC)
        except OverflowError:
            self.fail("range")
        if not EARLIEST <= moment <= LATEST:
            self.fail("range")
        return moment

    def _read(self, text: str) -> tuple[datetime, datetime | None]:
        zone = self.context["user"].zone
        with suppress(ValueError):
            day = date.fromisoformat(text)
            return midnight(day, zone), midnight(day + timedelta(days=1), zone)
        with suppress(ValueError):
            # In a URL, the plus of an offset arrives as a space.
            moment = datetime.fromisoformat(re.sub(r"(?<=:\d\d)(\.\d+)? (?=\d\d:?\d\d$)", r"\1+", text.upper()))
            return moment if moment.tzinfo else moment.replace(tzinfo=zone), None
        period = find_period(text, timezone.now().astimezone(zone))
        if period is None or period.span != (0, len(text)):
            self.fail("invalid")
        return period.start, period.end

    def to_representation(self, value: datetime) -> str:
        return value.astimezone(UTC).isoformat().replace("+00:00", "Z")


class WorkspaceName(Text):
    def __init__(self, **kwargs: Any) -> None:
        options: dict[str, Any] = {
            "required": False,
            "allow_null": True,
            "help_text": "Someone else's is named owner/name.",
        }
        super().__init__(**(options | kwargs), max_length=251)


class QueryText(Text):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs, max_length=MAX_QUERY_CHARS)
