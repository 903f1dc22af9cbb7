import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Trace",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("query", models.TextField(blank=True)),
                (
                    "route",
                    models.CharField(
                        blank=True, help_text="Empty where the caller named the operation.", max_length=16
                    ),
                ),
                ("operation", models.CharField(max_length=16)),
                ("level", models.PositiveSmallIntegerField()),
                ("reason", models.TextField()),
                ("confidence", models.FloatField()),
                ("degraded", models.BooleanField()),
                ("candidates", models.JSONField(help_text="The best that were ranked, with their scores.")),
                ("sources", django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None)),
                (
                    "memories",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(),
                        help_text="Every memory that it touched; forgetting follows these.",
                        size=None,
                    ),
                ),
                ("stages", models.JSONField(help_text="Milliseconds.")),
                ("latency_ms", models.FloatField()),
                ("tokens_used", models.PositiveIntegerField()),
                ("tokens_saved", models.PositiveIntegerField(help_text="An estimate of what level 3 would have used.")),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="traces",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["user", "-created_at"], name="trace_user_time"),
                    django.contrib.postgres.indexes.GinIndex(fields=["memories"], name="trace_memories"),
                ],
            },
        ),
    ]
