import json
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from evaluation import hypotheses
from evaluation.datasets import STARTER, load_datasets, only_histories
from evaluation.models import Run
from evaluation.runs import reports
from evaluation.runs.jobs import execute_now
from evaluation.runs.judge import judge_named
from evaluation.runs.reports import MAIN
from evaluation.runs.selectors import Comparison, compare
from evaluation.runs.services import GATES, MAX_SAMPLE, SAMPLE, RunOptions, routing_run
from memories.retrieval.strategies import STRATEGIES

_CROSS_VALIDATED = ["default", "keyword", "semantic", "classic"]
_WARNINGS_SHOWN = 5


class Command(BaseCommand):
    help = "Score retrieval, chat turns, answers or routing on labelled sets, and record the runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "paths",
            nargs="*",
            type=Path,
            metavar="PATH",
            help="a file, a folder, or a bundled set, such as `starter` (the default), `lives` or `requests` (routing)",
        )
        parser.add_argument(
            "--strategy", action="append", choices=STRATEGIES, help="if given several times, they are compared"
        )
        parser.add_argument("--gate", action="append", choices=GATES, help="score what this gate lets chat find")
        parser.add_argument(
            "--cross-validate",
            action="store_true",
            help="score each history with weights fitted on the others, beside the plain strategies",
        )
        parser.add_argument(
            "--chat", action="store_true", help="send each question through chat, and score what the turn had in hand"
        )
        parser.add_argument(
            "--answers",
            action="store_true",
            help="have the model answer a sample, and judge that; with --chat, compare it with the set's answers",
        )
        parser.add_argument("--judge", metavar="MODEL", help="for --answers, in place of RECOLLECT_JUDGE_MODEL")
        parser.add_argument(
            "--sample",
            type=int,
            metavar="N",
            help=f"questions for --chat (default: all) or --answers (default: {SAMPLE})",
        )
        parser.add_argument("--history", action="append", metavar="NAME", help="store and score only this history")
        parser.add_argument("--hypotheses", action="store_true", help="add the runs that they need, and give verdicts")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, **options: Any) -> None:
        wanted = _run_options(options)
        choosing = {path: routing_run(path) for path in options["paths"] or [STARTER]}
        datasets = load_datasets([path for path, run in choosing.items() if run is None])
        if not datasets and (wanted != RunOptions() or options["history"]):
            raise CommandError("Routing takes no option but --json.")
        if options["history"]:
            datasets = only_histories(datasets, options["history"])
        runs = [*(run for each in datasets for run in wanted.runs_on(each.name)), *filter(None, choosing.values())]
        for judge in {run.judge for run in runs if run.judge}:
            judge_named(judge)  # refused now, rather than once the sets are stored
        execute_now(runs=runs, datasets=datasets)

        if done := [run for run in runs if run.status == Run.Status.DONE]:
            self._warn(done)
            by_set = [[run for run in done if run.dataset == each.name] for each in datasets]
            verdicts = [each for own in by_set for each in hypotheses.from_runs(own)] if options["hypotheses"] else []
            report = done, [each for own in by_set for each in _comparisons(own)], verdicts
            self.stdout.write(json.dumps(reports.as_json(*report)) if options["json"] else reports.as_text(*report))
        for run in runs:
            if run.status != Run.Status.DONE:
                raise CommandError(run.error or f"The run of {run} was cancelled.")

    def _warn(self, runs: Sequence[Run]) -> None:
        warnings = list(dict.fromkeys(warning for run in runs for warning in run.warnings))
        for warning in warnings[-_WARNINGS_SHOWN:]:
            self.stderr.write(warning)
        if len(warnings) > _WARNINGS_SHOWN:
            self.stderr.write(f"The admin and --json have all {len(warnings)} warnings.")


def _run_options(options: dict[str, Any]) -> RunOptions:
    strategies, gates, sample = options["strategy"] or [], options["gate"] or [], options["sample"]
    chat = options["chat"]
    answers = bool(options["answers"] or options["judge"] or (sample is not None and not chat))
    if chat and options["judge"]:
        raise CommandError("--chat uses no judge: with --answers, it compares each reply with the set's answer.")
    if sample is not None and not 1 <= sample <= MAX_SAMPLE:
        raise CommandError(f"--sample must be from 1 to {MAX_SAMPLE:,}.")
    if not (strategies or chat) and options["cross_validate"]:
        strategies = _CROSS_VALIDATED
    if options["hypotheses"]:
        strategies, gates = [*hypotheses.NEEDED.strategies, *strategies], [*hypotheses.NEEDED.gates, *gates]
    if not (strategies or gates or answers or chat):
        strategies = ["default"]
    judge = options["judge"] or ""
    return RunOptions(tuple(strategies), tuple(gates), answers, judge, sample, options["cross_validate"], chat)


def _comparisons(runs: Sequence[Run]) -> Iterator[Comparison]:
    """The first strategy against each of the others, and each later gate against the first."""
    strategies, gates = ([run for run in runs if run.kind == kind] for kind in (Run.Kind.RETRIEVAL, Run.Kind.GATES))
    yield from (compare(other, strategies[0], MAIN["retrieval"]) for other in strategies[1:])
    yield from (compare(gates[0], other, MAIN["gates"]) for other in gates[1:])
