import json
import os
import random
import tempfile
import threading
import time
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import ijson
import numpy as np
import psutil
from django.core.management.base import BaseCommand, CommandError

from benchmarks.speed.chatgpt_export import Generator
from benchmarks.speed.instance import Instance, scratch_instance
from benchmarks.speed.workload import add_sets_argument
from evaluation.datasets import load_datasets
from inference.encoder import current_encoder
from nlp.passages import sentences, split_passages

_PAUSE = 0.5  # seconds between searches
_BOUNDARY = "recollect-bench-boundary"


class Command(BaseCommand):
    help = "Upload a generated ChatGPT export to a scratch instance, and measure its import while searching."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_sets_argument(parser)
        parser.add_argument("--megabytes", type=float, default=20, help="the export's size (default: %(default)s)")
        parser.add_argument("--reply", type=int, default=1200, help="a reply's mean characters (default: %(default)s)")
        parser.add_argument("--embed", type=int, default=30, help="seconds to watch embedding (default: %(default)s)")
        parser.add_argument("--keep", type=Path, help="only write the export, to this file")

    def handle(self, *args: Any, **options: Any) -> None:
        if min(options["megabytes"], options["reply"]) <= 0:
            raise CommandError("--megabytes and --reply must be above 0.")
        histories = [history for dataset in load_datasets(options["paths"]) for history in dataset.histories]
        said = [sentence for history in histories for draft in history.drafts for sentence in sentences(draft.content)]
        questions = sorted({question.text for history in histories for question in history.questions})
        generator = Generator(said, options["reply"])
        with tempfile.TemporaryDirectory() as folder:
            path = options["keep"] or Path(folder, "conversations.json")
            generator.write(path, int(options["megabytes"] * 10**6))
            report: dict[str, Any] = {
                "megabytes": round(path.stat().st_size / 10**6, 1),
                "messages": generator.messages,
                "mean_characters": generator.characters // generator.messages,
            }
            if not options["keep"]:
                with scratch_instance() as instance:
                    report |= _Run(instance, questions).measure(path, options["embed"])
                if options["embed"]:
                    report["bare_passages_a_second"] = _bare_rate(path, options["embed"] / 2)
        self.stdout.write(json.dumps(report, indent=2))


class _Memory:
    """The most that the web server and the worker have each grown, watched from a thread."""

    def __init__(self, instance: Instance) -> None:
        children = psutil.Process(instance.launcher.pid).children()
        words = {"web_server": "daphne", "worker": "work"}
        self._processes = {name: next(c for c in children if word in c.cmdline()) for name, word in words.items()}
        self._before = self._most = self._now()
        self._stopped = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def _now(self) -> dict[str, int]:
        return {name: process.memory_info().rss for name, process in self._processes.items()}

    def _watch(self) -> None:
        while not self._stopped.wait(0.05):
            self._most = {name: max(size, self._most[name]) for name, size in self._now().items()}

    def grown(self) -> dict[str, int]:
        return {name: (size - self._before[name]) // 10**6 for name, size in self._most.items()}

    def stop(self) -> None:
        self._stopped.set()


class _Run:
    def __init__(self, instance: Instance, questions: Sequence[str]) -> None:
        self._instance, self._questions, self._random = instance, questions, random.Random(0)
        self._headers = {"Authorization": f"Bearer {instance.key}"}

    def _answer(self) -> Any:
        answer = json.loads(self._instance.connection.getresponse().read())
        if answer.get("error"):
            raise CommandError(f"The import failed: {answer['error']}")
        return answer

    def _upload(self, path: Path) -> Any:
        head = f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="{path.name}"\r\n\r\n'

        def body() -> Iterator[bytes]:
            with path.open("rb") as file:
                yield head.encode()
                yield from iter(lambda: file.read(2**20), b"")
                yield f"\r\n--{_BOUNDARY}--\r\n".encode()

        headers = self._headers | {"Content-Type": f"multipart/form-data; boundary={_BOUNDARY}"}
        self._instance.connection.request("POST", "/v1/imports", body(), headers)
        return self._answer()

    def _watch(self, job: Any, statuses: Sequence[str], seconds: float = 10**9) -> tuple[Any, float, dict[str, Any]]:
        """While it has one of these statuses. Gives the import, the time taken, and how search did meanwhile."""
        began = searched = time.perf_counter()
        milliseconds = []
        while job["status"] in statuses and time.perf_counter() - began < seconds:
            time.sleep(0.1 if time.perf_counter() - began < 10 and job["status"] != "embedding" else _PAUSE)
            if (asked := time.perf_counter()) - searched >= _PAUSE:
                self._instance.post("/v1/memory/protocol/search", {"query": self._random.choice(self._questions)})
                searched = time.perf_counter()
                milliseconds.append((searched - asked) * 1000)
            self._instance.connection.request("GET", f"/v1/imports/{job['id']}", headers=self._headers)
            job = self._answer()
        median, slow = np.percentile(milliseconds or [0], [50, 95]).round().tolist()
        return job, time.perf_counter() - began, {"count": len(milliseconds), "p50_ms": median, "p95_ms": slow}

    def measure(self, path: Path, embedding_seconds: float) -> dict[str, Any]:
        self._instance.post("/v1/memory/protocol/search", {"query": "warm up"})
        time.sleep(3)  # the worker is still starting
        load, memory, began = os.getloadavg()[0], _Memory(self._instance), time.perf_counter()
        job = self._upload(path)
        uploading = time.perf_counter() - began
        job, reading, _ = self._watch(job, ["queued", "reading"])
        job, storing, searches = self._watch(job, ["storing"])
        report = {
            "load_before": round(load, 1),
            "seconds": {"upload": round(uploading, 1), "reading": round(reading, 1), "storing": round(storing, 1)},
            "keyword_messages_a_second": round(job["messages"] / (reading + storing)),
            "extra_megabytes": memory.grown(),
            "search_while_storing": searches,
        }
        if embedding_seconds:
            first, *_ = self._watch(job, ["embedding"], 3)  # the worker loads the encoder
            last, seconds, searches = self._watch(first, ["embedding"], embedding_seconds)
            report["passages_a_second"] = round((last["embedded"] - first["embedded"]) / seconds, 1)
            report |= {"search_while_embedding": searches, "extra_megabytes_with_encoder": memory.grown()}
        memory.stop()
        return report | {"load_after": round(os.getloadavg()[0], 1)}


def _bare_rate(path: Path, seconds: float) -> float:
    """Of the encoder alone, on the same export's passages, with nothing else running."""
    encoder, done, spent = current_encoder(), 0, 0.0
    texts: list[str] = []
    with path.open("rb") as file:
        for conversation in ijson.items(file, "item"):
            for message in (node["message"] for node in conversation["mapping"].values() if node["message"]):
                (text,) = message["content"]["parts"]
                texts += [text[start:end] for start, end in split_passages(text)]
            if len(texts) >= 64:
                began = time.perf_counter()
                encoder.encode_passages(sorted(texts, key=len))
                done, spent, texts = done + len(texts), spent + time.perf_counter() - began, []
            if spent >= seconds:
                break
    return round(done / spent, 1) if spent else 0
