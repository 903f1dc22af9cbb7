from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("transfer", "0006_files")]

    operations = [
        migrations.AddField(
            model_name="import",
            name="me",
            field=models.JSONField(
                help_text="Keyed hashes of the user's names among the speakers. Null: not said.", null=True
            ),
        ),
    ]
