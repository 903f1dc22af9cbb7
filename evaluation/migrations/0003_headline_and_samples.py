from typing import Any

from django.db import migrations, models


def correct_figures(apps: Any, schema_editor: Any) -> None:
    """Intervals end at what is possible. A 0 that only the judge's unreadable replies produced was never measured."""
    for run in apps.get_model("evaluation", "Run").objects.all():
        if run.metrics.get("unjudged", 0) * 2 > run.questions and run.metrics.get("answer_relevancy") == 0:
            run.metrics["answer_relevancy"] = None
            run.intervals.pop("answer_relevancy", None)
        for name, (low, high) in run.intervals.items():
            if (run.metrics.get(name) or 0) >= 0:
                run.intervals[name] = [max(low, 0), min(high, 1) if name == "tokens_saved" else high]
        run.save(update_fields=["metrics", "intervals"])


class Migration(migrations.Migration):
    dependencies = [
        ("evaluation", "0002_runs_in_detail"),
    ]

    operations = [
        migrations.CreateModel(
            name="HeadlineSet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("dataset", models.CharField(max_length=255)),
                ("digest", models.CharField(blank=True, max_length=64)),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="samples",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="upload",
            name="kept_until",
            field=models.DateTimeField(help_text="For a form that was refused, and may be sent again.", null=True),
        ),
        migrations.RunPython(correct_figures, migrations.RunPython.noop),
    ]
