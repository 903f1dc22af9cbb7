"""`/v1/reminders` and `/v1/calendar`, and the calendar feed itself."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.authentication import user_of
from core.api.views import ApiView
from kos.work import feed, reminders
from kos.work.api.serializers import Day, TimeOfDay
from kos.work.models import CalendarFeed
from memories.api.fields import Moment


class ReminderSerializer(serializers.Serializer):
    id = serializers.CharField(source="item.public_id", help_text="The item's, which is on today's plan.")
    text = serializers.CharField(source="item.text")
    date = Day(source="item.plan.date")
    time = TimeOfDay(source="item.time")
    due_at = Moment()


class RemindersSerializer(serializers.Serializer):
    due = ReminderSerializer(many=True, help_text="The latest first.")
    next_in = serializers.FloatField(allow_null=True, help_text="Seconds until the next of today or tomorrow is due.")


class CalendarFeedSerializer(serializers.Serializer):
    created_at = Moment(allow_null=True, help_text="Null if there is no feed.")
    url = serializers.CharField(required=False, help_text="Given only once, when it is made.")


class Reminders(ApiView):
    @extend_schema(operation_id="reminders_list", responses=RemindersSerializer)
    def get(self, request: Request) -> Response:
        """The plan items whose time has come, and that are neither done nor dismissed."""
        pending, now = reminders.pending(user_of(request)), timezone.now()
        due = [each for each in reversed(pending) if each.due_at <= now]
        next_in = next(((each.due_at - now).total_seconds() for each in pending if each.due_at > now), None)
        return Response(RemindersSerializer({"due": due, "next_in": next_in}).data)


class OneReminder(ApiView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        """Dismiss a due item. It stays on the plan, and is due again only if it gets another day or time."""
        reminders.dismiss(user=user_of(request), id=id)
        return Response(status=204)


class Calendar(ApiView):
    @extend_schema(responses=CalendarFeedSerializer)
    def get(self, request: Request) -> Response:
        """Whether the user has a calendar feed."""
        stored = CalendarFeed.objects.filter(user=user_of(request)).first()
        return Response(CalendarFeedSerializer(stored or {"created_at": None}).data)

    @extend_schema(request=None, responses={201: CalendarFeedSerializer})
    def post(self, request: Request) -> Response:
        """Make the feed's address. Anyone who has it can read the open items. An earlier address stops working."""
        stored, path = feed.create_feed(user=user_of(request))
        url = (settings.RECOLLECT_URL or request.build_absolute_uri("/")).rstrip("/") + path
        return Response(CalendarFeedSerializer({"created_at": stored.created_at, "url": url}).data, status=201)

    @extend_schema(responses={204: None})
    def delete(self, request: Request) -> Response:
        """Revoke the address."""
        feed.revoke_feed(user=user_of(request))
        return Response(status=204)


@require_safe
@never_cache
def calendar_file(request: HttpRequest, secret: str) -> HttpResponse:
    return HttpResponse(feed.calendar_of(feed.owner_of(secret)), content_type="text/calendar; charset=utf-8")
