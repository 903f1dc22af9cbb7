import json
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from benchmarks.speed.instance import scratch_instance

_WARM_UP = 1  # requests of each kind that are not timed
_PAGES = {
    "30 days, the default": "/dashboard",
    "24 hours": "/dashboard?period=24h",
    "all time": "/dashboard?period=all",
    "all time, as CSV": "/dashboard/figures.csv?period=all",
    "traces": "/dashboard/traces?period=all",
    "traces past p95": "/dashboard/traces?period=all&level=2&least_ms=150",
    "traces with a thumb down": "/dashboard/traces?period=all&only=down",
    "one trace": "/dashboard/traces/{trace}",
}


class Command(BaseCommand):
    help = "Time the dashboard through HTTP, on a scratch instance of synthetic traces. Your data is not touched."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--traces", type=int, default=1_000_000, help="all of one user (default: %(default)s)")
        parser.add_argument("--days", type=int, default=360, help="over which they lie (default: %(default)s)")
        parser.add_argument("--requests", type=int, default=10, help="how many of each page (default: %(default)s)")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, **options: Any) -> None:
        count, days, requests = options["traces"], options["days"], options["requests"]
        if not (1000 <= count <= 10**8 and 1 <= days <= 3650 and requests >= 1):
            raise CommandError("--traces must be from 1000 to 10^8, --days from 1 to 3650, and --requests at least 1.")
        with scratch_instance(RECOLLECT_TRACE_DAYS=str(days + 1)) as instance:
            store = instance.call("benchmarks.speed.dashboard_data.fill", "bench", count, days)
            pages = {
                f"{who}: {name}": instance.client().time_page(session, path.format(**store), requests, _WARM_UP)
                for who, session in store["sessions"].items()
                for name, path in _PAGES.items()
            }
        report = {"traces": count, "days": days, "pages": pages}
        self.stdout.write(json.dumps(report) if options["json"] else _table(report))


def _table(report: dict[str, Any]) -> str:
    lines = [
        f"{report['traces']:,} synthetic traces over {report['days']} days. The server's time; nothing is cached.",
        f"{'':<34}{'first ms':>9}{'p50 ms':>9}{'p95 ms':>9}",
        *(f"{name:<34}" + "".join(f"{ms:>9.0f}" for ms in times.values()) for name, times in report["pages"].items()),
    ]
    return "\n".join(lines)
