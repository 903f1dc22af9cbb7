from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Text
from core.api.pagination import PageQuery, page, page_of
from core.api.views import ApiView
from kos.images import selectors, services
from memories.api.views import scope_for
from memories.ids import memory_id


class ImageQuery(PageQuery):
    workspace = Text(required=False, max_length=300)


class ImageSerializer(serializers.Serializer):
    id = serializers.CharField()
    url = serializers.CharField()
    workspace = serializers.CharField()
    message = serializers.CharField(allow_null=True, help_text="The message that asked for it.")
    model = serializers.CharField()
    format = serializers.CharField(help_text="png, jpeg or webp.")
    created_at = serializers.DateTimeField()


def _present(image: Any, names: dict[int, str]) -> dict[str, Any]:
    return {
        "id": image.public_id,
        "url": image.url,
        "workspace": names[image.place],
        "message": image.question_id and memory_id(image.question_id),
        "model": image.model,
        "format": image.format,
        "created_at": image.created_at,
    }


class Images(ApiView):
    @extend_schema(operation_id="images_list", parameters=[ImageQuery], responses=page_of(ImageSerializer))
    def get(self, request: Request) -> Response:
        """List the images that tools made, newest first."""
        query = self.read_query(ImageQuery)
        scope = scope_for(request).within(query.get("workspace"))
        images = selectors.visible_images(scope)
        return page(request, images, query, lambda rows: [_present(row, scope.names) for row in rows])


class OneImage(ApiView):
    @extend_schema(responses={(200, "image/*"): OpenApiTypes.BINARY})
    def get(self, request: Request, id: str) -> HttpResponse:
        """The image itself."""
        image = selectors.get_image(scope_for(request), id)
        headers = {
            "Cache-Control": "private, no-cache",  # a browser asks each time, so that revoking takes effect at once
            "Content-Disposition": f'inline; filename="{image.public_id}.{image.format}"',
            "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
            "ETag": f'"{image.public_id}"',
        }
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return HttpResponse(status=304, headers=headers)
        return HttpResponse(bytes(image.content), content_type=f"image/{image.format}", headers=headers)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        """Delete an image, and the edits made from it."""
        scope = scope_for(request)
        services.delete_image(scope=scope, image=selectors.get_image(scope, id))
        return Response(status=204)
