import re
from datetime import time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.db import migrations
from django.utils import timezone

_TIME = re.compile(r"\bat (?:(1[0-2]|0?[1-9])(?:[:.]([0-5]\d))? ?([ap])\.?m|(0\d|1\d|2[0-3]):([0-5]\d))\.?$", re.I)


def read_times(apps: Any, schema_editor: Any) -> None:
    """An item that is still ahead gets the time that its text ends in. The text stays as it is."""
    ahead = apps.get_model("work", "Item").objects.filter(
        done_on=None, time=None, plan__date__gte=timezone.now().date() - timedelta(1)
    )
    for item in ahead.select_related("plan", "user"):
        if found := _TIME.search(item.text):
            hour = int(found[1]) % 12 + 12 * (found[3].lower() == "p") if found[1] else int(found[4])
            item.time = time(hour, int(found[2] or found[5] or 0))
            now = timezone.localtime(timezone=ZoneInfo(item.user.timezone))
            item.dismissed = (item.plan.date, item.time) < (now.date(), now.time())
            item.save(update_fields=["time", "dismissed"])


class Migration(migrations.Migration):
    dependencies = [("work", "0004_times_feeds_and_requests")]

    operations = [migrations.RunPython(read_times, migrations.RunPython.noop)]
