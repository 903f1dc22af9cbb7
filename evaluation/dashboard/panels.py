"""A panel is one table. Its chart, its accessible table and its CSV are all drawn from that."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.utils.dateformat import format as written


@dataclass(frozen=True)
class Cell:
    value: str | float | None
    text: str
    url: str = ""


@dataclass(frozen=True)
class Chart:
    kind: str  # `columns`, `bars` (horizontal) or `lines`
    series: dict[int, str]  # the columns that are drawn, each with the name of a colour in dashboard.css
    unit: str = ""  # `%` or `ms`
    stacked: bool = False
    logarithmic: bool = False
    rows: int | None = None  # draw only this many rows


@dataclass(frozen=True)
class Panel:
    key: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]  # the first cell names the row
    chart: Chart | None = None
    note: str = ""
    when_empty: str = "No requests in this period."
    shows_table: bool = True  # otherwise it is folded away
    links: dict[str, str] = field(default_factory=dict)

    @property
    def drawing(self) -> dict[str, Any] | None:
        """The chart's data, for charts.js."""
        if self.chart is None:
            return None
        rows = self.rows[: self.chart.rows]
        series = [
            {"name": self.columns[column], "colour": colour, "cells": [vars(row[column]) for row in rows]}
            for column, colour in self.chart.series.items()
            if any(row[column].value is not None for row in rows)
        ]
        return vars(self.chart) | {"labels": [row[0].text for row in rows], "series": series} if series else None


def text(value: str, url: str = "") -> Cell:
    return Cell(value, value, url)


def number(value: float | None, spec: str = ",.0f", url: str = "") -> Cell:
    return Cell(None, "–") if value is None else Cell(value, format(value, spec), url)


def count(value: int, url: str = "") -> Cell:
    return number(value, url=url if value else "")


def share(part: float, whole: float, url: str = "") -> Cell:
    return number(part / whole if whole else None, ".0%", url)


def duration(ms: float | None, url: str = "") -> Cell:
    if ms is None:
        return number(None)
    return Cell(ms, f"{ms / 1000:,.1f} s" if ms >= 1000 else f"{ms:.{1 if ms < 10 else 0}f} ms", url)


def moment(time: datetime) -> Cell:
    return Cell(time.isoformat(timespec="seconds"), written(time, "j M Y, H:i"))


def counted(amount: int, thing: str) -> str:
    return f"{amount:,} {thing}{'' if amount == 1 else 's'}"
