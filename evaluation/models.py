from django.db import models
from django.urls import reverse


class Upload(models.Model):
    """A labelled set that waits for the worker. It is deleted once its runs have ended."""

    name = models.CharField(max_length=255)
    content = models.BinaryField()
    kept_until = models.DateTimeField(null=True, help_text="For a form that was refused, and may be sent again.")

    def __str__(self) -> str:
        return self.name


class HeadlineSet(models.Model):
    """The labelled set that staff chose for the dashboard's headline. There is one row at most."""

    dataset = models.CharField(max_length=255)
    digest = models.CharField(max_length=64, blank=True)

    def __str__(self) -> str:
        return self.dataset


class Run(models.Model):
    """One strategy scored on one labelled set. docs/evaluation.md lists the metrics of each kind."""

    class Kind(models.TextChoices):
        RETRIEVAL = "retrieval"
        GATES = "gates"  # whose `strategy` names the gate
        ROUTING = "routing"
        TOOLS = "tools"
        ANSWERS = "answers"
        CHAT = "chat"  # whose `strategy` is `answers` if the model wrote the replies

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (Status.QUEUED, Status.RUNNING)

    dataset = models.CharField(max_length=255)
    strategy = models.CharField(max_length=32)
    encoder = models.CharField(max_length=255)
    cross_validated = models.BooleanField(default=False)
    questions = models.PositiveIntegerField(default=0)
    metrics = models.JSONField(default=dict)  # one that is null or absent was not measured
    categories = models.JSONField(default=dict, help_text="recall@5 for each category of question.")
    created_at = models.DateTimeField(auto_now_add=True)

    kind = models.CharField(max_length=16, choices=Kind, default=Kind.RETRIEVAL)
    intervals = models.JSONField(default=dict)  # {metric: [low, high]}, at 95%
    samples = models.JSONField(default=dict)  # {metric: how many questions have it}
    by_category = models.JSONField(default=dict)  # {category: {"questions": number, metric: value}}
    confusions = models.JSONField(default=dict)  # {"level" | "domain" | "route": {expected: {chosen: number}}}
    policy = models.JSONField(default=dict)
    versions = models.JSONField(default=dict)
    warnings = models.JSONField(default=list)
    digest = models.CharField(max_length=64, blank=True)  # of the set: runs that share it can be compared
    judge = models.CharField(max_length=255, blank=True)
    sample = models.PositiveIntegerField(null=True)  # how many questions are drawn; None for all

    source = models.TextField(blank=True)  # the path that the worker reads, unless there is an upload
    upload = models.ForeignKey(Upload, models.SET_NULL, null=True, related_name="runs")
    status = models.CharField(max_length=16, choices=Status, default=Status.DONE)
    stage = models.CharField(max_length=255, blank=True)
    progress = models.FloatField(default=0)  # through that stage, from 0 to 1
    error = models.TextField(blank=True)
    alive_at = models.DateTimeField(null=True)  # when its process last reported
    finished_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        other = self.kind if self.strategy == "default" else f"{self.kind} ({self.strategy})"
        what = {"retrieval": self.strategy, "gates": f"the gate {self.strategy}"}.get(self.kind, other)
        return f"{what} on {self.dataset}"

    def sample_of(self, metric: str) -> int:
        return self.samples.get(metric, self.questions)

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE

    @property
    def doing(self) -> str:
        return "Waiting for the worker" if self.status == self.Status.QUEUED else self.stage or "Starting"

    @property
    def url(self) -> str:
        return reverse("admin:evaluation_run_change", args=[self.pk])

    @property
    def questions_url(self) -> str:
        """Add `&metric=NAME` for the worst first by that metric, and `&category=NAME` for one category."""
        return f"{reverse('admin:evaluation_scoredquestion_changelist')}?run={self.pk}"


class ScoredQuestion(models.Model):
    """One question of a run. It keeps its texts, since the set is in the store only while the run lasts."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="scored", db_index=False)
    number = models.PositiveIntegerField()  # its place in the set, which pairs it with another run's
    history = models.CharField(max_length=255, blank=True)
    category = models.CharField(max_length=255, blank=True)
    text = models.TextField()
    evidence = models.JSONField(default=list)  # [{"id", "text"}]
    found = models.JSONField(default=list)  # [{"id", "text", "score", "is_evidence", "is_given"}], best first
    level = models.PositiveSmallIntegerField(null=True)
    metrics = models.JSONField(default=dict)
    details = models.JSONField(default=dict)  # the answer and its judgements, or what was `expected` and `chosen`

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="question_once_in_a_run")]

    def __str__(self) -> str:
        return f"Question {self.number + 1} of {self.run}"

    @property
    def url(self) -> str:
        return reverse("admin:evaluation_scoredquestion_change", args=[self.pk])
