"""Reads labelled sets. The format is known by the content, never by the name."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from django.core.exceptions import ValidationError

from evaluation.datasets import beam, locomo, native
from evaluation.datasets.shapes import Dataset, History

BUNDLED = Path(__file__).resolve().parents[1] / "sets"


def load_dataset(path: Path) -> Dataset:
    """A file, a folder of them, or the name of a bundled set."""
    if not path.exists() and (BUNDLED / path).is_dir():
        path = BUNDLED / path
    if not path.exists():
        raise ValidationError(f"{path} does not exist.")
    files = sorted(path.rglob("*.json")) if path.is_dir() else [path]
    found = [each for file in files if file.name != beam.QUESTIONS.name for each in _read(file)]
    if not any(question.evidence for _, history in found for question in history.questions):
        raise ValidationError(f"{path} holds no question with evidence. See docs/benchmarks.md for the formats.")
    formats = {name for name, _ in found}
    name = formats.pop() if formats in ({"locomo"}, {"beam"}) else path.resolve().stem
    return Dataset(name, [history for _, history in found])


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


def _read(file: Path) -> Iterator[tuple[str, History]]:
    where = str(file)
    try:
        content = json.loads(file.read_bytes())
        records = content if isinstance(content, list) else [content]
        if records and "turns" in records[0]:
            yield "beam", beam.read(records, file)
            return
        for number, record in enumerate(records, 1):
            where = f"{file}, record {number}"
            if locomo.recognises(record):
                yield "locomo", locomo.read(record, file)
            elif native.recognises(record):
                yield "native", native.read(record, file)
            else:
                raise ValueError("it is not LoCoMo, BEAM or Recollect's own format")
    except KeyError as error:
        raise ValidationError(f"Cannot read {where}: the field {error} is missing.") from None
    except (AttributeError, OSError, RecursionError, TypeError, ValueError) as error:
        raise ValidationError(f"Cannot read {where}: {error}.") from None
