from django.db import migrations

# "The older holds" used to leave two pairs. Only a person dismissed one, or confirmed one without the model.
RECORD_DECISIONS = """
    DELETE FROM memories_pair p USING memories_pair r
    WHERE r.older_id = p.newer_id AND r.newer_id = p.older_id AND p.state = 'dismissed'
    AND (r.state = 'confirmed' OR (r.state = 'dismissed' AND r.id < p.id));

    UPDATE memories_pair p SET decided_at = created_at, state_before = 'open'
    WHERE state = 'dismissed' OR (
        state = 'confirmed' AND model_says IS NOT TRUE
        AND newer_id = (SELECT superseded_by_id FROM memories_memory WHERE id = p.older_id)
    );
"""


class Migration(migrations.Migration):
    dependencies = [("memories", "0012_decisions")]

    operations = [migrations.RunSQL(RECORD_DECISIONS, migrations.RunSQL.noop)]
