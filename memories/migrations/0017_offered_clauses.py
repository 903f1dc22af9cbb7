from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memories", "0016_changes")]

    operations = [
        migrations.AddField(
            model_name="offer",
            name="clauses",
            field=models.JSONField(
                db_default={},
                default=dict,
                help_text="By memory, the offsets of the part that would go, if not all of it.",
            ),
        ),
    ]
