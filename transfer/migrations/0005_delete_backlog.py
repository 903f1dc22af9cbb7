from django.db import migrations

# An import that is being embedded goes on in the one queue of all indexing. Stage 1 is own words, and 3 the rest.
_KEEP_UNFINISHED = """
    INSERT INTO memories_pending
        (memory_id, owner_id, workspace_id, source, stage, said_at, passages, finds_changes, finds_anchor)
    SELECT m.id, m.owner_id, m.workspace_id, b.job_id,
        CASE WHEN coalesce(m.role, 'user') = 'user' AND m.type IN ('message', 'note') THEN 1 ELSE 3 END,
        m.timestamp, (SELECT count(*) FROM memories_passage WHERE memory_id = m.id),
        m.id = ANY(b.statements), m.id = ANY(b.statements) AND m.owner_id = i.user_id
    FROM transfer_backlog b JOIN transfer_import i ON i.id = b.job_id JOIN memories_memory m ON m.id = ANY(b.memories);
    SET CONSTRAINTS ALL IMMEDIATE
"""


class Migration(migrations.Migration):
    dependencies = [("memories", "0021_pending"), ("transfer", "0004_delete_unedited")]

    operations = [
        migrations.RunSQL(_KEEP_UNFINISHED, migrations.RunSQL.noop),
        migrations.DeleteModel(name="Backlog"),
    ]
