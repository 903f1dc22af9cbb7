import django.db.models.deletion
from django.db import migrations, models

CASCADE = """
    ALTER TABLE memories_change
    ADD FOREIGN KEY (statement_id) REFERENCES memories_statement ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    ADD FOREIGN KEY (newer_id) REFERENCES memories_memory ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED
"""
# Changed facts were once found through postings of their own, which began with "=".
DROP_FACT_POSTINGS = "DELETE FROM memories_posting WHERE starts_with(term, '=')"


class Migration(migrations.Migration):
    dependencies = [("memories", "0015_statements")]

    operations = [
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "newer_start",
                    models.PositiveIntegerField(help_text="Where its statement starts, if that is known.", null=True),
                ),
                ("probability", models.FloatField()),
                (
                    "newer",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memories.memory",
                    ),
                ),
                (
                    "statement",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memories.statement",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("statement", "newer"), name="change_once")],
            },
        ),
        migrations.RunSQL(CASCADE, migrations.RunSQL.noop),
        migrations.RunSQL(DROP_FACT_POSTINGS, migrations.RunSQL.noop),
    ]
