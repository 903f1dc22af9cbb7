from typing import Any

from django.db import migrations
from django.utils.crypto import salted_hmac


def key_openings(apps: Any, schema_editor: Any) -> None:
    conversations = apps.get_model("memories", "Conversation").objects
    for pk, opening in list(conversations.exclude(opening="").values_list("pk", "opening")):
        keyed = salted_hmac("recollect.marks", repr((opening,)), algorithm="sha256").hexdigest()
        conversations.filter(pk=pk).update(opening=keyed)


def pin_anchors(apps: Any, schema_editor: Any) -> None:
    apps.get_model("memories", "Memory").objects.filter(anchor=True).update(pinned=True)


class Migration(migrations.Migration):
    dependencies = [("memories", "0002_chat_and_forgetting")]
    operations = [migrations.RunPython(key_openings), migrations.RunPython(pin_anchors)]
