from django.db import migrations

# A file's note that is not known to be unedited may hold a person's correction, which a newer file must not outdate.
_KEEP_CORRECTIONS = """
    INSERT INTO memories_correction (memory_id, digest, timestamp)
    SELECT id, '', timestamp FROM memories_memory
    WHERE type = 'note' AND external_id LIKE 'file:%' AND id NOT IN (SELECT memory_id FROM transfer_unedited);
    SET CONSTRAINTS ALL IMMEDIATE
"""


class Migration(migrations.Migration):
    dependencies = [("memories", "0013_past_decisions"), ("transfer", "0003_questions_and_canvases")]

    operations = [
        migrations.RunSQL(_KEEP_CORRECTIONS, migrations.RunSQL.noop),
        migrations.DeleteModel(name="Unedited"),
    ]
