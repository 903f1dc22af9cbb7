"""`/v1/kos/session` and `/v1/kos/context`."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.audience import audience_of
from core.api.views import ApiView
from kos.work import context, selectors, session
from kos.work.api.serializers import (
    ActiveThreadSerializer,
    ContextQuery,
    KosContextSerializer,
    SessionStateSerializer,
    TodaySerializer,
)
from kos.work.days import today_of
from memories.api.views import scope_for

_changing = extend_schema(request=SessionStateSerializer, responses=SessionStateSerializer)


class SessionState(ApiView):
    @extend_schema(responses=SessionStateSerializer)
    def get(self, request: Request) -> Response:
        """The user's focus and domain."""
        return Response(SessionStateSerializer(selectors.state_of(scope_for(request))).data)

    def _store(self, request: Request, **defaults: str) -> Response:
        parts = defaults | {name: text or "" for name, text in self.read(SessionStateSerializer).items()}
        state = session.set_state(scope=scope_for(request), focus=parts.get("focus"), domain=parts.get("domain"))
        return Response(SessionStateSerializer(state).data)

    @_changing
    def patch(self, request: Request) -> Response:
        """Change the given parts. Null clears one. The focus may be a thread's id, or words of its title."""
        return self._store(request)

    @_changing
    def post(self, request: Request) -> Response:
        """The same as PATCH."""
        return self._store(request)

    @_changing
    def put(self, request: Request) -> Response:
        """Set the given parts, and clear the others."""
        return self._store(request, focus="", domain="")

    @extend_schema(responses={204: None})
    def delete(self, request: Request) -> Response:
        """Clear both."""
        session.set_state(scope=scope_for(request), focus="", domain="")
        return Response(status=204)


class Context(ApiView):
    @extend_schema(parameters=[ContextQuery], responses=KosContextSerializer)
    def get(self, request: Request) -> Response:
        """What the assistant is told: session state, up to 8 active threads, and up to 20 items of today's plan."""
        scope = scope_for(request)
        audience = audience_of(scope, named=self.read_query(ContextQuery).get("workspace"))
        told = context.load(audience.scope, personal=audience.is_told_the_plan)
        return Response(
            {
                "session": {"focus": told.focus, "domain": told.domain, "thread": told.focus_thread},
                "threads": ActiveThreadSerializer(told.threads, many=True).data,
                "plan": TodaySerializer({"date": today_of(scope.user), "items": told.plan}).data,
            }
        )
