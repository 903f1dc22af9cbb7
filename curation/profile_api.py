"""`GET /v1/profile`."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.audience import audience_of_program
from core.api.fields import StrictSerializer
from core.api.views import ApiView
from memories.api.fields import Moment, WorkspaceName
from memories.api.views import scope_for
from memories.profile.clauses import Clause
from memories.profile.facts import Entry
from memories.profile.overview import as_text, overview_of
from memories.statements.extraction import Kind


class ProfileQuery(StrictSerializer):
    workspace = WorkspaceName(help_text="Only this one, and your `default` too if this one is not shared.")


class ProfileItemSerializer(serializers.Serializer):
    id = serializers.CharField(help_text="Its memory and its place there. An edit may change it.")
    text = serializers.CharField(help_text="Verbatim.")
    since = Moment()
    sources = serializers.ListField(child=serializers.CharField(), help_text="The memories that say it, newest first.")
    workspace = serializers.CharField(help_text="That of its newest source.")


class ProfileFactSerializer(ProfileItemSerializer):
    kind = serializers.CharField(help_text="attribute, preference, relation; event for a person's; else note.")
    topic = serializers.CharField(help_text="name, health, home, work, family, taste, instruction, other, or empty.")
    pinned = serializers.BooleanField()
    is_in_doubt = serializers.BooleanField(help_text="Something later may have replaced it, and awaits review.")
    history = ProfileItemSerializer(many=True, help_text="What it replaced, newest first.")


class ProfilePersonSerializer(serializers.Serializer):
    name = serializers.CharField(allow_null=True)
    relation = serializers.CharField(allow_null=True)
    is_unclear = serializers.BooleanField(help_text="These facts are about one of several such people.")
    facts = ProfileFactSerializer(many=True)


class ProfileListSerializer(serializers.Serializer):
    name = serializers.CharField()
    items = ProfileItemSerializer(many=True, help_text="The open ones, oldest first.")


class ProfileSerializer(serializers.Serializer):
    text = serializers.CharField(help_text="All of it, readable.")
    facts = ProfileFactSerializer(many=True, help_text="With the lasting ones about people.")
    people = ProfilePersonSerializer(many=True)
    lists = ProfileListSerializer(many=True)


def _item(said: Sequence[Clause], workspaces: Mapping[int, str]) -> dict[str, Any]:
    return {
        "id": said[0].id,
        "text": said[0].text,
        "since": Moment().to_representation(min(each.since for each in said)),
        "sources": list(dict.fromkeys(each.memory.public_id for each in said)),
        "workspace": workspaces[said[0].memory.workspace_id],
    }


def _fact(entry: Entry, workspaces: Mapping[int, str]) -> dict[str, Any]:
    latest = entry.latest
    tags = {"kind": str(latest.kind or "note"), "topic": latest.topic, "pinned": latest.memory.pinned}
    past = {"is_in_doubt": entry.is_in_doubt, "history": [_item([each], workspaces) for each in entry.earlier]}
    return _item(entry.said, workspaces) | tags | past


class Profile(ApiView):
    @extend_schema(operation_id="profile", parameters=[ProfileQuery], responses=ProfileSerializer)
    def get(self, request: Request) -> Response:
        """What is true of you now, the people in your life, and your running lists. From your own workspaces."""
        scope = audience_of_program(scope_for(request), self.read_query(ProfileQuery).get("workspace")).profile
        overview, names = overview_of(scope), scope.names
        current = (each for each in overview.entries() if each.latest.kind != Kind.EVENT and not each.is_outdated)
        with timezone.override(scope.user.zone):
            text = as_text(overview)
        return Response(
            {
                "text": text,
                "facts": [_fact(each, names) for each in {each.latest.id: each for each in current}.values()],
                "people": [
                    {
                        "name": person.name or None,
                        "relation": person.relation or None,
                        "is_unclear": person.is_unclear,
                        "facts": [_fact(each, names) for each in person.facts],
                    }
                    for person in overview.people
                ],
                "lists": [
                    {"name": each.name, "items": [_item([item], names) for item in each.items]}
                    for each in overview.lists
                ],
            }
        )
