"""Reads labelled sets. The format is detected from the content, not from the file name."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from django.core.exceptions import ValidationError

from core.cleaning import clean_text
from evaluation.datasets import beam, locomo, memora, native, prefeval
from evaluation.datasets.json_nodes import Node, opened, parsed
from evaluation.datasets.types import Dataset, History

BUNDLED = Path(__file__).resolve().parents[1] / "sets"
STARTER, HELD_OUT_LIVES = BUNDLED / "starter", BUNDLED / "lives-held-out"
HELD_OUT_REQUESTS = BUNDLED / "requests" / "part-2.tsv"
_PUBLIC = ("locomo", "beam", "memora", "prefeval")  # a set in one of these formats is named after it


def located(path: Path) -> Path:
    """A file, a folder, or the name of a bundled set."""
    try:
        if path.exists():
            return path
        if (BUNDLED / path).is_dir():
            return BUNDLED / path
    except OSError as error:
        raise ValidationError(f"Cannot read {path}: {str(error.strerror).lower()}.") from None
    raise ValidationError(f"{path} does not exist.")


def load_dataset(path: Path) -> Dataset:
    """A file, a folder of them, or the name of a bundled set."""
    path = located(path)
    files = sorted(path.rglob("[!.]*.json")) if path.is_dir() else [path]
    found = _read_all((opened(file), file) for file in files if file.name != beam.QUESTIONS.name)
    return _dataset(found, path, path.resolve().stem)


def read_dataset(name: str, content: bytes) -> Dataset:
    """An uploaded file."""
    file = parsed(content, name)
    if beam.recognises(file):
        file.fail("BEAM keeps its questions in a second file, so it is read from a folder on the server")
    if memora.recognises(file):
        file.fail("Memora keeps its chats in other files, so it is read from a folder on the server")
    return _dataset(_read_all([(file, Path(name))]), Path(name), Path(name).stem)


def load_datasets(paths: Sequence[Path]) -> list[Dataset]:
    """Paths of one kind, such as several BEAM folders, make one set. A history named twice is kept once."""
    merged: dict[str, list[History]] = {}
    for dataset in map(load_dataset, paths):
        known = merged.setdefault(dataset.name, [])
        known += [history for history in dataset.histories if history not in known]
    return [Dataset(name, histories) for name, histories in merged.items()]


def only_histories(datasets: Sequence[Dataset], names: Sequence[str]) -> list[Dataset]:
    """A set with none of those histories is left out."""
    known = list(dict.fromkeys(history.name for dataset in datasets for history in dataset.histories))
    if unknown := [name for name in names if name not in known]:
        raise ValidationError(f"There is no history {unknown[0]!r}. There are: {', '.join(known[:30])}.")
    kept = (Dataset(each.name, [h for h in each.histories if h.name in names]) for each in datasets)
    return [dataset for dataset in kept if dataset.histories]


def with_bundled(datasets: Sequence[Dataset]) -> list[Dataset]:
    """Fitting always includes the bundled sets, so that plain notes and the assistant's words stay findable."""
    given = [history for dataset in datasets for history in dataset.histories]
    bundled = [load_dataset(BUNDLED / name) for name in ("notes", "chats")]
    return [
        *datasets,
        *(Dataset(f"bundled {each.name}", [h for h in each.histories if h not in given]) for each in bundled),
    ]


def is_held_out(history: History) -> bool:
    """True for the starter set and the held-out lives, under any file name, so that they stay a fair test."""
    return history.digest in _held_out_digests()


@cache
def _held_out_digests() -> frozenset[str]:
    files = (*STARTER.glob("*.json"), *HELD_OUT_LIVES.glob("*.json"))
    return frozenset(history.digest for file in files for _, history in _read(opened(file), file))


def _dataset(found: Sequence[tuple[str, History]], path: Path, name: str) -> Dataset:
    warnings = [warning for _, history in found for warning in history.warnings]
    if not any(question.evidence for _, history in found for question in history.questions):
        advice = warnings[0] if warnings else "See docs/evaluation.md for the formats."
        raise ValidationError(f"{path} holds no question with evidence. {advice}")
    formats = {kind for kind, _ in found}
    name = formats.pop() if len(formats) == 1 and formats.issubset(_PUBLIC) else clean_text(name)
    return Dataset(name, [history for _, history in found])


def _read_all(files: Iterable[tuple[Node, Path]]) -> list[tuple[str, History]]:
    """Each history with its format. A PrefEval user draws on every topic's file."""
    found: list[tuple[str, History]] = []
    topics = []
    for file, path in files:
        if prefeval.recognises(file):
            topics.append(file)
        else:
            found += _read(file, path)
    return found + [("prefeval", history) for history in prefeval.read(topics)]


def _read(file: Node, path: Path) -> Iterator[tuple[str, History]]:
    if memora.is_session(file):  # it is read with its person's questions
        return
    if memora.recognises(file):
        yield "memora", memora.read(file, path)
        return
    if isinstance(file.value, dict):
        file = Node([file.value], file.where)
    if beam.recognises(file):
        yield "beam", beam.read(file, path)
        return
    for record in file.each("record"):
        if native.recognises(record) and not record.has("qa"):
            yield "native", native.read(record, path)
        elif locomo.recognises(record):
            yield "locomo", locomo.read(record, path)
        else:
            record.fail("it is not LoCoMo, BEAM, PrefEval, Memora or Recollect's own format")
