from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0005_bound_keys")]

    operations = [
        migrations.AddField(
            model_name="user",
            name="always_write_answers",
            field=models.BooleanField(
                db_default=False, default=False, help_text="With a model connected, chat never answers by a quote."
            ),
        ),
    ]
