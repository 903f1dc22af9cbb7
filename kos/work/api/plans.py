"""`/v1/plans`. A plan is named by its date, by words such as `today`, or by its id."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.authentication import user_of
from accounts.models import User
from core.api.pagination import page, page_of
from core.api.views import ApiView
from kos.work import agenda, days, plans
from kos.work.api.serializers import PlanItemChangeSerializer, PlanItemSerializer, PlanQuery, PlanSerializer


def _with_more(user: User, day: date, items: Sequence[dict[str, Any]]) -> Response:
    plans.add_items(user=user, day=day, items=[plans.NewItem(**item) for item in items])
    return Response(PlanSerializer(agenda.agenda(user, day)).data, status=201)


class Plans(ApiView):
    @extend_schema(operation_id="plans_list", parameters=[PlanQuery], responses=page_of(PlanSerializer))
    def get(self, request: Request) -> Response:
        """The user's plans, the latest day first."""
        query, user = self.read_query(PlanQuery), user_of(request)
        first = max(query.get(name, days.FIRST) for name in ("date", "date_from"))
        last = min(query.get(name, days.LAST) for name in ("date", "date_to"))
        planned = agenda.planned_days(user, first, last)
        return page(request, planned, query, lambda shown: PlanSerializer(agenda.agendas(user, shown), many=True).data)

    @extend_schema(request=PlanSerializer, responses={201: PlanSerializer})
    def post(self, request: Request) -> Response:
        """Add items to a day's plan. One that is open there already is not added again."""
        body, user = self.read(PlanSerializer), user_of(request)
        return _with_more(user, body.get("date") or days.today_of(user), body["items"])


class OnePlan(ApiView):
    @extend_schema(responses=PlanSerializer)
    def get(self, request: Request, day: str) -> Response:
        """A day's plan, which may be empty. Today's includes the open items of earlier days."""
        user = user_of(request)
        return Response(PlanSerializer(agenda.agenda(user, agenda.get_day(user, day))).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, day: str) -> Response:
        """Delete the items that were put on this day. Those carried over stay."""
        user = user_of(request)
        plans.delete_plan(user=user, day=agenda.get_day(user, day))
        return Response(status=204)


class Items(ApiView):
    @extend_schema(request=PlanItemSerializer, responses={200: PlanItemSerializer, 201: PlanItemSerializer})
    def post(self, request: Request, day: str) -> Response:
        """Add one item. The status is 200 if it was there already."""
        user = user_of(request)
        when, item = agenda.get_day(user, day), plans.NewItem(**self.read(PlanItemSerializer))
        (added,) = plans.add_items(user=user, day=when, items=[item])
        return Response(PlanItemSerializer(added.line).data, status=201 if added.is_new else 200)


class OneItem(ApiView):
    @extend_schema(request=PlanItemChangeSerializer, responses=PlanItemSerializer)
    def patch(self, request: Request, day: str, id: str) -> Response:
        """Reword an item, tick it off, reorder it, or move it to another day."""
        user = user_of(request)
        when = agenda.get_day(user, day)
        line = plans.change_item(user=user, day=when, id=id, **self.read(PlanItemChangeSerializer))
        return Response(PlanItemSerializer(line).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, day: str, id: str) -> Response:
        """Remove an item."""
        user = user_of(request)
        plans.remove_item(user=user, day=agenda.get_day(user, day), id=id)
        return Response(status=204)
