"""`POST /v1/forget`."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from memories import offers
from memories.api.fields import LONGEST_TOPIC
from memories.api.shapes import MOST_MEMORIES, FilterSerializer, MemorySerializer, present_memories
from memories.api.views import scope_for
from memories.forgetting import BACKUPS
from memories.selectors import Filters
from restapi.fields import Flag, Text
from restapi.views import ApiView


class ForgetSerializer(FilterSerializer):
    query = Text(required=False, max_length=LONGEST_TOPIC, help_text="A subject.")
    q = Text(required=False, max_length=LONGEST_TOPIC, help_text="The text holds every word.")
    everything = Flag(required=False, help_text="All in your own workspaces.")
    token = Text(required=False, max_length=100, help_text="From an earlier answer. Deletes what that one named.")

    def validate(self, filters: dict[str, Any]) -> dict[str, Any]:
        given = {name for name, value in filters.items() if value}
        if not given:
            raise serializers.ValidationError("Say what to forget: a query, a filter, everything, or a token.")
        if "token" in given and len(given) > 1:
            raise serializers.ValidationError({"token": "Must be sent alone. It deletes just what it was given for."})
        return super().validate(filters)


class ForgottenSerializer(serializers.Serializer):
    memories = MemorySerializer(many=True, required=False, help_text="What would go: the newest 1,000.")
    count = serializers.IntegerField(required=False, help_text="How many would go.")
    derived = serializers.IntegerField(required=False, help_text="Summaries and replies that would go with them.")
    versions = serializers.IntegerField(required=False, help_text="Earlier versions of other pages that would go.")
    token = serializers.CharField(required=False, help_text="Good once, for 30 minutes.")
    deleted = serializers.IntegerField(required=False, help_text="After a token: how many went, with those derived.")
    notice = serializers.CharField(required=False)


class Forget(ApiView):
    @extend_schema(request=ForgetSerializer, responses=ForgottenSerializer)
    def post(self, request: Request) -> Response:
        """Show what a query or filters would forget, deleting nothing. Sending back the token deletes just that."""
        body, scope = self.read(ForgetSerializer), scope_for(request)
        if "token" in body:
            return Response({"deleted": len(offers.accept_offer(scope=scope, token=body["token"])), "notice": BACKUPS})
        filters = Filters(*(body.get(name) for name in ("type", "date_from", "date_to", "q")))
        named = scope.own_unless_named(body.get("workspace"))
        for workspace_id in named.workspace_ids:
            named.require_write(workspace_id)
        chosen = offers.choose(named, filters, body.get("query", ""))
        versions = offers.choose_versions(named, filters, body.get("query", ""), chosen)
        shown = offers.preview(scope=scope, memory_ids=chosen, most=MOST_MEMORIES, versions=versions)
        return Response(
            {
                "memories": present_memories(shown.memories, scope),
                "count": shown.count,
                "derived": shown.derived_count,
                "versions": shown.version_count,
                "token": shown.token,
                "notice": BACKUPS,
            }
        )
