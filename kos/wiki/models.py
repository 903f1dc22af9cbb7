import re
from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.utils import timezone
from django.utils.http import int_to_base36

from accounts.models import User, Workspace
from memories.ids import memory_pk
from memories.models import Memory
from memories.wiki_hooks import Origin

MAX_TITLE_LENGTH = 200
MAX_PATH_LENGTH = 600


def page_pk(public: str) -> int | None:
    """A page shares its memory's primary key, so either public id is accepted."""
    return memory_pk(re.sub(r"^page_", "mem_", public))


class Page(models.Model):
    """The wiki's data about a memory of the type `page`. `kos.wiki.sync` keeps the two in step."""

    memory = models.OneToOneField(Memory, models.CASCADE, primary_key=True, related_name="page")
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="pages")
    title = models.CharField(max_length=MAX_TITLE_LENGTH)
    path = models.CharField(max_length=MAX_PATH_LENGTH, help_text="Its file in a vault, less .md.")
    aliases = ArrayField(models.TextField(), default=list)
    tags = ArrayField(models.TextField(), default=list)
    names = ArrayField(models.TextField(), help_text="All that a link may call it, folded.")
    version = models.PositiveIntegerField(default=1)
    origin = models.CharField(max_length=16, choices=Origin)
    editor = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [GinIndex(fields=["names"], name="page_names", fastupdate=False)]

    def __str__(self) -> str:
        return self.public_id  # never the title: the admin's log would keep it

    @property
    def public_id(self) -> str:
        return f"page_{int_to_base36(self.pk)}"

    @property
    def url(self) -> str:
        return f"/wiki/{self.public_id}"

    @property
    def content(self) -> str:
        return self.memory.content


class RevisionQuerySet(models.QuerySet["Revision"]):
    def visible_to(self, user: User) -> Self:
        """A request that is confined to a workspace sees only the revisions that all its members see."""
        own = models.Q() if user.confinement else models.Q(readers__contains=[user.pk])
        return self.filter(models.Q(readers=None) | own)


class Revision(models.Model):
    """A page as it was before an edit."""

    page = models.ForeignKey(Page, models.CASCADE, related_name="revisions", db_index=False)
    version = models.PositiveIntegerField()
    title = models.CharField(max_length=MAX_TITLE_LENGTH)
    content = models.TextField(blank=True)
    origin = models.CharField(max_length=16, choices=Origin)
    editor = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    updated_at = models.DateTimeField(help_text="When this version was written.")
    readers = ArrayField(
        models.BigIntegerField(), null=True, help_text="The only users who may read it. Empty: the page's readers."
    )

    objects = RevisionQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["page", "version"], name="revision_version")]

    def __str__(self) -> str:
        return f"version {self.version}"


class Link(models.Model):
    """One row for each distinct name that a page links to. A "held" link keeps its target after a rename."""

    source = models.ForeignKey(Page, models.CASCADE, related_name="links")
    target = models.ForeignKey(Page, models.SET_NULL, null=True, related_name="backlinks")
    written = models.TextField(help_text="The name as the page has it.")
    names = ArrayField(models.TextField(), help_text="What to look for among pages' names, in order.")
    is_held = models.BooleanField(
        default=False, help_text="Its target was renamed, and the text still has the old name."
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [GinIndex(fields=["names"], name="link_names", fastupdate=False)]

    def __str__(self) -> str:
        return f"Link {self.pk}"


class _WithoutContent(models.Manager["Attachment"]):
    """Django loads the rows that a deletion reaches, and these are megabytes each."""

    def get_queryset(self) -> models.QuerySet["Attachment"]:
        return super().get_queryset().defer("content")


class Attachment(models.Model):
    """A file of a vault, byte for byte. Only pages of its workspace can show it."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="attachments", db_index=False)
    path = models.CharField(max_length=MAX_PATH_LENGTH)
    names = ArrayField(models.TextField(), help_text="All that a link may call it, folded.")
    memories = models.ManyToManyField(Memory, related_name="+", help_text="The pages or notes that hold its text.")
    content = models.BinaryField()
    size = models.PositiveIntegerField()
    sha256 = models.CharField(max_length=64)
    updated_at = models.DateTimeField(default=timezone.now)

    objects = _WithoutContent()

    class Meta:
        base_manager_name = "objects"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["workspace", "path"], name="attachment_path")]
        indexes = [GinIndex(fields=["names"], name="attachment_names", fastupdate=False)]

    def __str__(self) -> str:
        return self.public_id

    @property
    def public_id(self) -> str:
        return f"file_{int_to_base36(self.pk)}"

    @property
    def url(self) -> str:
        return f"/v1/pages/files/{self.public_id}"

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]
