from django.db import connection
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core import executors
from core.api.views import ApiView


class HealthSerializer(serializers.Serializer):
    status = serializers.CharField(help_text="`ok`, or `busy` while any work waits for a thread.")
    queued = serializers.IntegerField(required=False)
    longest_wait_ms = serializers.IntegerField(required=False)


class Health(ApiView):
    authentication_classes = ()
    permission_classes = ()

    @extend_schema(responses=HealthSerializer)
    def get(self, request: Request) -> Response:
        """Answers 200 once requests can be served, and 503 while the database cannot be reached."""
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
        if not (load := executors.load()).queued:
            return Response({"status": "ok"})
        return Response({"status": "busy", "queued": load.queued, "longest_wait_ms": round(1000 * load.longest_wait)})
