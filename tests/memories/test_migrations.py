from importlib import import_module

from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.models import F

from memories.models import Memory
from nlp.traits import Trait, traits_of


def test_the_migrations_match_the_models(db, capsys):
    call_command("makemigrations", "--check", "--dry-run")
    assert "No changes detected" in capsys.readouterr().out


def test_older_memories_get_the_traits_that_new_ones_are_written_with(ada):
    ada.save_all(
        [
            "Always give me metric units.",
            "I’d rather walk, and I'll do so.",
            "Tea rather than coffee is my PREFERENCE.",
            "I will call Ivo.",
            "Ivo will be ill, and is rather thankful.",
        ]
    )
    later = Trait.INSTRUCTION | Trait.CHOICE | Trait.RESOLVE
    Memory.objects.update(traits=F("traits").bitand(~later.value))

    import_module("memories.migrations.0009_counts_and_instructions").mark_instructions(apps, None)
    with connection.cursor() as cursor:
        for operation in import_module("memories.migrations.0010_further_traits").Migration.operations:
            cursor.execute(operation.sql)

    stored = dict(Memory.objects.values_list("content", "traits"))
    assert stored == {content: traits_of(content) for content in stored}
    assert sum(bool(traits & later) for traits in stored.values()) == 4
