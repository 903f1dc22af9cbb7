"""`/metrics`, for Prometheus. Each server gives its own counts, and reads the workers' state from the database."""

from collections.abc import Iterator
from typing import Any, cast

import psycopg
from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from core import executors
from core.api.errors import error_body
from core.redis import channel_layer
from core.redis import connection as redis
from memproject import db_pool

_TIMEOUT = 2  # seconds to wait for a connection: a scrape must not hang during an outage
_JOBS = """
    SELECT queue_name, status::text, count(*) FROM procrastinate_jobs
    WHERE status IN ('todo', 'doing', 'failed') GROUP BY 1, 2
"""
_HEARTBEAT = "SELECT coalesce(extract(epoch FROM max(last_heartbeat)), 0) FROM procrastinate_workers"


class _State(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        pool = cast(Any, connection).pool
        waiting = pool.get_stats().get("requests_waiting", 0)
        yield GaugeMetricFamily("recollect_database_waiting", "Requests that wait for a connection.", waiting)
        load = executors.load()
        yield GaugeMetricFamily("recollect_work_running", f"Slots in use, of {executors.SLOTS}.", load.running)
        yield GaugeMetricFamily("recollect_work_queued", "Steps of requests that wait for a slot.", load.queued)
        yield GaugeMetricFamily("recollect_work_longest_wait_seconds", "Of those that wait.", load.longest_wait)
        if redis.is_configured():
            yield GaugeMetricFamily(
                "recollect_redis_up", "Whether this server hears Redis.", channel_layer.is_listening()
            )
        shared = _worker_metrics(pool)
        yield GaugeMetricFamily("recollect_database_up", "Whether the database answered in time.", bool(shared))
        yield from shared


def _worker_metrics(pool: Any) -> list[GaugeMetricFamily]:
    try:
        pool.open()
        with pool.connection(_TIMEOUT) as database:
            db_pool.set_deadlines(database)
            counts, (heartbeat,) = database.execute(_JOBS).fetchall(), database.execute(_HEARTBEAT).fetchone()
    except psycopg.Error:
        return []
    jobs = GaugeMetricFamily("recollect_jobs", "Background jobs of all workers.", labels=["queue", "status"])
    for queue, status, count in counts:
        jobs.add_metric([queue, status], count)
    name = "recollect_worker_heartbeat_timestamp_seconds"
    return [jobs, GaugeMetricFamily(name, "The last sign of life of any worker.", float(heartbeat))]


_registry = CollectorRegistry()
_registry.register(_State())


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    token = settings.RECOLLECT_METRICS_TOKEN
    if not token:
        message = "Metrics are off. Set RECOLLECT_METRICS_TOKEN, and send it as `Authorization: Bearer TOKEN`."
        return JsonResponse(error_body(404, message, "not_found"), status=404)
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}"):
        body = error_body(401, "Send RECOLLECT_METRICS_TOKEN as `Authorization: Bearer TOKEN`.", "invalid_token")
        return JsonResponse(body, status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(REGISTRY) + generate_latest(_registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)
