"""`/v1/pages/files`: its serializers and views."""

import re
from collections.abc import Sequence
from typing import Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Text
from core.api.pagination import PageQuery, page, page_of
from core.api.views import ApiView
from kos.wiki.api import WorkspaceQuery, moment
from kos.wiki.files import naming, selectors, services
from kos.wiki.models import MAX_PATH_LENGTH, Attachment
from memories.api.fields import Moment
from memories.api.views import scope_for

# An SVG that is opened by itself is a document. This gives it no script, no network and an origin of its own.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"
_RANGE = re.compile(r"bytes=([0-9]{1,12})-([0-9]{0,12})")


class FileQuery(WorkspaceQuery, PageQuery):
    q = Text(required=False, allow_blank=True, max_length=MAX_PATH_LENGTH, help_text="A part of the path.")


class WikiFileSerializer(serializers.Serializer):
    id = serializers.CharField()
    url = serializers.CharField()
    workspace = serializers.CharField()
    path = serializers.CharField()
    size = serializers.IntegerField(help_text="In bytes.")
    sha256 = serializers.CharField()
    updated_at = Moment()


class Files(ApiView):
    @extend_schema(operation_id="pages_files_list", parameters=[FileQuery], responses=page_of(WikiFileSerializer))
    def get(self, request: Request) -> Response:
        """List the pictures and other files of imported vaults, by path."""
        query = self.read_query(FileQuery)
        scope = scope_for(request).within(query.get("workspace"))

        def present(files: Sequence[Attachment]) -> list[dict[str, Any]]:
            return [
                {
                    "id": file.public_id,
                    "workspace": scope.names[file.workspace_id],
                    **{name: getattr(file, name) for name in ("url", "path", "size", "sha256")},
                    "updated_at": moment(file.updated_at),
                }
                for file in files
            ]

        return page(request, selectors.list_files(scope, query.get("q", "")), query, present)


def _part(request: Request, file: Attachment, etag: str) -> tuple[int, int] | None:
    """Players ask for parts in order to seek. Any other kind of range gets the whole file, as HTTP allows."""
    asked = _RANGE.fullmatch(request.headers.get("Range", ""))
    if not asked or request.headers.get("If-Range", etag) != etag:
        return None
    start, end = int(asked[1]), min(int(asked[2] or file.size) + 1, file.size)
    return (start, end) if start < end else None


class OneFile(ApiView):
    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
    def get(self, request: Request, id: str) -> HttpResponse:
        """The file itself. Pictures, sound and video are shown, and all else is a download."""
        file = selectors.get_file(scope_for(request), id)
        kind, etag = naming.media_type(file.path), f'"{file.sha256}"'
        headers = {
            "Accept-Ranges": "bytes",
            "Cache-Control": "private, no-cache",  # a browser asks each time, so that revoking takes effect at once
            "Content-Disposition": content_disposition_header(kind is None, file.name) or "",
            "Content-Security-Policy": _POLICY,
            "Content-Type": kind or "application/octet-stream",
            "ETag": etag,
            "X-Content-Type-Options": "nosniff",  # or else a file could be loaded as one of our own scripts
        }
        if request.headers.get("If-None-Match") == etag:
            return HttpResponse(status=304, headers=headers)
        if part := _part(request, file, etag):
            headers["Content-Range"] = f"bytes {part[0]}-{part[1] - 1}/{file.size}"
            return HttpResponse(selectors.content_of(file, *part), status=206, headers=headers)
        return HttpResponse(selectors.content_of(file), headers=headers)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        """Forget a file. Pages that show it stay, and so do the notes that hold its text."""
        scope = scope_for(request)
        services.delete_file(scope=scope, file=selectors.get_file(scope, id))
        return Response(status=204)
