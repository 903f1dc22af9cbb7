from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memproject", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("browser", models.CharField(max_length=64)),
                (
                    "response",
                    models.BinaryField(help_text="Encrypted with the request, which is not stored.", null=True),
                ),
                ("is_page", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField()),
            ],
            options={"default_permissions": ()},
        ),
    ]
