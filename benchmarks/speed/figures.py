"""What a part of the benchmark is given and gives back, and the table of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from benchmarks.speed.chat import FakeModel
from benchmarks.speed.instance import Instance
from benchmarks.speed.workload import Workload

_COLUMNS = ("this", "beside")


class Over(float):
    """A lower bound: the measurement was stopped there."""


Figure = float | str | None
Figures = dict[str, Figure]


@dataclass(frozen=True)
class Run:
    instances: Sequence[Instance]  # of this version, and perhaps of the one beside it
    model: FakeModel
    workload: Workload
    size: float  # 1 is the full size
    cap: float  # seconds

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.size))


def divided(figure: Figure, by: Figure) -> Figure:
    if not (isinstance(figure, int | float) and isinstance(by, int | float) and by) or isinstance(by, Over):
        return None
    return Over(figure / by) if isinstance(figure, Over) else figure / by


def _plain(figure: Figure) -> Any:
    if not isinstance(figure, float):
        return figure
    rounded = round(figure) if figure >= 100 else float(f"{figure:.3g}")
    return f"over {rounded:g}" if isinstance(figure, Over) else rounded


def _ratio(this: Figure, beside: Figure) -> Any:
    if isinstance(beside, Over) and not isinstance(this, Over) and (most := divided(this, float(beside))):
        return f"under {_plain(most):g}"
    return _plain(divided(this, beside))


def rows(versions: Sequence[Figures]) -> dict[str, dict[str, Any]]:
    """For each figure, its value in each version and, if there are two, their ratio."""
    found = {}
    for name in dict.fromkeys(name for figures in versions for name in figures):
        values = [figures.get(name) for figures in versions]
        found[name] = dict(zip(_COLUMNS, map(_plain, values), strict=False))
        if len(values) > 1:
            found[name]["ratio"] = _ratio(*values)
    return found


def table(part: str, found: dict[str, dict[str, Any]]) -> str:
    lines = [(part, *next(iter(found.values())))]
    lines += [(name, *("-" if cell is None else str(cell) for cell in row.values())) for name, row in found.items()]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "".join(
        f"{name:<{first}}{''.join(cell.rjust(width + 3) for cell, width in zip(cells, widths, strict=True))}\n"
        for name, *cells in lines
    )
