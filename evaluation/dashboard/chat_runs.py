"""What staff see of the runs that sent a set's questions through chat."""

from collections.abc import Mapping
from urllib.parse import quote

from evaluation.dashboard.filters import Filters
from evaluation.dashboard.panels import Cell, Chart, Panel, count, moment, number, text
from evaluation.dashboard.runs import may_open_runs, questions_url
from evaluation.models import Run
from evaluation.runs.selectors import finished_runs
from evaluation.runs.services import WRITTEN

_COLUMNS = {
    "complete": ("Complete", ".0%"),
    "quoted": ("Quoted alone", ".0%"),
    "quoted_complete": ("Of those, complete", ".0%"),
    "unanswerable_quoted": ("Unanswerable, quoted", ".0%"),
    "misleading": ("Misleading", ".1%"),
    "only_profile": ("Only the profile", ".0%"),
    "answer_correct": ("Right answer", ".0%"),
    "prompt_tokens": ("Prompt tokens", ",.0f"),
    "tokens_saved": ("Saved", ".0%"),
}
_BY_CATEGORY = ("complete", "quoted", "misleading", "prompt_tokens")
_MAX_SETS = 12


def panels(filters: Filters) -> list[Panel]:
    newest = finished_runs(Run.Kind.CHAT).order_by("dataset", "strategy", "-pk").distinct("dataset", "strategy")
    runs = list(finished_runs(Run.Kind.CHAT).filter(pk__in=newest.values("pk"))[:_MAX_SETS])
    return [_by_set(filters, runs), _by_category(filters, next(iter(runs), None))]


def _name(run: Run) -> str:
    return f"{run.dataset}, with a model" if run.strategy == WRITTEN else run.dataset


def _cell(filters: Filters, run: Run, figures: Mapping[str, float], name: str, category: str | None = None) -> Cell:
    url = questions_url(filters, run, name) if name in run.samples else ""
    if url and category is not None:
        url += f"&category={quote(category, safe='')}"
    return number(figures.get(name), _COLUMNS[name][1], url)


def _by_set(filters: Filters, runs: list[Run]) -> Panel:
    names = [name for name in _COLUMNS if any(name in run.metrics for run in runs)]
    rows = [
        [
            text(_name(run), run.url if may_open_runs(filters.viewer) else ""),
            count(run.questions),
            *(_cell(filters, run, run.metrics, name) for name in names),
            moment(run.created_at.astimezone(filters.period.zone)),
        ]
        for run in runs
    ]
    return Panel(
        "chat",
        "What chat had in hand",
        ["Set", "Questions", *(_COLUMNS[name][0] for name in names), "Run"],
        rows,
        note="The newest run on each set. A turn is complete if its prompt, or its reply without a model, holds all "
        "the evidence. Saved tokens are against always calling the model.",
        when_empty="Not measured. Start a chat run in the admin, or with the command: evaluate lives-held-out --chat",
    )


def _by_category(filters: Filters, run: Run | None) -> Panel:
    rows = (
        [
            [
                text(category or "(none)"),
                count(own["questions"]),
                *(_cell(filters, run, own, n, category) for n in _BY_CATEGORY),
            ]
            for category, own in sorted(run.by_category.items())
            if "complete" in own
        ]
        if run
        else []
    )
    return Panel(
        "chat_categories",
        "Chat by kind of question",
        ["Category", "Questions", *(_COLUMNS[name][0] for name in _BY_CATEGORY)],
        rows,
        Chart("bars", {2: "accent"}, "%"),
        note=f"The newest run, on {_name(run)}." if run else "",
    )
