from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("routing", "0003_trace_contributions"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="trace",
            name="conversation",
            field=models.BigIntegerField(blank=True, help_text="The id of the chat that it was part of.", null=True),
        ),
        migrations.AddField(
            model_name="trace",
            name="failed",
            field=models.BooleanField(db_default=False, default=False, help_text="The caller got an error."),
        ),
        migrations.AddField(
            model_name="trace",
            name="tokens_estimated",
            field=models.BooleanField(db_default=False, default=False, help_text="Not all were reported."),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(fields=["conversation"], name="trace_conversation"),
        ),
    ]
