"""The requests and responses of /v1/tools and /v1/domains."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from core.api.fields import BoundedList, StrictBoolean, StrictChoice, StrictSerializer, Text
from core.api.pagination import PageQuery
from core.ids import public_id
from kos.tools import calls
from kos.tools.execution import MAX_CALLS
from kos.tools.models import CALL_PREFIX, ToolCall
from kos.tools.selectors import VIEWS
from kos.tools.types import Outcome, ToolInfo
from memories.api.fields import WorkspaceName

_STATUSES = f"One of {', '.join(ToolCall.Status.values)}."


@extend_schema_field(OpenApiTypes.OBJECT)
class AnyObject(serializers.JSONField):
    """The tool's own schema checks the rest."""

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        if not isinstance(data, dict):
            raise serializers.ValidationError("Must be an object.")
        return data


class ToolQuery(PageQuery):
    view = StrictChoice(
        VIEWS,
        default="all",
        help_text="classification: those switched on. execution: those that can run now. context: those that suit the "
        "session's domain and the workspace, best for the session's focus first.",
    )
    domain = Text(default="", max_length=50)
    workspace = WorkspaceName(default=None)
    service = Text(default="", max_length=32, help_text="memory, wiki, work, images, web or mcp:SERVER.")
    available = serializers.BooleanField(default=None, allow_null=True)
    max_latency_ms = serializers.IntegerField(default=None, min_value=0, max_value=2**31)
    q = Text(default="", help_text="A message, for which they are ranked. An address holds at most 16 KB.")


class CallQuery(PageQuery):
    tool = Text(required=False, max_length=64, source="name")
    status = StrictChoice(ToolCall.Status.values, required=False)


class ToolInput(StrictSerializer):
    arguments = AnyObject(default=dict)
    workspace = WorkspaceName(default=None, help_text="The only one that is read or changed.")


class NamedCall(StrictSerializer):
    name = Text(max_length=128)
    arguments = AnyObject(default=dict)


class ToolBatch(StrictSerializer):
    calls = BoundedList(child=NamedCall(), min_length=1, max_length=MAX_CALLS)
    workspace = WorkspaceName(default=None, help_text="The only one that is read or changed.")


class RegistryToolSerializer(serializers.Serializer):
    name = serializers.CharField()
    description = serializers.CharField()
    parameters = AnyObject(help_text="A JSON schema.")
    service = serializers.CharField()
    enabled = serializers.BooleanField()
    available = serializers.BooleanField()
    reason = serializers.CharField(help_text="Why it is not available, and what to do about that.")
    domains = serializers.ListField(child=serializers.CharField(), help_text="One that is in none belongs to all.")
    latency_ms = serializers.FloatField(allow_null=True, help_text="The median of its last 20 calls.")
    only_reads = serializers.BooleanField()
    may_ask = serializers.BooleanField(help_text="Some or all of its calls wait for confirmation.")
    score = serializers.FloatField(allow_null=True, help_text="With `q`: from 0 to 1.")


class ToolChangeSerializer(serializers.Serializer):
    kind = serializers.CharField()
    action = serializers.CharField()
    title = serializers.CharField()
    id = serializers.CharField()
    url = serializers.CharField()


class ToolOutcomeSerializer(serializers.Serializer):
    id = serializers.CharField(allow_null=True)
    name = serializers.CharField()
    status = serializers.CharField(help_text="done, failed, or waiting for confirmation.")
    text = serializers.CharField(help_text="Markdown: the result, why it failed, or what it would do.")
    result = AnyObject(help_text="The same for programs.")
    sources = serializers.ListField(child=serializers.CharField())
    changes = ToolChangeSerializer(many=True)
    images = serializers.ListField(child=serializers.CharField())
    degraded = serializers.BooleanField()
    service_down = serializers.BooleanField(help_text="The fault is the service's, so it may work later.")
    cached = serializers.BooleanField()
    latency_ms = serializers.FloatField()


class ToolOutcomesSerializer(serializers.Serializer):
    results = ToolOutcomeSerializer(many=True)


class PastCallSerializer(serializers.Serializer):
    id = serializers.CharField()
    name = serializers.CharField()
    status = serializers.CharField(help_text=_STATUSES)
    arguments = AnyObject(help_text="Long ones are cut. Empty once something that it touched is forgotten.")
    error = serializers.CharField()
    in_chat = serializers.BooleanField()
    cached = serializers.BooleanField()
    latency_ms = serializers.FloatField()
    created_at = serializers.DateTimeField()


class ToolDomainSerializer(serializers.Serializer):
    name = serializers.CharField()
    description = serializers.CharField()
    prompt = serializers.CharField()
    examples = serializers.CharField(help_text="The operator's, one a line.")
    enabled = serializers.BooleanField()
    own_tools = serializers.ListField(child=serializers.CharField(), help_text="Those that were given to it.")
    tools = serializers.ListField(child=serializers.CharField(), help_text="All that you may use in it.")


class DomainFields(StrictSerializer):
    name = Text(max_length=50)
    description = Text(max_length=2000)
    prompt = Text(max_length=10_000)
    examples = Text(required=False, allow_blank=True, max_length=50_000)
    enabled = StrictBoolean(required=False)
    own_tools = BoundedList(child=Text(max_length=64), required=False, max_length=1000)


def tool(entry: ToolInfo, score: float | None = None) -> dict[str, Any]:
    return {**vars(entry), "score": score}


def outcome(finished: Outcome) -> dict[str, Any]:
    result = finished.result
    return {
        "id": finished.id and public_id(CALL_PREFIX, finished.id),
        "name": finished.call.name,
        "status": finished.status,
        "text": f"This would {result.text}" if finished.status == "waiting" else result.text,
        "result": result.data,
        "sources": list(dict.fromkeys(hit.memory.public_id for hit in result.sources)),
        "changes": [*map(asdict, result.changes)],
        "images": result.images,
        "degraded": result.degraded,
        "service_down": finished.is_down,
        "cached": finished.cached,
        "latency_ms": finished.latency_ms,
    }


def past_call(row: ToolCall) -> dict[str, Any]:
    copied = ("name", "status", "error", "in_chat", "cached", "latency_ms", "created_at")
    return {
        "id": row.public_id,
        "arguments": calls.display_arguments(row),
        **{name: getattr(row, name) for name in copied},
    }
