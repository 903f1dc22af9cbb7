"""The bodies that the protocol's routes take."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from core.api.fields import (
    Body,
    BoundedList,
    StrictBoolean,
    StrictChoice,
    StrictInteger,
    StrictSerializer,
    Text,
)
from memories.api.fields import MAX_TOPIC_CHARS, QueryText, WorkspaceName
from memories.api.serializers import FilterSerializer
from memories.models import MemoryType
from memories.retrieval.strategies import STRATEGIES

MAX_RESULTS = 200
MAX_TOOLS = 1000


def _limit(default: int = 10) -> StrictInteger:
    return StrictInteger(default=default, min_value=1, max_value=MAX_RESULTS)


@extend_schema_field(OpenApiTypes.OBJECT)
class Schema(serializers.Field):
    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, dict):
            raise serializers.ValidationError("Must be a JSON schema, as an object.")
        return data


class InWorkspaceSerializer(StrictSerializer):
    workspace = WorkspaceName()


class ContextSerializer(InWorkspaceSerializer):
    prefer_recent = StrictBoolean(default=False)


class ProtocolSerializer(StrictSerializer):
    query = QueryText()
    auto_level = StrictBoolean(default=True, help_text="False forces level 3.")
    max_results = _limit()
    context = ContextSerializer(required=False, allow_null=True)  # type: ignore[assignment]


class ContextQuerySerializer(InWorkspaceSerializer):
    query = QueryText()
    max_tokens = StrictInteger(
        required=False, allow_null=True, min_value=1, max_value=1_000_000, help_text="Default: what the query needs."
    )


class GetSerializer(InWorkspaceSerializer):
    entity_id = Text(max_length=100)


class CountSerializer(FilterSerializer):
    topic = Text(required=False, allow_null=True, allow_blank=True, max_length=MAX_TOPIC_CHARS)


class CheckSerializer(InWorkspaceSerializer):
    claim = Text(max_length=MAX_TOPIC_CHARS * 2)


class SearchSerializer(ContextSerializer, FilterSerializer):
    query = QueryText()
    limit = _limit()
    strategy = StrictChoice(list(STRATEGIES), required=False, allow_null=True)
    type = StrictChoice(MemoryType.values, required=False, allow_null=True, help_text="Otherwise, all but summaries.")


class SuggestSerializer(InWorkspaceSerializer):
    context = QueryText(help_text="The situation.")  # type: ignore[assignment]
    limit = _limit(5)


class NeighborsSerializer(GetSerializer):
    limit = _limit()


class ClusterSerializer(InWorkspaceSerializer):
    query = QueryText(required=False, allow_null=True)


class SynthesizeSerializer(ContextSerializer):
    query = QueryText()
    max_tokens = StrictInteger(required=False, allow_null=True, min_value=1, max_value=32_000)


class SummarizeSerializer(SynthesizeSerializer):
    query = QueryText(required=False)
    entity_ids = BoundedList(child=Text(max_length=100), required=False, max_length=100)

    def validate(self, body: dict[str, Any]) -> dict[str, Any]:
        if not body.get("entity_ids") and not body.get("query"):
            raise serializers.ValidationError({"query": "Give either entity_ids or query."}, "required")
        return body


class ReasonSerializer(SynthesizeSerializer):
    max_steps = StrictInteger(default=3, min_value=1, max_value=10)


class FunctionSerializer(Body):
    name = Text(max_length=128)
    description = Text(required=False, allow_null=True, allow_blank=True)
    parameters = Schema(required=False, allow_null=True)


class ToolSerializer(Body):
    type = StrictChoice(["function"], required=False)
    function = FunctionSerializer()

    def to_internal_value(self, data: Any) -> Any:
        is_bare = isinstance(data, dict) and "function" not in data and "name" in data  # as in the Responses API
        return super().to_internal_value({"function": data} if is_bare else data)


class RouteSerializer(Body):
    message = QueryText()
    tools: serializers.ListSerializer = serializers.ListSerializer(
        child=ToolSerializer(),
        required=False,
        allow_null=True,
        max_length=MAX_TOOLS,
        help_text="In OpenAI's function format. They are ranked in place of the registry's.",
    )
