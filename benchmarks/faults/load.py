"""The mixed load. Requests start at a fixed rate whether or not earlier ones finished, so an outage hides none."""

import itertools
import json
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import httpx2

SECONDS_PER_TRY = 10
SECONDS_IN_ALL = 60  # with retries
_PAUSES = (0.5, 1, 2, 4)  # and the last from then on
_MIX = {"write": 25, "batch": 3, "search": 30, "lookup": 25, "chat": 8, "chat from memory": 7, "import": 2}
_BATCH, _IMPORTED, _SEEDS = 10, 40, 50
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]


@dataclass(frozen=True)
class Note:
    label: str  # a word that no other has
    shelf: int

    @property
    def content(self) -> str:
        return f"The parcel labelled {self.label} is on shelf {self.shelf}."

    @property
    def question(self) -> str:
        return f"Where did I put the parcel labelled {self.label}?"

    def body(self) -> dict[str, str]:
        return {"content": self.content, "external_id": self.label}  # which makes a retry safe


@dataclass
class Ledger:
    """What was acknowledged, and so must be there in the end."""

    notes: list[tuple[str, Note]] = field(default_factory=list)  # with their ids
    imports: list[tuple[str, list[Note]]] = field(default_factory=list)
    turns: list[tuple[str, str, str]] = field(default_factory=list)  # conversation, message and reply
    batches: list[list[Note]] = field(default_factory=list)  # acknowledged or not: each is stored whole or not at all


@dataclass(frozen=True)
class Outcome:
    kind: str
    at: float
    first_failure: str  # empty if the first try was useful
    is_useful: bool  # with retries


class _Failure(Exception):
    def __init__(self, why: str, *, is_transient: bool = False) -> None:
        super().__init__(why)
        self.is_transient = is_transient  # a client could tell, and would try again


def _expect(holds: bool) -> None:
    if not holds:
        raise _Failure("wrong answer")


class Load:
    def __init__(self, http: httpx2.Client) -> None:
        self._http, self._random = http, random.Random(0)
        self.ledger = Ledger()
        self.stopping = threading.Event()
        self._labels: set[str] = set()

    def seed(self) -> None:
        self._write(self._new_notes(_SEEDS))

    def run(self, rate: float, began: float) -> list[Outcome]:
        """Until `stopping` is set."""
        with ThreadPoolExecutor(int(rate * (SECONDS_IN_ALL + SECONDS_PER_TRY)) + 1) as clients:
            pending = []
            for number in itertools.count():
                if self.stopping.wait(max(0, began + number / rate - time.monotonic())):
                    break
                (kind,) = self._random.choices(list(_MIX), list(_MIX.values()))
                pending.append(clients.submit(_perform, kind, number / rate, self._request(kind)))
        return [each.result() for each in pending]

    def _new_notes(self, count: int) -> list[Note]:
        notes: list[Note] = []
        while len(notes) < count:
            if (label := "".join(self._random.choices(_SYLLABLES, k=4))) not in self._labels:
                self._labels.add(label)
                notes.append(Note(label, self._random.randrange(1, 500)))
        return notes

    def _request(self, kind: str) -> Callable[[], None]:
        memory_id, known = self._random.choice(self.ledger.notes)
        match kind:
            case "write" | "batch":
                return partial(self._write, self._new_notes(_BATCH if kind == "batch" else 1))
            case "import":
                return partial(self._import, self._new_notes(_IMPORTED))
            case "search":
                return partial(self._search, memory_id, known)
            case "lookup":
                return partial(self._look_up, memory_id, known)
            case "chat":
                return partial(self._chat, f"Write a limerick with {self._random.randrange(10**6)} in it.")
        return partial(self._chat, known.question, memory_id)

    def _post(self, path: str, **sent: Any) -> Any:
        try:
            response = self._http.post(path, timeout=SECONDS_PER_TRY, **sent)
        except httpx2.TransportError as error:
            why = "too slow" if isinstance(error, httpx2.TimeoutException) else "connection lost"
            raise _Failure(why, is_transient=True) from None
        if response.status_code >= 300:
            code = response.json()["error"]["code"] if response.text.startswith('{"error"') else "from nginx"
            raise _Failure(f"{response.status_code} {code}", is_transient=response.status_code >= 500)
        answer = response.json()
        if isinstance(answer, dict) and answer.get("degraded"):
            raise _Failure("degraded", is_transient=True)
        return answer

    def _write(self, notes: list[Note]) -> None:
        self.ledger.batches.append(notes)
        stored = self._post("/v1/memories", json=[note.body() for note in notes])
        self.ledger.notes += [(memory["id"], note) for memory, note in zip(stored, notes, strict=True)]

    def _import(self, notes: list[Note]) -> None:
        results = [{"id": note.label, "memory": note.content} for note in notes]
        job = self._post("/v1/imports", files={"file": ("memories.json", json.dumps({"results": results}))})
        self.ledger.imports.append((job["id"], notes))

    def _search(self, memory_id: str, note: Note) -> None:
        found = self._post("/v1/memory/protocol/search", json={"query": note.question, "limit": 5})
        _expect(memory_id in found["sources"])

    def _look_up(self, memory_id: str, note: Note) -> None:
        found = self._post("/v1/memory/protocol/get", json={"entity_id": memory_id})
        _expect(found["answer"]["content"] == note.content)

    def _chat(self, message: str, source: str | None = None) -> None:
        reply = self._post("/api/v1/chat", json={"message": message})
        self.ledger.turns.append((reply["conversation_id"], message, reply["response"]))
        _expect(reply["status"] == "done" and bool(reply["response"]))
        _expect(source is None or source in reply["sources"])


def _perform(kind: str, at: float, request: Callable[[], None]) -> Outcome:
    deadline, failures = time.monotonic() + SECONDS_IN_ALL, list[_Failure]()
    while time.monotonic() < deadline:
        try:
            request()
        except _Failure as failure:
            failures.append(failure)
            if not failure.is_transient:
                break
            time.sleep(_PAUSES[min(len(failures), len(_PAUSES)) - 1])
        else:
            return Outcome(kind, at, str(failures[0]) if failures else "", time.monotonic() < deadline)
    return Outcome(kind, at, str(failures[0]), False)
