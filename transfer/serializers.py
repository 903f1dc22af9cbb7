"""Serializers for imports."""

from typing import Any

from rest_framework import serializers

from core.api.fields import BoundedList, StrictChoice, StrictSerializer, Text
from memories.api.fields import Moment, WorkspaceName
from transfer.models import DateOrder, Status

MAX_UPLOAD_BYTES = 4 * 2**30


class Names(BoundedList):
    """One name may stand for a list."""

    def to_internal_value(self, data: Any) -> list[Any]:
        return super().to_internal_value([data] if isinstance(data, str) else data)


class AnswerSerializer(StrictSerializer):
    me = Names(
        child=Text(max_length=100, allow_blank=True),
        max_length=100,
        required=False,
        help_text="Your names among a messenger's speakers. Empty if you are none of them.",
    )
    date_order = StrictChoice(
        DateOrder.values, default="", help_text="For dates such as 3/4/2024, if the file doesn't tell."
    )
    confirm = serializers.BooleanField(
        default=False, help_text="Import also what retention will delete, or what the file puts in a shared workspace."
    )


class UploadSerializer(AnswerSerializer):
    file = serializers.FileField(
        error_messages={"empty": "Is empty.", "invalid": "Must be a file, as with `curl -F file=@export.zip`."},
        help_text=f"Up to {MAX_UPLOAD_BYTES // 2**30} GB.",
    )
    workspace = WorkspaceName(allow_blank=True)
    include_forgotten = serializers.BooleanField(default=False, help_text="Bring back what was forgotten.")


class ReasonSerializer(serializers.Serializer):
    reason = serializers.CharField()
    count = serializers.IntegerField()


class QuestionSerializer(serializers.Serializer):
    field = serializers.CharField(help_text="What to send with PATCH: `date_order`, `me` or `confirm`.")
    message = serializers.CharField()
    choices = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="For `me`: the speakers, by how much they said."
    )


class SummarySerializer(serializers.Serializer):
    format = serializers.CharField(help_text="Empty until the file has been read.")
    conversations = serializers.IntegerField(help_text="Like messages, notes and pages, it counts what was new.")
    messages = serializers.IntegerField()
    notes = serializers.IntegerField()
    pages = serializers.IntegerField()
    files = serializers.IntegerField(help_text="Pictures and other files of a vault, new or changed.")
    skipped = serializers.IntegerField(help_text="The sum of the next four.")
    already_stored = serializers.IntegerField(help_text="Messages and notes.")
    forgotten = serializers.IntegerField(help_text="Messages and notes that were left out as forgotten.")
    unreadable = serializers.IntegerField(help_text="Conversations, rows or files. The warnings name the first 100.")
    ignored = serializers.IntegerField(help_text="Files, records and parts of them that are left out on purpose.")
    left_out = ReasonSerializer(many=True, source="reasons", help_text="Those that were ignored, by the reason.")
    warnings = serializers.ListField(child=serializers.CharField())


class ImportSerializer(SummarySerializer):
    id = serializers.CharField(source="public_id")
    status = serializers.CharField(help_text=f"One of {', '.join(Status.values)}.")
    progress = serializers.FloatField(help_text="Of the present status, from 0 to 1.")
    seconds_left = serializers.IntegerField(allow_null=True, help_text="Of the present status.")
    passages = serializers.IntegerField(help_text="How many the new memories have.")
    embedded = serializers.IntegerField(help_text="How many of those can be found by meaning.")
    workspace = serializers.CharField(help_text="Empty if none was named.")
    error = serializers.CharField(help_text="Why it failed.")
    question = QuestionSerializer(allow_null=True, help_text="While the status is `waiting`.")
    created_at = Moment()
    finished_at = Moment(allow_null=True)
