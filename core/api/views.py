import io
from typing import Any, cast

from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest
from rest_framework.exceptions import ParseError, ValidationError
from rest_framework.request import Request
from rest_framework.serializers import Serializer
from rest_framework.views import APIView

from core.api.errors import TooLarge


class ApiView(APIView):
    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Request:
        # DRF treats a body without Content-Length as empty. Django has already spooled all of it, so measure it.
        if isinstance(request, ASGIRequest) and "CONTENT_LENGTH" not in request.META:
            body = cast(Any, request)._stream
            request.META["CONTENT_LENGTH"] = str(body.seek(0, io.SEEK_END))
            body.seek(0)
        return super().initialize_request(request, *args, **kwargs)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        if int(request.META.get("CONTENT_LENGTH") or 0) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            raise TooLarge
        super().initial(request, *args, **kwargs)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)  # JSON, whatever Accept says

    def read(self, serializer_class: type[Serializer], data: Any = None, **options: Any) -> Any:
        """The request's body, or `data`, validated against `serializer_class`."""
        data = self.request.data if data is None else data
        if data is None:
            raise ParseError("Expected a JSON object, but got null.")
        if not data and not isinstance(data, list | str | int | float):
            data = {}  # DRF gives a QueryDict for an empty body, and reads those as HTML forms
        serializer = serializer_class(data=data, context={"user": self.request.user}, **options)
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data

    def read_query(self, serializer_class: type[Serializer]) -> Any:
        """The query string, validated against `serializer_class`."""
        for name, values in self.request.query_params.lists():
            if len(values) > 1:  # keeping just one would give a wrong answer
                raise ValidationError({name[:100]: "Must be given only once."})
        return self.read(serializer_class, self.request.query_params.dict())
