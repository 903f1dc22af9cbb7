from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("dataset", models.CharField(max_length=255)),
                ("strategy", models.CharField(max_length=32)),
                ("encoder", models.CharField(max_length=255)),
                ("cross_validated", models.BooleanField()),
                ("questions", models.PositiveIntegerField()),
                ("metrics", models.JSONField()),
                ("categories", models.JSONField(help_text="recall@5 for each category of question.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
    ]
