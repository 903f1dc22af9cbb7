"""`POST /v1/forget`."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.audience import Audience, audience_of
from core.api.fields import BoundedList, StrictBoolean, StrictInteger, Text
from core.api.views import ApiView
from memories.api.fields import MAX_TOPIC_CHARS, Moment
from memories.api.serializers import MAX_MEMORIES, FilterSerializer, MemorySerializer, filters_from, present_memory
from memories.api.views import scope_for
from memories.deletion import offers, previews, records
from memories.deletion.forgetting import BACKUPS
from memories.deletion.plans import Effect
from memories.deletion.selection import Selection, select, select_named
from memories.models import Memory
from memories.selectors import get_memory

_WITH_A_TOKEN = {"token", "ids", "preview", "offset", "whole"}


class Changed(exceptions.APIException):
    status_code = 409
    default_code = "preview_changed"


class ForgetSerializer(FilterSerializer):
    query = Text(required=False, max_length=MAX_TOPIC_CHARS, help_text="A subject, sought by words and by meaning.")
    q = Text(required=False, max_length=MAX_TOPIC_CHARS, help_text="The text holds every word.")
    everything = StrictBoolean(required=False, help_text="All in your own workspaces.")
    token = Text(required=False, max_length=100, help_text="From a preview. Deletes what is ticked in it.")
    ids = BoundedList(
        child=Text(max_length=100),
        required=False,
        max_length=10 * MAX_MEMORIES,
        help_text="With a token: tick just these. Alone: preview these memories.",
    )
    whole = BoundedList(
        child=Text(max_length=100),
        required=False,
        max_length=10 * MAX_MEMORIES,
        help_text="With `preview`: these memories go whole, and not just their clauses on the subject.",
    )
    preview = StrictBoolean(
        required=False, help_text="With a token: show it again, with those ticks, and delete nothing."
    )
    offset = StrictInteger(
        required=False, min_value=0, max_value=10**9, help_text="With `preview`: where its lists start."
    )

    def validate(self, filters: dict[str, Any]) -> dict[str, Any]:
        given = {name for name, value in filters.items() if value or (name, value) == ("current", False)}
        if not given:
            raise serializers.ValidationError("Say what to forget: a query, a filter, ids, everything, or a token.")
        if "token" in given and given - _WITH_A_TOKEN:
            raise serializers.ValidationError({"token": "Takes no query or filter. It deletes just what was listed."})
        if "token" not in given and given & _WITH_A_TOKEN and given != {"ids"}:
            raise serializers.ValidationError(
                "`preview`, `offset` and `whole` need a token, and `ids` takes no filter."
            )
        if "preview" not in given and (misplaced := given & {"offset", "whole"}):
            raise serializers.ValidationError(dict.fromkeys(sorted(misplaced), "Needs `preview`."))
        return super().validate(filters)


class RecordSerializer(serializers.Serializer):
    id = serializers.CharField()
    kind = serializers.CharField(help_text="page_line, page_version, item, note, thread, description or focus.")
    label = serializers.CharField()  # type: ignore[assignment]
    content = serializers.CharField()
    timestamp = Moment()
    ticked = serializers.BooleanField()


class EffectSerializer(serializers.Serializer):
    kind = serializers.CharField()
    id = serializers.CharField(allow_null=True)
    text = serializers.CharField()


class ForgottenSerializer(serializers.Serializer):
    memories = MemorySerializer(many=True, required=False, help_text="Ticked, so they would go.")
    unticked = MemorySerializer(many=True, required=False, help_text="Doubtful or unticked, so they would stay.")
    partial = serializers.ListField(  # type: ignore[assignment]
        child=serializers.CharField(),
        required=False,
        help_text="The ids of the memories that lose only some clauses. In a preview, their `content` is just those.",
    )
    related = MemorySerializer(many=True, required=False, help_text="Replies, quotes and summaries that would go too.")
    records = RecordSerializer(many=True, required=False, help_text="Texts on pages, threads and the plan.")
    effects = EffectSerializer(many=True, help_text="Every other change.")
    count = serializers.IntegerField(required=False, help_text="How many memories are ticked.")
    derived = serializers.IntegerField(required=False, help_text="How many go with them, also where you cannot read.")
    versions = serializers.IntegerField(required=False, help_text="Earlier versions of other pages that would go.")
    next_offset = serializers.IntegerField(required=False, allow_null=True, help_text="If a list has over 1,000.")
    token = serializers.CharField(required=False, help_text="Deletes once, within 30 minutes.")
    url = serializers.CharField(required=False, help_text="The page that shows this preview, after a login.")
    deleted = serializers.IntegerField(required=False, help_text="After a token: how many went, whole or in part.")
    notice = serializers.CharField()


def _present_effect(effect: Effect) -> dict[str, Any]:
    return {"kind": effect.kind.value, "id": effect.public_id, "text": effect.text}


def _present(audience: Audience, preview: previews.Preview) -> dict[str, Any]:
    names = audience.scope.names

    def memories(entries: list[previews.Entry], *, ticked: bool = True) -> list[dict[str, Any]]:
        return [
            present_memory(each.item, names) | {"content": each.text}
            for each in entries
            if isinstance(each.item, Memory) and each.is_ticked == ticked
        ]

    others = [
        vars(each.item) | {"id": each.item.public_id, "ticked": each.is_ticked}
        for each in preview.entries
        if not isinstance(each.item, Memory)
    ]
    hidden = [{"kind": "hidden", "id": None, "text": preview.hidden_text}] if preview.hidden else []
    return {
        "memories": memories(preview.entries),
        "unticked": memories(preview.entries, ticked=False),
        "partial": [each.item.public_id for each in preview.entries if each.cut],
        "related": memories(preview.related),
        "records": [RecordSerializer(each).data for each in others],
        "effects": [*map(_present_effect, preview.effects), *hidden],
        "count": preview.count,
        "derived": preview.derived_count,
        "versions": len(records.pks_of("rev", preview.plan.record_ids)),
        "next_offset": preview.next_offset,
        "token": preview.token,
        "url": preview.url,
        "notice": previews.NOTICE,
    }


def _selection(audience: Audience, body: dict[str, Any]) -> Selection:
    if body.get("ids"):
        return select_named(audience.scope, [get_memory(audience.scope, each).pk for each in body["ids"]])
    return select(audience, filters_from(body), body.get("query", ""), body.get("workspace"))


class Forget(ApiView):
    @extend_schema(request=ForgetSerializer, responses=ForgottenSerializer)
    def post(self, request: Request) -> Response:
        """Show what a query or filters would forget, deleting nothing. Sending back the token deletes just that."""
        body, audience = self.read(ForgetSerializer), audience_of(scope_for(request))
        if "token" not in body:
            offer = offers.propose(scope=audience.scope, selection=_selection(audience, body))
        elif body.get("preview"):
            offer = offers.get_offer(audience.scope, body["token"])
            if "ids" in body:
                offers.set_ticks(offer, body["ids"])
            if "whole" in body:
                offers.set_whole(offer, body["whole"])
        else:
            return Response(self._delete(audience, body))
        return Response(_present(audience, previews.preview(audience, offer, body.get("offset", 0), MAX_MEMORIES)))

    def _delete(self, audience: Audience, body: dict[str, Any]) -> dict[str, Any]:
        try:
            plan = offers.accept(scope=audience.scope, token=body["token"], ticked=body.get("ids"))
        except offers.PreviewChanged as error:
            raise Changed(f'{error} Send the token with "preview": true.') from None
        effects = [*map(_present_effect, previews.visible_effects(audience, plan))]
        return {"deleted": len(plan.touched), "effects": effects, "notice": BACKUPS}
