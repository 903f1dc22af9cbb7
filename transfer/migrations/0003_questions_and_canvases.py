import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memories", "0013_past_decisions"),
        ("transfer", "0002_unedited_files"),
    ]

    operations = [
        migrations.CreateModel(
            name="Canvas",
            fields=[
                (
                    "memory",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="memories.memory",
                    ),
                ),
                ("source", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="import",
            name="asked_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="import",
            name="bound_workspace_id",
            field=models.BigIntegerField(help_text="If its key was bound to a workspace.", null=True),
        ),
        migrations.AddField(
            model_name="import",
            name="date_order",
            field=models.CharField(
                blank=True,
                choices=[("dmy", "Day First"), ("mdy", "Month First")],
                help_text="For dates such as 3/4/2024.",
                max_length=3,
            ),
        ),
        migrations.AddField(
            model_name="import",
            name="is_confirmed",
            field=models.BooleanField(default=False, help_text="The user accepts its retention and its readers."),
        ),
        migrations.AddField(
            model_name="import",
            name="left_out",
            field=models.JSONField(default=dict, help_text="How many were ignored, by the reason."),
        ),
        migrations.AddField(
            model_name="import",
            name="question",
            field=models.JSONField(help_text="While it waits: the field that answers, and the message.", null=True),
        ),
        migrations.AlterField(
            model_name="import",
            name="status",
            field=models.CharField(
                choices=[
                    ("queued", "Queued"),
                    ("reading", "Reading"),
                    ("waiting", "Waiting"),
                    ("storing", "Storing"),
                    ("embedding", "Embedding"),
                    ("done", "Done"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                    ("interrupted", "Interrupted"),
                ],
                default="queued",
                max_length=16,
            ),
        ),
        # The readers now give other items, so an unfinished import starts again. What it stored is recognised.
        migrations.RunSQL(
            "UPDATE transfer_import SET position = 0 WHERE status IN ('queued', 'reading', 'storing', 'interrupted')",
            migrations.RunSQL.noop,
        ),
    ]
