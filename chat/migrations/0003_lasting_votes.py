import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

LINK = """
    UPDATE routing_trace t SET conversation = turn.conversation_id, failed = turn.status = 'failed',
                               degraded = t.degraded AND turn.status <> 'failed'
    FROM chat_turn turn WHERE turn.trace_id = t.id;
    UPDATE chat_feedback f SET trace_id = turn.trace_id
    FROM chat_turn turn WHERE turn.reply_id = f.message_id AND turn.user_id = f.user_id;
    UPDATE chat_rating r SET goal_met_at = rating_at, trace_id = (
        SELECT max(trace_id) FROM chat_turn WHERE conversation_id = r.conversation_id AND user_id = r.user_id
    );
    SET CONSTRAINTS ALL IMMEDIATE;
"""


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0002_turn_tools"),
        ("memories", "0011_branches"),
        ("routing", "0004_trace_outcome_and_conversation"),
    ]

    operations = [
        migrations.RenameField(model_name="rating", old_name="updated_at", new_name="rating_at"),
        migrations.AddField(
            model_name="feedback",
            name="trace",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="feedback", to="routing.trace"
            ),
        ),
        migrations.AddField(
            model_name="rating",
            name="goal_met_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AlterField(
            model_name="rating",
            name="rating_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="rating",
            name="trace",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="ratings", to="routing.trace"
            ),
        ),
        migrations.AlterField(
            model_name="feedback",
            name="message",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="feedback",
                to="memories.memory",
            ),
        ),
        migrations.AlterField(
            model_name="rating",
            name="conversation",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="ratings",
                to="memories.conversation",
            ),
        ),
        migrations.RunSQL(LINK, migrations.RunSQL.noop),
    ]
