from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.utils import timezone
from pgvector.django import HalfVectorField

from accounts.models import User, Workspace
from core.ids import public_id

MAX_TITLE_LENGTH = 200
MAX_ITEM_LENGTH = 500
MAX_NOTE_LENGTH = 10_000
MAX_DOMAIN_LENGTH = 100
MAX_NAME_LENGTH = 40
MAX_REQUEST_LENGTH = 4000


class Status(models.TextChoices):
    ACTIVE = "active"
    PAUSED = "paused"
    CLOSED = "closed"


class DerivedText(models.Model):
    """A row whose text a model may have taken from memories. Forgetting finds it through `given`."""

    given = ArrayField(models.BigIntegerField(), default=list, blank=True, help_text="The memories that it drew on.")

    class Meta:
        abstract = True


class Thread(DerivedText):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="threads", db_index=False)
    title = models.CharField(max_length=MAX_TITLE_LENGTH)
    status = models.CharField(max_length=8, choices=Status, default=Status.ACTIVE)
    description = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["workspace", "status", "-updated_at"], name="thread_recent")]

    def __str__(self) -> str:
        return self.title

    @property
    def public_id(self) -> str:
        return public_id("thread", self.pk)

    @property
    def owner_id(self) -> int:
        return self.workspace.owner_id

    @property
    def url(self) -> str:
        return f"/threads/{self.public_id}"


class NoteQuerySet(models.QuerySet["Note"]):
    def visible_to(self, user: User | None) -> Self:
        """Without a user, or in a request that is confined to a workspace, only the notes that all members see."""
        own = models.Q(author=user) if user and not user.confinement else models.Q()
        return self.filter(models.Q(private=False) | own)


class Note(DerivedText):
    """One entry in a thread's log."""

    thread = models.ForeignKey(Thread, models.CASCADE, related_name="notes", db_index=False)
    author = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    text = models.TextField()
    automatic = models.BooleanField(default=False, help_text="It records what a workflow changed.")
    links = models.JSONField(default=list, blank=True, help_text="The title and address of each thing changed.")
    private = models.BooleanField(
        default=False, db_default=False, help_text="It names things outside the workspace, so only its author sees it."
    )
    created_at = models.DateTimeField(default=timezone.now)

    objects = NoteQuerySet.as_manager()

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["thread", "-created_at", "-id"], name="note_latest"),
            GinIndex(fields=["given"], name="note_given"),
        ]

    def __str__(self) -> str:
        return self.public_id

    @property
    def public_id(self) -> str:
        return public_id("note", self.pk)


class Plan(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="plans", db_index=False)
    date = models.DateField(help_text="In the user's own zone.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "date"], name="one_plan_a_day")]

    def __str__(self) -> str:
        return f"Plan for {self.date}"

    @property
    def public_id(self) -> str:
        return public_id("plan", self.pk)

    @property
    def owner_id(self) -> int:
        return self.user_id


class Item(DerivedText):
    """An item stays in its own plan. Carrying it over happens on reading, so no job has to run."""

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="items")
    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    text = models.CharField(max_length=MAX_ITEM_LENGTH)
    time = models.TimeField(null=True, blank=True, help_text="On the day of its plan, by the user's clock.")
    dismissed = models.BooleanField(default=False, db_default=False, help_text="It was due, and the user has seen it.")
    position = models.BigIntegerField(help_text="Among all the user's items, so that it holds when carried over.")
    done_on = models.DateField(null=True, blank=True, help_text="Never before the day of its plan.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["user", "done_on"], name="item_open"),
            GinIndex(fields=["given"], name="item_given"),
        ]

    def __str__(self) -> str:
        return self.public_id

    @property
    def public_id(self) -> str:
        return public_id("item", self.pk)

    @property
    def done(self) -> bool:
        return self.done_on is not None


class CalendarFeed(models.Model):
    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    digest = models.CharField(max_length=64, unique=True, help_text="Of the secret in its address.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Calendar feed of {self.user}"


class SavedRequest(DerivedText):
    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=MAX_NAME_LENGTH, help_text="In lower case, without the slash.")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["user", "name"], name="one_request_a_name")]

    def __str__(self) -> str:
        return public_id("request", self.pk)


class SearchEntry(models.Model):
    """What makes one note or one plan item searchable. It is deleted with it."""

    note = models.OneToOneField(Note, models.CASCADE, null=True, related_name="entry")
    item = models.OneToOneField(Item, models.CASCADE, null=True, related_name="entry")
    terms = ArrayField(models.TextField())
    encoder = models.CharField(max_length=255)
    vector = HalfVectorField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Search entry {self.pk}"


class Session(DerivedText):
    """What a user is working on, across conversations."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    focus = models.CharField(
        max_length=MAX_TITLE_LENGTH, blank=True, help_text="Empty if it is just the thread's title."
    )
    thread = models.ForeignKey(Thread, models.SET_NULL, null=True, blank=True, related_name="+")
    domain = models.CharField(max_length=MAX_DOMAIN_LENGTH, blank=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name = "session state"

    def __str__(self) -> str:
        return f"Session state of {self.user}"

    @property
    def public_id(self) -> str:
        return f"session_{self.pk}"

    @property
    def owner_id(self) -> int:
        return self.user_id
