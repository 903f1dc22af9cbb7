"""Lists are `{"count", "next", "results"}`."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from core.api.fields import StrictSerializer


class PageQuery(StrictSerializer):
    limit = serializers.IntegerField(default=50, min_value=1, max_value=1000, help_text="Results a page.")
    offset = serializers.IntegerField(default=0, min_value=0, max_value=2**31)


def page(
    request: Request, rows: QuerySet | Sequence, query: dict[str, Any], present: Callable[[list], Any]
) -> Response:
    count, end = rows.count() if isinstance(rows, QuerySet) else len(rows), query["offset"] + query["limit"]
    following = replace_query_param(request.build_absolute_uri(), "offset", end) if end < count else None
    return Response({"count": count, "next": following, "results": present(list(rows[query["offset"] : end]))})


def page_of(item: type[serializers.Serializer]) -> serializers.Serializer:
    """The serializer of one page, for the OpenAPI schema."""
    fields: dict[str, serializers.Field] = {
        "count": serializers.IntegerField(),
        "next": serializers.URLField(allow_null=True),
        "results": item(many=True),
    }
    return inline_serializer(f"{item.__name__.removesuffix('Serializer')}Page", fields)
