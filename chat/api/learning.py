"""Lets a user have their imported conversations read by the model, after seeing what that would cost."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.authentication import user_of
from chat import backlog
from core.api.fields import StrictInteger, StrictSerializer
from core.api.views import ApiView
from inference.llm import configuration


class LearningSerializer(serializers.Serializer):
    model = serializers.CharField(allow_null=True, help_text="The one that would read them.")
    status = serializers.CharField(help_text="idle, reading, or waiting (for tomorrow's budget).")
    done = serializers.IntegerField(help_text="Conversations read since the request.")
    left = serializers.IntegerField(help_text="Conversations still to read.")
    tokens = serializers.IntegerField(help_text="An estimate, for those that are left.")
    days = serializers.IntegerField(allow_null=True, help_text="Within the daily budget. Null if that is 0.")
    newest = serializers.IntegerField(help_text="Send it back to accept this estimate.")


class LearningRequestSerializer(StrictSerializer):
    newest = StrictInteger(min_value=0, max_value=2**63 - 1, help_text="From the estimate.")


class Learning(ApiView):
    @extend_schema(responses=LearningSerializer, tags=["chat"])
    def get(self, request: Request) -> Response:
        """What it would cost to have the model read your imported conversations, or how far it is."""
        self.read_query(StrictSerializer)
        user, endpoints = user_of(request), configuration.endpoints()
        asked = backlog.request_of(user)
        left = backlog.estimate(user, asked.newest if asked else None)
        is_running = asked is not None and left.conversations > 0
        fields = {
            "model": endpoints[0].name if endpoints else None,
            "status": ("waiting" if backlog.is_out_of_budget() else "reading") if is_running else "idle",
            "done": max(asked.conversations - left.conversations, 0) if asked else 0,
            "left": left.conversations,
            "tokens": left.tokens,
            "days": left.days,
            "newest": left.newest,
        }
        return Response(fields)

    @extend_schema(request=LearningRequestSerializer, responses=LearningSerializer, tags=["chat"])
    def post(self, request: Request) -> Response:
        """Accept the estimate. The conversations that it covered are sent to the model in the background."""
        newest = self.read(LearningRequestSerializer)["newest"]
        if not configuration.endpoints():
            raise ValidationError("No language model is set up.")
        backlog.start(user=user_of(request), newest=newest)
        return self.get(request)

    @extend_schema(responses={200: LearningSerializer}, tags=["chat"])
    def delete(self, request: Request) -> Response:
        """Stop after the conversation that is being read. What was learned stays."""
        backlog.stop(user=user_of(request))
        return self.get(request)
