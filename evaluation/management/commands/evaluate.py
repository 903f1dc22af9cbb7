import json
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand
from django.forms import model_to_dict

from evaluation import scoring
from evaluation.datasets import load_datasets, with_bundled
from evaluation.models import Run
from evaluation.observations import observe
from evaluation.staging import Staged, staged
from inference.encoder import encoder_name
from memories.retrieval.ranker import Ranker, served_ranker
from memories.retrieval.strategies import STRATEGIES

_BESIDE_THE_PLAIN = ["default", "keyword", "semantic", "classic"]
_COLUMNS = ["recall@1", "recall@5", "recall@10", "mrr", "ndcg@10", "p50_ms"]


class Command(BaseCommand):
    help = "Score retrieval on labelled sets, and record the runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, a folder, `notes` or `chats`")
        parser.add_argument("--strategy", action="append", choices=STRATEGIES, help="may be given several times")
        parser.add_argument(
            "--cross-validate",
            action="store_true",
            help="score each history with weights fitted on the others, beside the plain strategies",
        )
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, **options: Any) -> None:
        cross_validate = options["cross_validate"]
        strategies = options["strategy"] or (_BESIDE_THE_PLAIN if cross_validate else ["default"])
        datasets = load_datasets(options["paths"])
        runs = []
        with staged(with_bundled(datasets) if cross_validate else datasets) as stores:
            ranker_for: Callable[[Staged], Ranker] = _served
            if cross_validate:
                ranker_for = scoring.held_out_rankers(stores, observe(stores, reranked="thorough" in strategies))
            for dataset in datasets:
                own = [store for store in stores if store.dataset == dataset.name]
                for strategy in dict.fromkeys(strategies):
                    outcomes = scoring.ask_all(own, strategy, ranker_for)
                    runs.append(
                        Run(
                            dataset=dataset.name,
                            strategy=strategy,
                            encoder=encoder_name(),
                            cross_validated=cross_validate,
                            questions=sum(bool(each.question.evidence) for each in outcomes),
                            metrics=scoring.all_metrics(outcomes),
                            categories=scoring.recall_by_category(outcomes),
                        )
                    )
        Run.objects.bulk_create(runs)
        self.stdout.write(json.dumps({"runs": [*map(model_to_dict, runs)]}) if options["json"] else _table(runs))


def _served(store: Staged) -> Ranker:
    return served_ranker()


def _table(runs: list[Run]) -> str:
    rows = [["dataset", "strategy", "questions", *_COLUMNS]]
    for run in runs:
        figures = [f"{run.metrics[name]:.{1 if name.endswith('_ms') else 3}f}" for name in _COLUMNS]
        rows.append([run.dataset, run.strategy, str(run.questions), *figures])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
