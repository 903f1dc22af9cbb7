import json
import re
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand
from tqdm import tqdm

from benchmarks import chat_memory
from benchmarks.management.commands.evaluate_routes import read_prompts, share
from benchmarks.training import ambient
from evaluation.corpus_loader import staged
from evaluation.datasets import load_datasets
from routing import ambient as served
from routing.classifier import EXAMPLES


class Command(BaseCommand):
    help = "Score what chat puts before the model: retention in long chats, and memories brought in unasked."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="*", type=Path, help="ordinary prompts, which should bring in nothing")
        parser.add_argument("--scripts", type=int, help="how many of the retention scripts to play (default: all)")
        parser.add_argument("--refit", action="store_true", help="first fit routing/ambient.json again")

    def handle(self, *args: Any, **options: Any) -> None:
        prompts = {path.name: read_prompts(path) for path in options["files"]}
        if options["refit"]:
            self._refit()
        with staged([ambient.read(ambient.TEST)]) as stores:
            for name, (part, whole) in ambient.score(stores).items():
                self.stdout.write(f"Requests that {name}: {share(part, whole)}")
        if prompts:
            with staged(load_datasets([Path("chats")])) as stores:
                for name, texts in prompts.items():
                    got = sum(bool(ambient.given(stores[n % len(stores)], text)) for n, text in enumerate(texts))
                    self.stdout.write(f"{name}, given a memory: {share(got, len(texts))}")
        probes = [probe for played in tqdm(chat_memory.probes(options["scripts"]), desc="Scripts") for probe in played]
        kept = Counter(probe.kind for probe in probes if probe.is_kept)
        for kind, whole in Counter(probe.kind for probe in probes).items():
            self.stdout.write(f"After {chat_memory.TURNS} turns, {kind}: {share(kept[kind], whole)}")

    def _refit(self) -> None:
        lines = (EXAMPLES / "direct.txt").read_text("utf-8").splitlines()
        # A request about the user's own things may well need one of these memories, so it is no sure negative.
        ordinary = [line for line in lines if len(line) > 20 and not re.search(r"(?i)\b(?:my|our)\b", line)]
        with staged([ambient.read(ambient.FIT), *load_datasets([Path("notes"), Path("chats")])]) as stores:
            labelled = [store for store in stores if store.dataset == ambient.FIT.stem]
            weights = ambient.fit(labelled, [store for store in stores if store not in labelled], ordinary)
        served.WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")
        served.served_weights.cache_clear()
