"""Executes runs, in the worker or in a command, and records how each one ended."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from django.db import Error, connection, transaction
from django.utils import timezone

from accounts.models import User
from evaluation import fitting
from evaluation.corpus_loader import StoredHistory, scratch_store, staged
from evaluation.datasets import is_held_out, load_dataset, read_dataset, with_bundled
from evaluation.datasets.types import Dataset
from evaluation.models import Run
from evaluation.progress import failure_message, reporting
from evaluation.runs import answers, chat, choices, retrieval, routing, services
from evaluation.runs.judge import judge_named
from evaluation.runs.results import Result, current_versions, save_result
from inference import metering
from memories.retrieval.ranker import Ranker, served_ranker

_HEARTBEAT_SECONDS = 1

Results = dict[int, Result | str]  # by run id: its result, or why it failed


class Cancelled(Exception):
    pass


class Heartbeat:
    """Saves progress and notices cancellations from a thread, because the runs' own transaction is invisible."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._current = {run.pk for run in runs}
        self._stages = dict.fromkeys(self._current, ("Starting", 0.0))
        self._cancelled: set[int] = set()
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._loop, name="heartbeat", daemon=True)

    def __enter__(self) -> "Heartbeat":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()

    def switch_to(self, run: Run) -> None:
        self._stages = dict.fromkeys(self._stages, ("Waiting for the runs that were started with it", 0.0))
        self._current = {run.pk}
        self.report("Scoring", 0)

    def report(self, stage: str, progress: float) -> None:
        if self._current <= self._cancelled:
            raise Cancelled
        self._stages = self._stages | dict.fromkeys(self._current, (stage, progress))

    def beat(self) -> None:
        running = Run.objects.filter(status=Run.Status.RUNNING)
        for pk, (stage, progress) in self._stages.items():
            running.filter(pk=pk).update(stage=stage[:255], progress=progress, alive_at=timezone.now())
        ended = Run.objects.filter(pk__in=self._stages).exclude(status=Run.Status.RUNNING)
        self._cancelled = set(ended.values_list("pk", flat=True))

    def _loop(self) -> None:
        while not self._ended.wait(_HEARTBEAT_SECONDS):
            with suppress(Error):  # the next beat retries, and a lasting failure ends the run anyway
                self.beat()
            connection.close()


def execute_queued(pks: Sequence[int]) -> None:
    """Runs that share one set. Any that was cancelled or started meanwhile is skipped."""
    with transaction.atomic():
        runs = list(Run.objects.filter(pk__in=pks, status=Run.Status.QUEUED).order_by("pk").select_for_update())
        Run.objects.filter(pk__in=[run.pk for run in runs]).update(status=Run.Status.RUNNING, alive_at=timezone.now())
    if runs:
        _execute(runs, lambda: [replace(_dataset_of(runs[0]), name=runs[0].dataset)], show_bars=False)


def execute_now(*, runs: Sequence[Run], datasets: Sequence[Dataset]) -> None:
    """Saves the runs first, so that the admin shows them and can cancel them."""
    for run in runs:
        run.status, run.alive_at = Run.Status.RUNNING, timezone.now()
    Run.objects.bulk_create(runs)
    _execute(runs, lambda: datasets, show_bars=True)
    for run in runs:
        run.refresh_from_db()


def _dataset_of(run: Run) -> Dataset:
    return read_dataset(run.upload.name, bytes(run.upload.content)) if run.upload else load_dataset(Path(run.source))


def _execute(runs: Sequence[Run], load: Callable[[], Sequence[Dataset]], *, show_bars: bool) -> None:
    """Results are saved at the end, because the transaction that stages the sets is rolled back."""
    results: Results = {}
    try:
        with Heartbeat(runs) as heartbeat, reporting(heartbeat.report, show_bars=show_bars):
            versions = current_versions()
            if on_sets := [run for run in runs if run.kind != Run.Kind.ROUTING]:
                with _catching(on_sets, results):
                    _score_on_sets(on_sets, load(), heartbeat, results)
            for run in (run for run in runs if run.kind == Run.Kind.ROUTING):
                with _catching([run], results):
                    heartbeat.switch_to(run)
                    results[run.pk] = choices.result_of(routing.score(routing.read_requests(Path(run.source))), {})
        for run in runs:
            with _catching([run], results):
                if isinstance(result := results.get(run.pk), Result):
                    save_result(run=run, result=result, versions=versions)
            if isinstance(cause := results.get(run.pk), str):
                services.end_runs(Run.objects.filter(pk=run.pk), Run.Status.FAILED, cause)
    except KeyboardInterrupt:
        services.cancel_runs(runs=Run.objects.filter(pk__in=[run.pk for run in runs]))
        raise
    services.discard_uploads()


@contextmanager
def _catching(runs: Sequence[Run], results: Results) -> Iterator[None]:
    try:
        yield
    except Cancelled:
        pass
    except Exception as error:
        results.update(dict.fromkeys([run.pk for run in runs], failure_message(error)))


def _score_on_sets(runs: Sequence[Run], datasets: Sequence[Dataset], heartbeat: Heartbeat, results: Results) -> None:
    served, by_name = served_ranker(), {dataset.name: dataset for dataset in datasets}
    must_fit = any(run.cross_validated for run in runs) and not all(
        is_held_out(history) for dataset in datasets for history in dataset.histories
    )
    routing.warm_up()
    with scratch_store(), staged(with_bundled(datasets) if must_fit else datasets) as stores:
        rankers = {store.scope.user: served for store in stores}
        if must_fit:
            rankers |= fitting.held_out_rankers(stores, reranked=any(run.strategy == "thorough" for run in runs))
        for run in runs:
            with _catching([run], results), transaction.atomic():  # so that a database error fails only this run
                heartbeat.switch_to(run)
                results[run.pk] = _score(run, by_name[run.dataset], stores, rankers)


def _score(run: Run, dataset: Dataset, stores: Sequence[StoredHistory], rankers: Mapping[User, Ranker]) -> Result:
    stores = [store for store in stores if store.dataset == run.dataset]
    if run.kind == Run.Kind.CHAT:
        with metering.measure(metering.Purpose.EVALUATION, survives_rollback=True):
            return chat.score(dataset, stores, rankers, run.sample, writes=run.strategy == services.WRITTEN)
    queries = [query for store in stores for query in store.queries]
    if run.kind != Run.Kind.ANSWERS:
        return retrieval.score(run, dataset, queries, rankers)
    judge = judge_named(run.judge) if run.judge else None
    with metering.measure(metering.Purpose.EVALUATION, survives_rollback=True):
        return answers.score_answers(dataset, queries, judge, run.sample or services.SAMPLE)
