import json
import time
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.utils import timezone

from benchmarks.processes import child_named
from benchmarks.speed.instance import Instance, scratch_instance

_WARM_UP = 2  # requests of each kind that are not timed
_LIST = "/admin/memories/memory/"


class Command(BaseCommand):
    help = "Time the admin's lists through HTTP, on a scratch instance of synthetic rows. Your data is not touched."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--memories", type=int, default=100_000, help="of the largest user (default: %(default)s)")
        parser.add_argument("--requests", type=int, default=20, help="how many of each page (default: %(default)s)")
        parser.add_argument("--forget", action="store_true", help="then time forgetting all of that user's memories")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["memories"] < 1000 or options["requests"] < 1:
            raise CommandError("--memories must be at least 1000, and --requests at least 1.")
        with scratch_instance() as instance:
            store = instance.call("benchmarks.speed.synthetic.fill", "bench", options["memories"])
            pages = _pages(store).items()
            report = {
                "memories": store["memories"],
                "pages": {
                    name: instance.client().time_page(store["session"], path, options["requests"], _WARM_UP)
                    for name, path in pages
                },
                "forgetting": _forget(instance) if options["forget"] else None,
            }
        self.stdout.write(json.dumps(report) if options["json"] else _table(report))


def _pages(store: dict[str, Any]) -> dict[str, str]:
    first, last = (timezone.now().date() - timedelta(days=days) for days in (400, 100))
    period = f"date_from={first}&date_to={last}"
    return {
        "overview": "/admin/",
        "memories": _LIST,
        "memories, a middle page": f"{_LIST}?p={store['memories'] // 100}",
        "by owner": f"{_LIST}?owner={store['owner']}",
        "by a small workspace": f"{_LIST}?workspace={store['workspace'] + 2}",
        "by type": f"{_LIST}?type=note",
        **{f"by tier: {tier}": f"{_LIST}?tier={tier}" for tier in ("anchor", "warm", "cold", "superseded")},
        "by date": f"{_LIST}?{period}",
        "by all five": f"{_LIST}?owner={store['owner']}&workspace={store['workspace']}&type=message&tier=cold&{period}",
        "search by words": f"{_LIST}?q=week&by=words",
        "search by a stop word": f"{_LIST}?q=the&by=words",
        "search by meaning": f"{_LIST}?q=plans+for+the+garden",
        "one memory": f"{_LIST}{store['memory']}/change/",
        "conversations": "/admin/memories/conversation/",
        "near-duplicates": "/admin/curation/duplicate/",
        "contradictions": "/admin/curation/contradiction/",
        "traces": "/admin/routing/trace/",
        "audit log": "/admin/curation/auditentry/",
        "My memory: timeline": "/memory",
        "My memory: topics": "/memory/topics",
    }


def _forget(instance: Instance) -> dict[str, float]:
    web = child_named(instance.processes()[0].pid, "daphne")
    sizes = [web.memory_info().rss]

    def watched(body: dict[str, Any]) -> tuple[Any, float]:
        started = time.perf_counter()
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(instance.client().post, "/v1/forget", body)
            while not wait([answer], timeout=0.05).done:
                sizes.append(web.memory_info().rss)
        return answer.result(), round(time.perf_counter() - started, 1)

    offer, preview_seconds = watched({"everything": True})
    done, seconds = watched({"token": offer["token"]})
    extra = (max(sizes) - sizes[0]) // 10**6
    return {"deleted": done["deleted"], "preview_seconds": preview_seconds, "seconds": seconds, "extra_mb": extra}


def _table(report: dict[str, Any]) -> str:
    lines = [
        f"{report['memories']:,} synthetic memories, made by SQL. There is no HNSW index, so vectors are scanned.",
        f"{'':<26}{'p50 ms':>9}{'p95 ms':>9}",
        *(f"{name:<26}{t['p50_ms']:>9.0f}{t['p95_ms']:>9.0f}" for name, t in report["pages"].items()),
    ]
    if gone := report["forgetting"]:
        lines.append(
            f"Forgot {gone['deleted']:,} in {gone['seconds']} s, after a preview of {gone['preview_seconds']} s, "
            f"with {gone['extra_mb']} MB more in the web server."
        )
    return "\n".join(lines)
