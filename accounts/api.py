"""`/api/v1/auth/*`: login, and the user's own keys."""

from django.contrib import auth
from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import keys, login_throttle
from accounts.access import scope_of
from accounts.authentication import user_of
from accounts.models import ApiKey, User, validate_timezone
from core.api.fields import Body, StrictBoolean, StrictInteger, StrictSerializer, Text
from core.api.pagination import PageQuery, page, page_of
from core.api.views import ApiView


class LoginSerializer(Body):
    username = Text(max_length=150)
    password = Text(max_length=4096, trim_whitespace=False)


class UserSerializer(serializers.ModelSerializer):
    workspaces = serializers.SerializerMethodField()

    class Meta:
        model = User
        fields = ("username", "timezone", "is_staff", "workspaces")

    def get_workspaces(self, user: User) -> list[str]:
        return sorted(scope_of(user).names.values())


def _limit(help_text: str) -> StrictInteger:
    return StrictInteger(default=None, allow_null=True, min_value=1, max_value=2**31 - 1, help_text=help_text)


class UserChangeSerializer(StrictSerializer):
    timezone = Text(max_length=64, validators=[validate_timezone], help_text="Such as Europe/Berlin.")


class BoundWorkspace(Text):
    def get_attribute(self, key: ApiKey) -> str | None:
        return key.workspace.name_for(key.user) if key.workspace else None


class KeySerializer(Body, serializers.ModelSerializer):
    name = Text(max_length=100, default="API key")
    gateway = StrictBoolean(
        default=False, help_text="For a client with several users, who each get an account. Staff only."
    )
    workspace = BoundWorkspace(
        default=None,
        allow_null=True,
        max_length=251,
        help_text="The key sees and changes nothing outside this workspace. Null: the whole account.",
    )
    requests_per_minute = _limit("Further requests get a 429. Null: no limit.")
    tokens_per_day = _limit("Language model tokens. Further requests get a 429. Null: no limit.")

    class Meta:
        model = ApiKey
        fields = (
            "id",
            "name",
            "gateway",
            "workspace",
            "requests_per_minute",
            "tokens_per_day",
            "prefix",
            "created_at",
            "last_used_at",
        )


class NewKeySerializer(KeySerializer):
    key = serializers.CharField(read_only=True, help_text="Shown only once.")

    class Meta:
        model = ApiKey
        fields = (*KeySerializer.Meta.fields, "key")


class Login(ApiView):
    authentication_classes = ()
    permission_classes = ()

    def get_authenticate_header(self, request: Request) -> str:
        return "Bearer"

    @extend_schema(request=LoginSerializer, responses=UserSerializer)
    def post(self, request: Request) -> Response:
        """Start a session. Later writes must send the `csrftoken` cookie back as `X-CSRFToken`."""
        given = self.read(LoginSerializer)
        login_throttle.begin_attempt(request._request, given["username"])
        user = auth.authenticate(request._request, **given)
        if user is None:
            raise AuthenticationFailed("The username or password is wrong.", "invalid_login")
        login_throttle.record_success(request._request, given["username"])
        auth.login(request._request, user)
        return Response(UserSerializer(user).data)


class Logout(ApiView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request) -> Response:
        """End the session."""
        auth.logout(request._request)
        return Response(status=204)


class Me(ApiView):
    @extend_schema(responses=UserSerializer)
    def get(self, request: Request) -> Response:
        """Who the key or session belongs to, and the workspaces that they may read."""
        return Response(UserSerializer(user_of(request)).data)

    @extend_schema(request=UserChangeSerializer, responses=UserSerializer)
    def patch(self, request: Request) -> Response:
        """Set the time zone in which dates, and words such as "yesterday", are read."""
        user = user_of(request)
        user.timezone = self.read(UserChangeSerializer)["timezone"]
        user.save(update_fields=["timezone"])
        return Response(UserSerializer(user).data)


class Keys(ApiView):
    @extend_schema(parameters=[PageQuery], responses=page_of(KeySerializer))
    def get(self, request: Request) -> Response:
        """The user's keys that have not been revoked."""
        query = self.read_query(PageQuery)
        return page(
            request, keys.active_keys(user_of(request)), query, lambda rows: KeySerializer(rows, many=True).data
        )

    @extend_schema(request=KeySerializer, responses={201: NewKeySerializer})
    def post(self, request: Request) -> Response:
        """Create a key."""
        key, secret = keys.create_key(user=user_of(request), **self.read(KeySerializer))
        return Response({**KeySerializer(key).data, "key": secret}, status=201)


class Key(ApiView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        """Revoke a key, at once."""
        if not keys.revoke_keys(keys.active_keys(user_of(request)).filter(pk=id)):
            raise Http404("There is no such key.")
        return Response(status=204)
