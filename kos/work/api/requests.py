"""`/v1/requests`: the user's saved requests, each by its name."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.authentication import user_of
from core.api.pagination import PageQuery, page, page_of
from core.api.views import ApiView
from kos.work import saved_requests
from kos.work.api.serializers import NewSavedRequestSerializer, SavedRequestSerializer
from memories.api.views import scope_for
from memories.selectors import get_memory


class Requests(ApiView):
    @extend_schema(operation_id="requests_list", parameters=[PageQuery], responses=page_of(SavedRequestSerializer))
    def get(self, request: Request) -> Response:
        """The user's saved requests, by name."""
        saved, query = saved_requests.saved_by(user_of(request)), self.read_query(PageQuery)
        return page(request, saved, query, lambda shown: SavedRequestSerializer(shown, many=True).data)

    @extend_schema(request=NewSavedRequestSerializer, responses={201: SavedRequestSerializer})
    def post(self, request: Request) -> Response:
        """Save a request. The chat message `/name` then stands for its text."""
        body = self.read(NewSavedRequestSerializer)
        given = [get_memory(scope_for(request), body["message_id"]).pk] if "message_id" in body else []
        saved = saved_requests.save_request(user=user_of(request), name=body["name"], text=body["text"], given=given)
        return Response(SavedRequestSerializer(saved).data, status=201)


class OneRequest(ApiView):
    @extend_schema(responses=SavedRequestSerializer)
    def get(self, request: Request, name: str) -> Response:
        """One saved request."""
        return Response(SavedRequestSerializer(saved_requests.get_request(user_of(request), name)).data)

    @extend_schema(request=SavedRequestSerializer, responses=SavedRequestSerializer)
    def patch(self, request: Request, name: str) -> Response:
        """Rename it, or change its text."""
        body = self.read(SavedRequestSerializer, partial=True)
        saved = saved_requests.change_request(user=user_of(request), current=name, **body)
        return Response(SavedRequestSerializer(saved).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, name: str) -> Response:
        """Delete it."""
        saved_requests.delete_request(user=user_of(request), name=name)
        return Response(status=204)
