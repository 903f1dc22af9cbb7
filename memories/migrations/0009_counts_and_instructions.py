from typing import Any

import django.db.models.expressions
import django.db.models.lookups
from django.conf import settings
from django.db import migrations, models

from nlp.traits import Trait, traits_of


def mark_instructions(apps: Any, schema_editor: Any) -> None:
    memories = apps.get_model("memories", "Memory").objects
    cued = memories.filter(indexed=True, length__lte=500, content__iregex="always|ever|now on|forward|future|i ask")
    texts = cued.values_list("pk", "content").iterator()
    found = [pk for pk, content in texts if traits_of(content) & Trait.INSTRUCTION]
    memories.filter(pk__in=found).update(traits=models.F("traits").bitor(Trait.INSTRUCTION.value))


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_limits_and_invitations"),
        ("memories", "0008_offered_versions"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="memory",
            name="memory_owner_workspace",
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["owner", "workspace", "type", "indexed"], name="memory_counted"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(
                    django.db.models.lookups.GreaterThan(
                        django.db.models.expressions.CombinedExpression(models.F("traits"), "&", models.Value(1024)), 0
                    ),
                    models.Q(("role", "user"), ("role__isnull", True), _connector="OR"),
                    ("speaker__isnull", True),
                ),
                fields=["workspace", "-id"],
                name="memory_instruction",
            ),
        ),
        migrations.RunPython(mark_instructions, migrations.RunPython.noop),
    ]
