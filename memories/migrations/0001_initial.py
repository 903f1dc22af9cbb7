import django.db.models.deletion
import pgvector.django
import pgvector.django.halfvec
from django.conf import settings
from django.db import migrations, models

import memories.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        pgvector.django.VectorExtension(),
        migrations.CreateModel(
            name="FittedRanker",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("encoder", models.CharField(max_length=255)),
                ("fitted_on", models.TextField()),
                ("weights", models.JSONField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="IndexSize",
            fields=[
                (
                    "workspace",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="index_size",
                        serialize=False,
                        to="accounts.workspace",
                    ),
                ),
                ("passages", models.BigIntegerField(default=0)),
                ("terms", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("external_id", models.CharField(blank=True, max_length=255, null=True)),
                ("title", models.CharField(blank=True, max_length=500)),
                (
                    "opening",
                    models.CharField(
                        editable=False,
                        help_text="A hash of the first message, to know a resent conversation by.",
                        max_length=64,
                    ),
                ),
                ("next_position", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(help_text="The time of its earliest message.")),
                ("updated_at", models.DateTimeField(help_text="The time of its latest message.")),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="conversations",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="conversations",
                        to="accounts.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Memory",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("note", "Note"),
                            ("pattern", "Pattern"),
                            ("procedure", "Procedure"),
                            ("message", "Message"),
                            ("page", "Page"),
                            ("summary", "Summary"),
                        ],
                        default="note",
                        max_length=16,
                    ),
                ),
                ("content", models.TextField()),
                ("timestamp", models.DateTimeField()),
                ("metadata", models.JSONField(blank=True, default=dict, validators=[memories.models.validate_object])),
                ("external_id", models.CharField(blank=True, max_length=255, null=True)),
                ("position", models.PositiveIntegerField(blank=True, null=True)),
                ("role", models.CharField(blank=True, max_length=16, null=True)),
                ("speaker", models.CharField(blank=True, max_length=100, null=True)),
                ("anchor", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("length", models.PositiveIntegerField(editable=False)),
                ("traits", models.PositiveSmallIntegerField(editable=False)),
                (
                    "conversation",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="memories.conversation",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memories",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "sources",
                    models.ManyToManyField(
                        blank=True,
                        help_text="It is forgotten with any of these.",
                        related_name="derived",
                        to="memories.memory",
                    ),
                ),
                (
                    "superseded_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="supersedes",
                        to="memories.memory",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memories",
                        to="accounts.workspace",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "memories",
                "permissions": [("read_others", "Can read other people's memories in the admin")],
            },
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("ordinal", models.PositiveSmallIntegerField()),
                ("start", models.PositiveIntegerField()),
                ("end", models.PositiveIntegerField()),
                ("term_count", models.PositiveSmallIntegerField()),
                ("encoder", models.CharField(max_length=255)),
                ("vector", pgvector.django.halfvec.HalfVectorField()),
                (
                    "memory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="passages",
                        to="memories.memory",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Posting",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "memory_id", "passage", "term", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("passage", models.PositiveSmallIntegerField()),
                ("term", models.TextField(db_collation="C")),
                ("workspace_id", models.BigIntegerField()),
                ("conversation_id", models.BigIntegerField()),
                ("frequency", models.PositiveSmallIntegerField()),
                ("length", models.PositiveSmallIntegerField()),
                (
                    "memory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="postings",
                        to="memories.memory",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["owner", "-updated_at"], name="conversation_owner_time"),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["opening"], name="conversation_opening"),
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(fields=("workspace", "external_id"), name="conversation_external_id"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["owner", "workspace", "type"], name="memory_owner_workspace"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                fields=["owner", "-timestamp", "-id"], include=("workspace", "type"), name="memory_owner_time"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["owner", "type"], name="memory_owner_type"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("external_id__isnull", False)),
                fields=["workspace", "external_id"],
                name="memory_external_id",
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.UniqueConstraint(fields=("conversation", "position"), name="memory_position"),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=models.Index(fields=["workspace", "encoder"], name="passage_workspace"),
        ),
        migrations.AddConstraint(
            model_name="passage",
            constraint=models.UniqueConstraint(fields=("memory", "ordinal"), name="passage_ordinal"),
        ),
        migrations.AddIndex(
            model_name="posting",
            index=models.Index(
                fields=["workspace_id", "term", "memory"],
                include=("passage", "conversation_id", "frequency", "length"),
                name="posting_covering",
            ),
        ),
        # Searches read postings from the index alone, which works only on pages that vacuum has visited.
        migrations.RunSQL(
            "ALTER TABLE memories_posting SET (autovacuum_vacuum_insert_scale_factor = 0.02)",
            migrations.RunSQL.noop,
        ),
    ]
