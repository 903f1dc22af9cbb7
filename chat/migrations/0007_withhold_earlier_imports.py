from django.db import migrations

# Earlier imports did not mark their memories, so this takes all that their user stored while one ran, except live chat.
# The assistant's replies have no statements, and are only sent together with the user's messages.
WITHHOLD = """
    UPDATE memories_memory AS m SET withheld = true
    WHERE m.type <> 'summary' AND m.role IS DISTINCT FROM 'assistant' AND EXISTS (
        SELECT FROM transfer_import AS i
        WHERE i.user_id = m.owner_id AND m.id > i.newest_before
            AND m.created_at <= coalesce(i.finished_at, i.created_at + interval '1 day')
            AND (m.created_at < i.created_at OR NOT EXISTS (
                SELECT FROM chat_turn AS t WHERE t.conversation_id = m.conversation_id AND t.question_id = m.id
            ))
    )
"""


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0006_history_request"),
        ("memories", "0018_withheld"),
        ("transfer", "0004_delete_unedited"),
    ]

    operations = [migrations.RunSQL(WITHHOLD, migrations.RunSQL.noop)]
