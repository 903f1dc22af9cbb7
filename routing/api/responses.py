"""The response that every protocol route gives."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from markdown_it import MarkdownIt
from rest_framework import serializers

from accounts.access import Scope
from memories.api.serializers import MemorySerializer, present_memory
from memories.retrieval.pipeline import Hit
from routing.indexing_notice import qualified
from routing.models import Trace
from routing.types import NOTHING, Answer, Cluster

# Raw HTML stays text, and an image would load from another host.
_markdown = MarkdownIt("js-default", {"breaks": True}).disable(["image", "link", "autolink", "reference"])


@extend_schema_field(OpenApiTypes.ANY)
class _Anything(serializers.Field):
    pass


class HitSerializer(MemorySerializer):
    excerpt = serializers.CharField(help_text="The passage that matched.")
    similarity = serializers.FloatField(allow_null=True, help_text="The cosine. Null where no encoder was used.")
    score = serializers.FloatField(allow_null=True, help_text="The rank score.")


class StepSerializer(serializers.Serializer):
    query = serializers.CharField()
    level = serializers.IntegerField()
    operation = serializers.CharField()
    sources = serializers.ListField(child=serializers.CharField())


class AnswerSerializer(serializers.Serializer):
    answer = _Anything(help_text="A memory, a list of memories or of clusters, or text, depending on the operation.")
    text = serializers.CharField(help_text="A readable form of the answer.")
    html = serializers.CharField(
        required=False, help_text="Only where a model wrote the text: its Markdown, made safe."
    )
    level_used = serializers.IntegerField()
    operation = serializers.CharField()
    route = serializers.CharField(allow_null=True, help_text="Null where the caller named the operation.")
    tokens_used = serializers.IntegerField()
    tokens_estimated = serializers.BooleanField(help_text="The server did not report them all.")
    tokens_saved = serializers.IntegerField(help_text="An estimate of what level 3 would have used.")
    latency_ms = serializers.FloatField()
    sources = serializers.ListField(child=serializers.CharField())
    memories = HitSerializer(many=True, required=False, help_text="The sources in full, where the answer is text.")
    confidence = serializers.FloatField(help_text="The chance that the answer holds what was asked.")
    degraded = serializers.BooleanField(help_text="Level 3 had no working language model.")
    explanation = serializers.CharField()
    trace_id = serializers.IntegerField(allow_null=True, help_text="Null if it could not be stored.")
    count = serializers.IntegerField(required=False)
    exists = serializers.BooleanField(required=False)
    consistency = serializers.FloatField(required=False)
    verdict = serializers.ChoiceField(["supported", "contradicted", "unknown"], required=False)
    steps = StepSerializer(many=True, required=False)


class ContextTextSerializer(serializers.Serializer):
    text = serializers.CharField(help_text="Empty if nothing is known.")
    sources = serializers.ListField(child=serializers.CharField())
    tokens = serializers.IntegerField(help_text="An estimate.")
    incomplete = serializers.BooleanField(help_text="More bears on the query than fits.")
    indexing = serializers.BooleanField(help_text="Some memories are found only by keyword so far.")


class RankedToolSerializer(serializers.Serializer):
    name = serializers.CharField()
    score = serializers.FloatField(help_text="From 0 to 1.")
    available = serializers.BooleanField(help_text="False if it is not set up, or its service is down.")


class DecisionSerializer(serializers.Serializer):
    route = serializers.CharField()
    level = serializers.IntegerField()
    tools = RankedToolSerializer(many=True)
    domains = serializers.ListField(child=serializers.CharField())
    confidence = serializers.FloatField()
    explanation = serializers.CharField()


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.5g}")


def present_hit(hit: Hit, workspaces: dict[int, str]) -> dict[str, Any]:
    found = {"excerpt": hit.excerpt, "similarity": _rounded(hit.similarity), "score": _rounded(hit.score)}
    return present_memory(hit.memory, workspaces) | found


def present_answer(answer: Answer, trace: Trace, scope: Scope) -> dict[str, Any]:
    workspaces = scope.names

    def present(value: Any) -> Any:
        if isinstance(value, str):
            return value
        if isinstance(value, Hit):
            return present_hit(value, workspaces)
        if isinstance(value, Cluster):
            return {"label": value.label, "memories": present(value.hits)}
        return [present(item) for item in value]

    return {
        "answer": present(answer.value),
        "text": qualified(answer.text) if scope.is_indexing and answer.text == NOTHING else answer.text,
        "level_used": answer.level,
        "operation": answer.operation,
        "route": answer.route or None,
        "tokens_used": answer.tokens_used,
        "tokens_estimated": trace.tokens_estimated,
        "tokens_saved": trace.tokens_saved,
        "latency_ms": trace.latency_ms,
        "sources": [hit.memory.public_id for hit in answer.sources],
        "confidence": round(answer.confidence, 4),
        "degraded": answer.degraded,
        "explanation": answer.explanation,
        "trace_id": trace.pk,
        **({"memories": present(answer.sources)} if isinstance(answer.value, str) else {}),
        **({"html": _markdown.render(answer.text)} if answer.tokens_used and not answer.degraded else {}),
        **answer.extras,
    }
