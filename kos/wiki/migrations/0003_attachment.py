import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

# Most files are compressed already, and a part of an uncompressed value can be read without the rest.
_UNCOMPRESSED = "ALTER TABLE wiki_attachment ALTER COLUMN content SET STORAGE EXTERNAL"
_KEEP_CANVASES = r"""
    WITH canvases AS (
        SELECT p.memory_id, p.workspace_id, convert_to(c.source, 'UTF8') AS content,
            regexp_replace(p.path, '\.canvas$', '') || '.canvas' AS path
        FROM transfer_canvas c JOIN wiki_page p USING (memory_id)
    ), added AS (
        INSERT INTO wiki_attachment (workspace_id, path, names, content, size, sha256, updated_at)
        SELECT workspace_id, path, '{}', content, length(content), encode(sha256(content), 'hex'), now() FROM canvases
        ON CONFLICT DO NOTHING RETURNING id, workspace_id, path
    )
    INSERT INTO wiki_attachment_memories (attachment_id, memory_id)
    SELECT id, memory_id FROM added JOIN canvases USING (workspace_id, path);
    SET CONSTRAINTS ALL IMMEDIATE
"""


class Migration(migrations.Migration):
    dependencies = [("transfer", "0005_delete_backlog"), ("wiki", "0002_revision_readers")]

    operations = [
        migrations.CreateModel(
            name="Attachment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.CharField(max_length=600)),
                (
                    "names",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), help_text="All that a link may call it, folded.", size=None
                    ),
                ),
                ("content", models.BinaryField()),
                ("size", models.PositiveIntegerField()),
                ("sha256", models.CharField(max_length=64)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "memories",
                    models.ManyToManyField(
                        help_text="The pages or notes that hold its text.", related_name="+", to="memories.memory"
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attachments",
                        to="accounts.workspace",
                    ),
                ),
            ],
            options={
                "base_manager_name": "objects",
                "default_permissions": (),
                "indexes": [
                    django.contrib.postgres.indexes.GinIndex(
                        fastupdate=False, fields=["names"], name="attachment_names"
                    )
                ],
                "constraints": [models.UniqueConstraint(fields=("workspace", "path"), name="attachment_path")],
            },
        ),
        migrations.RunSQL(_UNCOMPRESSED, migrations.RunSQL.noop),
        migrations.RunSQL(_KEEP_CANVASES, migrations.RunSQL.noop),
    ]
