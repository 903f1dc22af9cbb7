"""Performs runs, in the worker or in a command, and records how each one ended."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from core.cleaning import clean_text
from evaluation import progress, strategies
from evaluation.corpus_loader import Staged, scratch_store, staged
from evaluation.datasets import is_kept_from_fitting, load_dataset, read_dataset, with_bundled
from evaluation.datasets.types import Dataset
from evaluation.models import Run
from evaluation.observations import observe
from evaluation.runs import answers, choices, retrieval, routing, services
from evaluation.runs.heartbeat import Pulse, Stopped, beating
from evaluation.runs.judge import judge_named
from evaluation.runs.results import Result, save_result
from evaluation.runs.versions import versions
from inference import metering
from inference.downloads import ModelUnavailable
from memories.retrieval.ranker import served_ranker

logger = logging.getLogger(__name__)

Endings = dict[int, Result | str]  # by run: what it found, or why it failed


def perform_queued(pks: Sequence[int]) -> None:
    """Those of one request. Any that was cancelled or taken meanwhile is passed over."""
    with transaction.atomic():
        runs = list(Run.objects.filter(pk__in=pks, status=Run.Status.QUEUED).order_by("pk").select_for_update())
        Run.objects.filter(pk__in=[run.pk for run in runs]).update(status=Run.Status.RUNNING, alive_at=timezone.now())
    if runs:
        _perform(runs, lambda: [replace(_set_of(runs[0]), name=runs[0].dataset)], with_bars=False)


def perform_now(*, runs: Sequence[Run], datasets: Sequence[Dataset]) -> None:
    """Unsaved runs, on sets that have been read. The admin shows them meanwhile, and can cancel them."""
    for run in runs:
        run.status, run.alive_at = Run.Status.RUNNING, timezone.now()
    Run.objects.bulk_create(runs)
    _perform(runs, lambda: datasets, with_bars=True)
    for run in runs:
        run.refresh_from_db()


def _set_of(run: Run) -> Dataset:
    return read_dataset(run.upload.name, bytes(run.upload.content)) if run.upload else load_dataset(Path(run.source))


def _perform(runs: Sequence[Run], load: Callable[[], Sequence[Dataset]], *, with_bars: bool) -> None:
    endings: Endings = {}
    try:
        with beating(runs) as pulse, progress.watched(pulse.report, with_bars=with_bars):
            used = versions()
            if on_sets := [run for run in runs if run.kind != Run.Kind.ROUTING]:
                with _noting_failure(on_sets, endings):
                    _score_on_sets(on_sets, load(), pulse, endings)
            for run in (run for run in runs if run.kind == Run.Kind.ROUTING):
                _score(run, partial(_score_routing, run), pulse, endings)
        for run in runs:
            with _noting_failure([run], endings):
                if isinstance(result := endings.get(run.pk), Result):
                    save_result(run=run, result=result, versions=used)
            if isinstance(cause := endings.get(run.pk), str):
                services.end_runs(Run.objects.filter(pk=run.pk), Run.Status.FAILED, cause)
    except KeyboardInterrupt:
        services.cancel_runs(runs=Run.objects.filter(pk__in=[run.pk for run in runs]))
        raise
    services.discard_uploads()


@contextmanager
def _noting_failure(runs: Sequence[Run], endings: Endings) -> Iterator[None]:
    cause = None
    try:
        yield
    except Stopped:
        pass
    except ValidationError as error:
        cause = " ".join(error.messages)
    except ModelUnavailable as error:
        cause = str(error)
    except Exception as error:
        logger.exception("An evaluation run failed")
        cause = f"It failed with {type(error).__name__}: {str(error).partition(chr(10))[0]}"
    if cause:
        endings.update({run.pk: clean_text(cause) for run in runs})


def _score(run: Run, scorer: Callable[[], Result], pulse: Pulse, endings: Endings) -> None:
    pulse.turn_to(run)
    with _noting_failure([run], endings):
        pulse.report("Scoring", 0)
        endings[run.pk] = scorer()


def _score_routing(run: Run) -> Result:
    return choices.result_of(routing.choices_in(Path(run.source)), {})


def _score_on_sets(runs: Sequence[Run], datasets: Sequence[Dataset], pulse: Pulse, endings: Endings) -> None:
    ranker, by_name = served_ranker(), {dataset.name: dataset for dataset in datasets}
    must_fit = any(run.cross_validated for run in runs) and not all(
        is_kept_from_fitting(history) for dataset in datasets for history in dataset.histories
    )
    routing.warm_up()
    with scratch_store(), staged(with_bundled(datasets) if must_fit else datasets) as stores:
        ranker_for: retrieval.RankerFor = lambda _: ranker  # noqa: E731
        if must_fit:
            reranked = any(run.strategy == "thorough" for run in runs)
            ranker_for = strategies.held_out_rankers(stores, observe(stores, reranked=reranked))
        for run in runs:
            own = [store for store in stores if store.dataset == run.dataset]
            _score(run, partial(_score_on_set, run, by_name[run.dataset], own, ranker_for), pulse, endings)


@transaction.atomic  # so that one run's failure, even in the database, leaves the others to go on
def _score_on_set(run: Run, dataset: Dataset, stores: Sequence[Staged], ranker_for: retrieval.RankerFor) -> Result:
    if run.kind == Run.Kind.ANSWERS:
        judge = judge_named(run.judge) if run.judge else None
        with metering.measure(metering.Purpose.EVALUATION, survives_rollback=True):
            return answers.score_answers(dataset, stores, judge, run.sample or services.SAMPLE)
    score = retrieval.score_gate if run.kind == Run.Kind.GATES else retrieval.score_strategy
    return score(dataset, stores, run.strategy, ranker_for)
