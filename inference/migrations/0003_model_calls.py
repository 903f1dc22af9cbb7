import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inference", "0002_chosen_encoder"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ModelCall",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("chat", "Chat"),
                            ("unstored_chat", "Private and no-memory chat, and side requests"),
                            ("protocol", "Level 3 of the protocol"),
                            ("tool", "Tools"),
                            ("gate", "Deciding whether to search"),
                            ("reranking", "Reranking"),
                            ("summary", "Summaries of conversations"),
                            ("review", "Reviewing contradictions"),
                            ("evaluation", "Evaluation and its judge"),
                            ("connection_test", "Connection tests"),
                            ("other", "Other"),
                            ("earlier", "Requests from before calls were recorded"),
                        ],
                        max_length=16,
                    ),
                ),
                ("model", models.CharField(blank=True, max_length=255)),
                (
                    "outcome",
                    models.CharField(
                        choices=[("done", "Done"), ("stopped", "Stopped"), ("failed", "Failed")],
                        default="done",
                        max_length=8,
                    ),
                ),
                ("prompt_tokens", models.PositiveIntegerField(default=0)),
                ("completion_tokens", models.PositiveIntegerField(default=0)),
                (
                    "is_estimate",
                    models.BooleanField(default=False, help_text="The server did not report these counts."),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
    ]
