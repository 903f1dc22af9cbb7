import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tools", "0002_uses_and_timeouts")]

    operations = [
        migrations.AddField(
            model_name="toolcall",
            name="in_chat",
            field=models.BooleanField(default=False, help_text="If it waits, it is answered in that chat."),
        ),
        migrations.AlterField(
            model_name="toolcall",
            name="created_at",
            field=models.DateTimeField(db_index=True, default=django.utils.timezone.now),
        ),
    ]
