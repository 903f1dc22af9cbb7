from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("chat", "0004_regenerated_turns")]

    operations = [migrations.RemoveField(model_name="turn", name="offer")]
