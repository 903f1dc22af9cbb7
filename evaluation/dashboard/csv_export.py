"""CSV downloads, escaped against formula injection in spreadsheets."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence

from django.http import HttpResponse

from evaluation.dashboard.panels import Panel

# Also after a semicolon or a line break: where the list separator is not the comma, a cell may begin there.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@＝＋－＠])")


def _escaped(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA.sub("'", value)
    return round(value, 6) if isinstance(value, float) else value


def download(name: str, rows: Iterable[Sequence[object]]) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="recollect-{name}.csv"'}
    response = HttpResponse("\ufeff", "text/csv; charset=utf-8", headers=headers)  # or Excel guesses the encoding
    csv.writer(response).writerows(map(_escaped, row) for row in rows)
    return response


def wide(panel: Panel) -> list[Sequence[object]]:
    return [panel.columns, *([cell.value for cell in row] for row in panel.rows)]


def long(panels: Iterable[Panel]) -> Iterator[Sequence[object]]:
    """A line for each cell, because panels have different columns."""
    yield "Panel", "Row", "Column", "Value"
    for panel in panels:
        for first, *cells in panel.rows:
            for column, cell in zip(panel.columns[1:], cells, strict=True):
                yield panel.title, first.value, column, cell.value
