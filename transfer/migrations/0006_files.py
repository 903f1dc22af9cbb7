from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("transfer", "0005_delete_backlog"), ("wiki", "0003_attachment")]  # which copies the canvases

    operations = [
        migrations.AddField(model_name="import", name="files", field=models.PositiveIntegerField(default=0)),
        migrations.DeleteModel(name="Canvas"),
    ]
