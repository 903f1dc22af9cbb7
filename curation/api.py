"""`DELETE /v1/account`."""

from dataclasses import asdict

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.authentication import user_of
from core.api.fields import StrictSerializer, Text
from core.api.views import ApiView
from curation import account_deletion
from memories.deletion.forgetting import BACKUPS


class AccountTokenSerializer(StrictSerializer):
    token = Text(required=False, max_length=200, help_text="From an earlier answer. It may also be sent in the body.")


class AccountDeletionSerializer(serializers.Serializer):
    memories = serializers.IntegerField(required=False)
    pages = serializers.IntegerField(required=False)
    conversations = serializers.IntegerField(required=False)
    workspaces = serializers.IntegerField(required=False)
    messages_elsewhere = serializers.IntegerField(required=False, help_text="Your chat messages in others' workspaces.")
    guests = serializers.IntegerField(required=False, help_text="People who would lose a shared workspace.")
    gateway_members = serializers.IntegerField(required=False, help_text="Accounts that would go with yours.")
    token = serializers.CharField(required=False, help_text="Good for 30 minutes.")
    deleted = serializers.IntegerField(required=False, help_text="With a token: the number of memories deleted.")
    notice = serializers.CharField()


class Account(ApiView):
    @extend_schema(parameters=[AccountTokenSerializer], responses={200: AccountDeletionSerializer})
    def delete(self, request: Request) -> Response:
        """Preview the deletion of your account. Send the token back to delete it."""
        user = user_of(request)
        token = (self.read_query(AccountTokenSerializer) | self.read(AccountTokenSerializer)).get("token")
        if token is None:
            account_deletion.check_may_leave(user)
            inventory = asdict(account_deletion.inventory(user))
            return Response(inventory | {"token": account_deletion.make_token(user), "notice": BACKUPS})
        account_deletion.check_token(user, token)
        return Response({"deleted": account_deletion.delete_account(actor=user, user=user), "notice": BACKUPS})
