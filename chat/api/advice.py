from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from chat.events import present_hits
from core.api.views import ApiView
from memories.api.views import scope_for
from routing.api.serializers import SuggestSerializer
from routing.levels import recall
from routing.policy import policy_for
from routing.types import Context


class Advice(ApiView):
    @extend_schema(request=SuggestSerializer, responses=OpenApiTypes.OBJECT, tags=["chat"])
    def post(self, request: Request) -> Response:
        """The protocol's `suggest`, as `{memories}`. Nobody asked for it, so it is not traced, and saves no tokens."""
        body = self.read(SuggestSerializer)
        scope = scope_for(request).within(body.get("workspace"))
        answer = recall.suggest(Context(scope, policy=policy_for(scope.user)), body["context"], body["limit"])
        return Response({"memories": present_hits(answer.sources, scope)})
