from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("evaluation", "0003_headline_and_samples")]

    operations = [
        migrations.AlterField(
            model_name="run",
            name="kind",
            field=models.CharField(
                choices=[
                    ("retrieval", "Retrieval"),
                    ("gates", "Gates"),
                    ("routing", "Routing"),
                    ("tools", "Tools"),
                    ("answers", "Answers"),
                    ("chat", "Chat"),
                ],
                default="retrieval",
                max_length=16,
            ),
        ),
    ]
