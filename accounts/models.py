from dataclasses import dataclass
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models.functions import Lower


@cache
def timezone_names() -> list[str]:
    return sorted(available_timezones())


def validate_timezone(name: str) -> None:
    if name not in timezone_names():
        raise ValidationError(f"{name!r} is not a time zone. Use a name such as Europe/Berlin or UTC.")


@dataclass(frozen=True)
class Confinement:
    """The one workspace that a request may use. See `accounts.confinement`."""

    name: str  # as this user calls it; it may not exist yet
    bound_id: int | None = None  # its id, if the request's key is bound to it


@dataclass(frozen=True)
class KeyLimits:
    """The limits of the API key that authenticated a request. See `accounts.quotas`."""

    key_id: int
    requests_per_minute: int | None
    tokens_per_day: int | None


class User(AbstractUser):
    timezone = models.CharField("time zone", max_length=64, default="UTC", validators=[validate_timezone])
    always_write_answers = models.BooleanField(
        default=False, db_default=False, help_text="With a model connected, chat never answers by a quote."
    )

    # Set by authentication for one request, and never stored.
    confinement: Confinement | None = None
    key_limits: KeyLimits | None = None
    key_is_gateway = False
    is_read_only = False

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)


class ApiKey(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="keys")
    name = models.CharField(max_length=100)
    prefix = models.CharField(max_length=12, editable=False, help_text="The key's first characters.")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    gateway = models.BooleanField(
        default=False, help_text="For a client with users of its own. Each of them gets a separate account here."
    )
    workspace = models.ForeignKey(
        "Workspace",
        models.CASCADE,  # SET_NULL would widen the key to the whole account
        null=True,
        blank=True,
        related_name="+",
        help_text="The key sees and changes nothing outside it. Empty: the whole account.",
    )
    requests_per_minute = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1)], help_text="Empty: no limit."
    )
    tokens_per_day = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1)], help_text="Of the language model's. Empty: no limit."
    )
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True, editable=False)
    revoked_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name = "API key"
        constraints = [
            models.CheckConstraint(
                condition=models.Q(gateway=False) | models.Q(workspace=None),
                name="gateway_key_is_unbound",
                violation_error_message="A gateway key cannot be bound to a workspace.",
            )
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.prefix}…)"


class Connection(models.Model):
    """An app that a user has let into `/mcp` by OAuth. Its tokens stand for a key whose secret nobody has."""

    key = models.OneToOneField(ApiKey, models.CASCADE, related_name="connection")
    client = models.ForeignKey(settings.OAUTH2_PROVIDER_APPLICATION_MODEL, models.PROTECT, related_name="connections")
    token_family = models.UUIDField(unique=True, help_text="Shared by all its refresh tokens.")
    host = models.TextField(help_text="Where the user was sent back to.")
    is_read_only = models.BooleanField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Connection {self.pk}"


class Counter(models.Model):
    """A key's requests or tokens, or attempts to log in, within one window of time."""

    name = models.CharField(max_length=80, primary_key=True)
    used = models.BigIntegerField()
    ends_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class Invitation(models.Model):
    """A row is deleted when its link is used."""

    note = models.CharField(max_length=100, blank=True, help_text="Whom it is for. Only staff see this.")
    made_by = models.ForeignKey(User, models.CASCADE, related_name="+", editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField(editable=False)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Invitation {self.pk}"


class GatewayMember(models.Model):
    """The account of one user of a client. It belongs to the key's holder, so that the key can be replaced."""

    holder = models.ForeignKey(User, models.CASCADE, related_name="gateway_members", db_index=False)
    name = models.CharField(max_length=255, help_text="What the client calls this user.")
    user = models.OneToOneField(User, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["holder", "name"], name="gateway_member_name")]

    def __str__(self) -> str:
        return f"{self.name} through {self.holder}"


class Workspace(models.Model):
    owner = models.ForeignKey(User, models.CASCADE, related_name="workspaces")
    name = models.CharField(
        max_length=100, validators=[RegexValidator("/", "Must not hold a slash.", inverse_match=True)]
    )
    retention_days = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(36_500)],
        help_text="Memories older than this are forgotten, unless they are pinned. Empty: they are kept.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint("owner", Lower("name"), name="workspace_name_per_owner")]

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}"

    def name_for(self, user: User) -> str:
        return self.name if self.owner_id == user.pk else str(self)


class Share(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="shares")
    user = models.ForeignKey(User, models.CASCADE, related_name="shares")
    can_write = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "user"], name="one_share_per_user")]

    def __str__(self) -> str:
        return f"{self.workspace} with {self.user}"
