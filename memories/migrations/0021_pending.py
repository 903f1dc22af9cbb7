import django.db.models.deletion
from django.db import migrations, models

CASCADE = """
    ALTER TABLE memories_pending
    ADD FOREIGN KEY (memory_id) REFERENCES memories_memory ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED
"""


class Migration(migrations.Migration):
    dependencies = [("memories", "0020_statement_kind_time")]

    operations = [
        migrations.CreateModel(
            name="Pending",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("owner_id", models.BigIntegerField()),
                ("workspace_id", models.BigIntegerField()),
                ("source", models.BigIntegerField(default=0, help_text="The import that stored it, or 0.")),
                (
                    "stage",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "Recent"), (1, "Own Words"), (2, "Statements"), (3, "Rest")]
                    ),
                ),
                ("said_at", models.DateTimeField()),
                ("passages", models.PositiveIntegerField()),
                (
                    "finds_changes",
                    models.BooleanField(default=False, help_text="If not, only its existing links are followed."),
                ),
                ("finds_anchor", models.BooleanField(default=False)),
                (
                    "memory",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memories.memory",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["owner_id", "source", "stage", "-said_at"], name="pending_order"),
                    models.Index(fields=["workspace_id", "stage"], name="pending_workspace"),
                ],
            },
        ),
        migrations.RunSQL(CASCADE, migrations.RunSQL.noop),
    ]
