from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from chat.feedback import give_feedback
from core.api.fields import BoundedList, StrictBoolean, StrictInteger, StrictSerializer, Text
from core.api.views import ApiView
from memories.api.views import scope_for
from memories.selectors import get_memory


def _ids(help_text: str) -> serializers.ListField:
    return BoundedList(child=Text(max_length=100), required=False, max_length=100, help_text=help_text)


class FeedbackSerializer(StrictSerializer):
    message_id = Text(max_length=100)
    helpful = StrictBoolean(required=False, allow_null=True, help_text="Thumbs. Null takes them back.")
    rating = StrictInteger(required=False, allow_null=True, min_value=1, max_value=5, help_text="Of its conversation.")
    goal_met = StrictBoolean(required=False, allow_null=True, help_text="Whether its conversation got it done.")
    relevant = _ids("Memories that bear on the question.")
    irrelevant = _ids("Sources that do not.")


class GiveFeedback(ApiView):
    @extend_schema(request=FeedbackSerializer, responses=FeedbackSerializer, tags=["chat"])
    def post(self, request: Request) -> Response:
        """Say what you think of a reply, its sources or its conversation."""
        body, scope = self.read(FeedbackSerializer), scope_for(request)
        said = {name: value for name, value in body.items() if name != "message_id"}
        message = get_memory(scope, body["message_id"])
        if not said:
            raise serializers.ValidationError("Give at least one of helpful, rating, goal_met, relevant, irrelevant.")
        give_feedback(scope=scope, message=message, said=said)
        return Response(body)
