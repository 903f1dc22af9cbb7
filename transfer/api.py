import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable
from typing import IO, Any, cast

from django.core.handlers.asgi import ASGIRequest
from django.db import connection
from django.http import FileResponse, HttpResponseBase, QueryDict
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import APIException, ValidationError
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.authentication import user_of
from core.api.errors import TooLarge
from core.api.fields import StrictSerializer
from core.api.pagination import PageQuery, page, page_of
from core.api.views import ApiView
from transfer import selectors
from transfer.archive.writer import write_archive
from transfer.importer import runner
from transfer.importer.services import answer_question, import_upload
from transfer.models import Status
from transfer.serializers import MAX_UPLOAD_BYTES, AnswerSerializer, ImportSerializer, UploadSerializer

_BLOCK_BYTES = 2**18


class NotMultipart(APIException):
    status_code = 415
    default_code = "unsupported_media_type"
    default_detail = "Send multipart/form-data with a `file`, as with `curl -F file=@export.zip`."


def upload_too_large() -> TooLarge:
    limit = MAX_UPLOAD_BYTES // 2**30
    return TooLarge(f"The file is larger than {limit} GB. Leave out its images, or use the import command.")


class Imports(ApiView):
    parser_classes = [MultiPartParser]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        if int(request.META.get("CONTENT_LENGTH") or 0) > MAX_UPLOAD_BYTES:
            raise upload_too_large()
        super(ApiView, self).initial(request, *args, **kwargs)  # skips ApiView's size limit for JSON

    @extend_schema(operation_id="imports_list", parameters=[PageQuery], responses=page_of(ImportSerializer))
    def get(self, request: Request) -> Response:
        """List your imports, newest first."""
        jobs = selectors.list_imports(user_of(request))
        return page(request, jobs, self.read_query(PageQuery), lambda rows: ImportSerializer(rows, many=True).data)

    @extend_schema(request=UploadSerializer, responses={202: ImportSerializer})
    def post(self, request: Request) -> Response:
        """Import a file in the background. Its format is detected from its content."""
        if not request.content_type.lower().startswith("multipart/form-data"):
            raise NotMultipart
        sent = dict(request.query_params.lists())
        for name, values in cast(QueryDict, request.data).lists():
            sent[name] = [*sent.get(name, ()), *values]
        names = {"me": sent.pop("me")} if "me" in sent else {}
        if repeated := [name for name, values in sent.items() if len(values) > 1]:
            raise ValidationError({repeated[0][:100]: "Must be given only once."})
        given = self.read(UploadSerializer, {name: value for name, (value,) in sent.items()} | names)
        job = import_upload(
            user=user_of(request),
            file=given["file"],
            name=given["file"].name,
            workspace=given.get("workspace"),
            with_forgotten=given["include_forgotten"],
            date_order=given["date_order"],
            confirm=given["confirm"],
            me=given.get("me"),
        )
        return Response(ImportSerializer(job).data, status=202, headers={"Location": f"/v1/imports/{job.public_id}"})


class OneImport(ApiView):
    @extend_schema(responses=ImportSerializer)
    def get(self, request: Request, id: str) -> Response:
        """An import's progress, and what it has added."""
        return Response(ImportSerializer(selectors.get_import(user_of(request), id)).data)

    @extend_schema(request=AnswerSerializer, responses=ImportSerializer)
    def patch(self, request: Request, id: str) -> Response:
        """Answer the question of an import that is `waiting`. It continues with the uploaded file."""
        answer_question(job=selectors.get_import(user_of(request), id), **self.read(AnswerSerializer, request.data))
        return self.get(request, id)

    @extend_schema(responses=ImportSerializer)
    def delete(self, request: Request, id: str) -> Response:
        """Cancel an import. What it has stored is kept, and one that is already embedding runs to its end."""
        runner.end(selectors.get_import(user_of(request), id), Status.CANCELLED)
        return self.get(request, id)


class Export(ApiView):
    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request) -> HttpResponseBase:
        """All that you own, as one zip that `POST /v1/imports` reads back."""
        self.read_query(StrictSerializer)
        user = user_of(request)
        return zip_download(request, "recollect", lambda file: write_archive(user=user, file=file))


def zip_download(request: Request, name: str, write: Callable[[IO[bytes]], object]) -> HttpResponseBase:
    # Written to a file first, so that a slow download holds no connection or snapshot. The response closes it.
    file = tempfile.TemporaryFile()  # noqa: SIM115
    write(file)
    file.seek(0)
    name = f"{name}-{timezone.localdate(timezone=user_of(request).zone)}.zip"
    response = FileResponse(file, as_attachment=True, filename=name, content_type="application/zip")
    response["Cache-Control"] = "no-store"
    if isinstance(request._request, ASGIRequest):  # ASGI would read a synchronous iterator into memory
        connection.close()
        response.streaming_content = _blocks(file)
    return response


async def _blocks(file: IO[bytes]) -> AsyncIterator[bytes]:
    with file:
        while block := await asyncio.to_thread(file.read, _BLOCK_BYTES):
            yield block
