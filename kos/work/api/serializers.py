"""The request and response bodies of threads, plans and session state."""

from collections.abc import Mapping
from datetime import date, time
from typing import Any

from django.core.exceptions import ValidationError
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.access import Scope
from core.api.fields import StrictBoolean, StrictChoice, StrictInteger, StrictSerializer, Text
from core.api.pagination import PageQuery
from kos.work.clock import parse_time
from kos.work.days import read_day, today_of
from kos.work.models import (
    MAX_DOMAIN_LENGTH,
    MAX_ITEM_LENGTH,
    MAX_NOTE_LENGTH,
    MAX_REQUEST_LENGTH,
    MAX_TITLE_LENGTH,
    Status,
    Thread,
)
from kos.work.plans import MAX_ITEMS_PER_DAY
from memories.api.fields import Moment, WorkspaceName


@extend_schema_field(OpenApiTypes.DATE)
class Day(serializers.Field):
    def to_internal_value(self, data: Any) -> date:
        if isinstance(data, str) and (day := read_day(data, today_of(self.context["user"]))):
            return day
        raise serializers.ValidationError("Must be a date such as 2026-03-01, or words such as “tomorrow” or “Friday”.")

    def to_representation(self, value: date) -> str:
        return value.isoformat()


@extend_schema_field({"type": "string", "example": "17:30"})
class TimeOfDay(serializers.Field):
    def to_internal_value(self, data: Any) -> time:
        try:
            return parse_time(data if isinstance(data, str) else "")
        except ValidationError as error:
            raise serializers.ValidationError(error.messages) from None

    def to_representation(self, value: time) -> str:
        return f"{value:%H:%M}"


@extend_schema_field(OpenApiTypes.STR)
class ThreadStatus(StrictChoice):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Status.values, help_text="active, paused or closed.", **kwargs)


class TextOrObject(StrictSerializer):
    """A bare string stands for `{"text": ...}`."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and "text" not in data:
            data = {"text" if name in ("content", "title", "note") else name: value for name, value in data.items()}
        return super().to_internal_value({"text": data} if isinstance(data, str) else data)


class ThreadQuery(PageQuery):
    workspace = WorkspaceName()
    status = ThreadStatus(required=False)
    title = Text(required=False, max_length=MAX_TITLE_LENGTH, help_text="The whole title, in any case.")
    q = Text(required=False, allow_blank=True, max_length=MAX_TITLE_LENGTH, help_text="In the title or description.")


class ThreadLinkSerializer(serializers.Serializer):
    title = serializers.CharField()
    url = serializers.CharField()


class ThreadNoteSerializer(TextOrObject):
    id = serializers.CharField(source="public_id", read_only=True)
    text = Text(max_length=MAX_NOTE_LENGTH)
    author = serializers.CharField(read_only=True, allow_null=True)
    automatic = serializers.BooleanField(read_only=True, help_text="It logs what a model did in its author's chat.")
    links = ThreadLinkSerializer(many=True, read_only=True, help_text="Links to what a workflow changed.")
    private = serializers.BooleanField(read_only=True, help_text="Only its author sees it.")
    created_at = Moment(read_only=True)


class ThreadSerializer(StrictSerializer):
    id = serializers.CharField(read_only=True)
    title = Text(max_length=MAX_TITLE_LENGTH)
    status = ThreadStatus(required=False)
    description = Text(required=False, allow_blank=True, max_length=MAX_NOTE_LENGTH)
    workspace = WorkspaceName()
    note = Text(required=False, write_only=True, max_length=MAX_NOTE_LENGTH, help_text="Added to its log.")
    latest = serializers.CharField(read_only=True, help_text="The start of its last note, or else its description.")
    url = serializers.CharField(read_only=True)
    created_at = Moment(read_only=True)
    updated_at = Moment(read_only=True)


class ThreadEditSerializer(ThreadSerializer):
    share_history = StrictBoolean(
        required=False, help_text="Shows the notes logged from your chats to all its readers."
    )


class WholeThreadSerializer(ThreadSerializer):
    notes = ThreadNoteSerializer(many=True, read_only=True, help_text="The latest 100, newest first.")
    note_count = serializers.IntegerField(read_only=True, help_text="Includes the notes that are not listed.")


def present_thread(thread: Thread, scope: Scope) -> dict[str, Any]:
    return {
        "id": thread.public_id,
        **{name: getattr(thread, name) for name in ("title", "status", "description", "url")},
        "workspace": scope.names[thread.workspace_id],
        "latest": getattr(thread, "latest", ""),
        **{name: Moment().to_representation(getattr(thread, name)) for name in ("created_at", "updated_at")},
    }


class PlanQuery(PageQuery):
    date = Day(required=False)
    date_from = Day(required=False)
    date_to = Day(required=False, help_text="Inclusive.")


class PlanItemSerializer(TextOrObject):
    id = serializers.CharField(read_only=True)
    text = Text(max_length=MAX_ITEM_LENGTH)
    time = TimeOfDay(required=False, allow_null=True, help_text="When it is due, in the user's time zone.")
    done = StrictBoolean(default=False)
    carried_from = Day(read_only=True, allow_null=True, help_text="The earlier day that it was planned for.")


class PlanItemChangeSerializer(StrictSerializer):
    text = Text(required=False, max_length=MAX_ITEM_LENGTH)
    done = StrictBoolean(required=False)
    date = Day(source="to", required=False, help_text="Moves it to that day.")
    time = TimeOfDay(required=False, allow_null=True, help_text="Null takes its time away.")
    position = StrictInteger(
        required=False, min_value=0, max_value=2**31, help_text="In the day's list, from 0. Times decide first."
    )


class PlanSerializer(StrictSerializer):
    id = serializers.CharField(read_only=True, allow_null=True, help_text="Null until something is stored for the day.")
    date = Day(required=False, allow_null=True, help_text="Today, unless it is given.")
    items: serializers.ListSerializer = serializers.ListSerializer(
        child=PlanItemSerializer(), default=list, max_length=MAX_ITEMS_PER_DAY, help_text="Each may be a bare string."
    )
    url = serializers.CharField(read_only=True)


class SavedRequestSerializer(StrictSerializer):
    name = Text(help_text="One word, without the slash.")
    text = Text(max_length=MAX_REQUEST_LENGTH)
    created_at = Moment(read_only=True)


class NewSavedRequestSerializer(SavedRequestSerializer):
    message_id = Text(required=False, help_text="The message that it copies, with which it is forgotten.")


class SessionStateSerializer(StrictSerializer):
    focus = Text(required=False, allow_blank=True, allow_null=True, max_length=MAX_TITLE_LENGTH)
    domain = Text(required=False, allow_blank=True, allow_null=True, max_length=MAX_DOMAIN_LENGTH)
    thread = serializers.CharField(
        source="thread.public_id", read_only=True, allow_null=True, help_text="The thread that the focus names."
    )


class ContextQuery(StrictSerializer):
    workspace = WorkspaceName()


class ActiveThreadSerializer(serializers.Serializer):
    id = serializers.CharField()
    title = serializers.CharField()
    latest = serializers.CharField()


class TodaySerializer(serializers.Serializer):
    date = Day()
    items = PlanItemSerializer(many=True)


class KosContextSerializer(serializers.Serializer):
    session = SessionStateSerializer()
    threads = ActiveThreadSerializer(many=True)
    plan = TodaySerializer()
