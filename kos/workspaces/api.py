"""`/v1/workspaces`. A workspace is addressed by its id or its name."""

from typing import Any

from django.http import Http404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import sharing
from accounts.access import scope_of
from accounts.authentication import user_of
from accounts.models import Share, User, Workspace
from core.api.fields import StrictBoolean, StrictChoice, StrictSerializer, Text
from core.api.pagination import PageQuery, page, page_of
from core.api.views import ApiView
from core.cleaning import clean_text
from kos.workspaces import deletion, selectors
from memories.api.fields import Moment


@extend_schema_field(OpenApiTypes.STR)
class Access(StrictChoice):
    def get_attribute(self, share: Share) -> str:
        return "write" if share.can_write else "read"


class ShareSerializer(StrictSerializer):
    user = Text(max_length=150, help_text="A username.")
    access = Access(["read", "write"], required=False, help_text="read, which is the default, or write.")
    can_write = StrictBoolean(required=False, help_text="The same, as a flag.")

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        can_write = fields["access"] == "write" if "access" in fields else fields.get("can_write", False)
        if fields.get("can_write", can_write) != can_write:
            raise serializers.ValidationError({"can_write": "Contradicts access."})
        return {"guest": fields["user"], "can_write": can_write}


class WorkspaceContentsSerializer(serializers.Serializer):
    memories = serializers.IntegerField(help_text="Notes and messages.")
    conversations = serializers.IntegerField()
    pages = serializers.IntegerField()
    threads = serializers.IntegerField()
    files = serializers.IntegerField(help_text="Of imported vaults.")


class WorkspaceSerializer(StrictSerializer):
    id = serializers.CharField(read_only=True)
    name = Text(max_length=100, help_text="Someone else's is named owner/name.")
    owner = serializers.CharField(read_only=True)
    access = serializers.CharField(read_only=True, help_text="Yours: owner, write or read.")
    can_write = serializers.BooleanField(read_only=True)
    contents = WorkspaceContentsSerializer(read_only=True)
    shares = ShareSerializer(many=True, read_only=True, help_text="A guest sees only their own.")
    created_at = Moment(read_only=True)


class WorkspaceDeletionSerializer(StrictSerializer):
    confirm = Text(required=False, max_length=100, help_text="Its name. It may also be sent in the body.")


def _get_workspace(request: Request, id: str) -> Workspace:
    return sharing.get_workspace(user_of(request), clean_text(id))


def _overview(user: User, workspace: Workspace) -> selectors.Overview:
    grants = [grant for grant in scope_of(user).grants if grant.workspace_id == workspace.pk]
    for overview in selectors.overviews(user, grants):
        return overview
    raise Http404("There is no such workspace.")


class Workspaces(ApiView):
    @extend_schema(operation_id="workspaces_list", parameters=[PageQuery], responses=page_of(WorkspaceSerializer))
    def get(self, request: Request) -> Response:
        """The user's own workspaces, then those shared with them."""
        user, query = user_of(request), self.read_query(PageQuery)
        grants = selectors.sorted_grants(scope_of(user))
        return page(
            request, grants, query, lambda shown: WorkspaceSerializer(selectors.overviews(user, shown), many=True).data
        )

    @extend_schema(request=WorkspaceSerializer, responses={201: WorkspaceSerializer})
    def post(self, request: Request) -> Response:
        """Create a workspace."""
        user = user_of(request)
        workspace = sharing.create_workspace(user=user, **self.read(WorkspaceSerializer))
        return Response(WorkspaceSerializer(_overview(user, workspace)).data, status=201)


class OneWorkspace(ApiView):
    @extend_schema(responses=WorkspaceSerializer)
    def get(self, request: Request, id: str) -> Response:
        """One workspace."""
        return Response(WorkspaceSerializer(_overview(user_of(request), _get_workspace(request, id))).data)

    @extend_schema(request=WorkspaceSerializer, responses=WorkspaceSerializer)
    def patch(self, request: Request, id: str) -> Response:
        """Rename it. Its shares stay."""
        user, workspace = user_of(request), _get_workspace(request, id)
        sharing.rename_workspace(user=user, workspace=workspace, **self.read(WorkspaceSerializer))
        return Response(WorkspaceSerializer(_overview(user, workspace)).data)

    @extend_schema(parameters=[WorkspaceDeletionSerializer], responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        """Delete it, and forget all that is in it. Unless it is empty, `confirm` must be its name."""
        workspace = _get_workspace(request, id)
        fields = self.read_query(WorkspaceDeletionSerializer) | self.read(WorkspaceDeletionSerializer)
        deletion.delete_workspace(user=user_of(request), workspace=workspace, **fields)
        return Response(status=204)


class Shares(ApiView):
    @extend_schema(parameters=[PageQuery], responses=page_of(ShareSerializer))
    def get(self, request: Request, id: str) -> Response:
        """The users that it is shared with."""
        shares = _overview(user_of(request), _get_workspace(request, id)).shares
        return page(request, shares, self.read_query(PageQuery), lambda shown: ShareSerializer(shown, many=True).data)

    @extend_schema(request=ShareSerializer, responses={200: ShareSerializer, 201: ShareSerializer})
    def post(self, request: Request, id: str) -> Response:
        """Share it with a user. If it already is, this changes their access, and the status is 200."""
        workspace = _get_workspace(request, id)
        share, is_new = sharing.share(user=user_of(request), workspace=workspace, **self.read(ShareSerializer))
        return Response(ShareSerializer(share).data, status=201 if is_new else 200)


class OneShare(ApiView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str, username: str) -> Response:
        """End a user's access, at once. A guest leaves by naming themself."""
        sharing.revoke(user=user_of(request), workspace=_get_workspace(request, id), guest=clean_text(username))
        return Response(status=204)
