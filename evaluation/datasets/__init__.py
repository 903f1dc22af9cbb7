"""Reads labelled sets. The format is detected from the content, not from the file name."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from django.core.exceptions import ValidationError

from core.cleaning import clean_text
from evaluation.datasets import beam, locomo, native
from evaluation.datasets.json_nodes import Node, opened, parsed
from evaluation.datasets.types import Dataset, History

BUNDLED = Path(__file__).resolve().parents[1] / "sets"
STARTER = BUNDLED / "starter"
HELD_OUT_REQUESTS = BUNDLED / "requests" / "part-2.tsv"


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
    found = [each for file in files if file.name != beam.QUESTIONS.name for each in _read(opened(file), file)]
    return _dataset(found, path, path.resolve().stem)


def read_dataset(name: str, content: bytes) -> Dataset:
    """An uploaded file."""
    file = parsed(content, name)
    if beam.recognises(file):
        file.fail("BEAM keeps its questions in a second file, so it is read from a folder on the server")
    return _dataset(list(_read(file, Path(name))), Path(name), Path(name).stem)


def load_datasets(paths: Sequence[Path]) -> list[Dataset]:
    """Paths of one kind, such as several BEAM folders, make one set. A history named twice is kept once."""
    merged: dict[str, list[History]] = {}
    for dataset in map(load_dataset, paths):
        known = merged.setdefault(dataset.name, [])
        known += [history for history in dataset.histories if history not in known]
    return [Dataset(name, histories) for name, histories in merged.items()]


def with_bundled(datasets: Sequence[Dataset]) -> list[Dataset]:
    """Fitting always includes the bundled sets, so that plain notes and the assistant's words stay findable."""
    given = [history for dataset in datasets for history in dataset.histories]
    bundled = [load_dataset(BUNDLED / name) for name in ("notes", "chats")]
    return [
        *datasets,
        *(Dataset(f"bundled {each.name}", [h for h in each.histories if h not in given]) for each in bundled),
    ]


def is_held_out(history: History) -> bool:
    """True for the starter set's histories, under any file name, so that they stay a fair test of any weights."""
    return history.digest in _starter_digests()


@cache
def _starter_digests() -> frozenset[str]:
    return frozenset(history.digest for file in STARTER.glob("*.json") for _, history in _read(opened(file), file))


def _dataset(found: Sequence[tuple[str, History]], path: Path, name: str) -> Dataset:
    warnings = [warning for _, history in found for warning in history.warnings]
    if not any(question.evidence for _, history in found for question in history.questions):
        advice = warnings[0] if warnings else "See docs/evaluation.md for the formats."
        raise ValidationError(f"{path} holds no question with evidence. {advice}")
    formats = {kind for kind, _ in found}
    name = formats.pop() if formats in ({"locomo"}, {"beam"}) else clean_text(name)
    return Dataset(name, [history for _, history in found])


def _read(file: Node, path: Path) -> Iterator[tuple[str, History]]:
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
            record.fail("it is not LoCoMo, BEAM or Recollect's own format")
