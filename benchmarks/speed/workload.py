"""What the benchmark stores and asks, made from labelled sets with a fixed seed."""

import random
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.utils import timezone

from evaluation.datasets import BUNDLED
from evaluation.datasets.types import Dataset
from nlp.passages import sentences
from routing.grammar.topics import read_topic
from routing.grammar.words import without_courtesies

PROTOCOL = "/v1/memory/protocol"
CONVERSATION_LENGTH = 40

Call = tuple[str, dict[str, Any]]


def add_sets_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        default=[Path("notes"), Path("chats")],
        help="labelled sets to take sentences and questions from (default: the bundled ones)",
    )


class Workload:
    def __init__(self, datasets: Sequence[Dataset]) -> None:
        histories = [history for dataset in datasets for history in dataset.histories]
        self._random = random.Random(0)
        self._drafts = [draft for history in histories for draft in history.drafts]
        self.sentences = [sentence for draft in self._drafts for sentence in sentences(draft.content)]
        self._questions = sorted({question.text for history in histories for question in history.questions})
        self._random.shuffle(self._questions)
        self._asked = 0

    def conversations(self, messages: int) -> Iterator[dict[str, Any]]:
        """Each message joins two sentences drawn from the sets, so that hardly any two are the same."""
        now = timezone.now()
        for start in range(0, messages, CONVERSATION_LENGTH):
            when = (now - timedelta(days=730 * (1 - start / messages))).isoformat()
            yield {
                "external_id": str(start),
                "messages": [
                    {
                        "role": ("user", "assistant")[place % 2],
                        "speaker": self._random.choice(self._drafts).speaker,
                        "content": " ".join(self._random.choices(self.sentences, k=2)),
                        "timestamp": when,
                    }
                    for place in range(min(CONVERSATION_LENGTH, messages - start))
                ],
            }

    def _topic(self) -> str:
        """Drawn from running text, so that common words come up as often as they are used."""
        for _ in range(100):
            word = self._random.choice(self._random.choice(self.sentences).split())
            if word.isalpha() and len(word) > 3 and read_topic(without_courtesies(f"a {word}")):
                return word
        return "memory"

    def chat(self, count: int) -> list[str]:
        """Everyday requests and questions to memory, in turn."""
        everyday = (BUNDLED / "routes" / "direct.txt").read_text("utf-8").splitlines()
        return [self._random.choice(self._questions if number % 2 else everyday) for number in range(count)]

    def for_tools(self, pages: int) -> tuple[list[str], list[str]]:
        """Questions to search with, and the texts of wiki pages."""
        texts = [" ".join(self._random.choices(self.sentences, k=8)) for _ in range(pages)]
        return self._random.sample(self._questions, len(self._questions)), texts

    def text(self, characters: int) -> str:
        return " ".join(self._random.choices(self.sentences, k=characters // 10 + 1))[:characters]

    def questions(self, count: int) -> list[str]:
        """None is ever given twice, so that no cache helps: each lap of the sets' questions adds a question mark."""
        self._asked += count
        laps = (divmod(number, len(self._questions)) for number in range(self._asked - count, self._asked))
        return [self._questions[place] + "?" * lap for lap, place in laps]

    def searches(self, count: int, **fields: str) -> list[Call]:
        return [(f"{PROTOCOL}/search", {"query": question, **fields}) for question in self.questions(count)]

    def notes(self, count: int) -> list[Call]:
        return [
            ("/v1/memories", {"content": " ".join(self._random.choices(self.sentences, k=2))}) for _ in range(count)
        ]

    def calls(self, count: int) -> dict[str, list[Call]]:
        """For each other kind of read, `count` of them. The slow strategy gets a quarter."""
        claims = self._random.choices(self.sentences, k=count)
        return {
            "level 1: count": [(f"{PROTOCOL}/count", {"topic": self._topic()}) for _ in range(count)],
            "level 1: exists": [(f"{PROTOCOL}/exists", {"topic": self._topic()}) for _ in range(count)],
            "level 1: check": [(f"{PROTOCOL}/check", {"claim": claim[:200]}) for claim in claims],
            "level 1: plain question": [
                (PROTOCOL, {"query": f"How many memories do I have about {self._topic()}?"}) for _ in range(count)
            ],
            "route": [("/v1/route", {"message": question}) for question in self.questions(count)],
            "thorough search": self.searches(count // 4 or 1, strategy="thorough"),
        }
