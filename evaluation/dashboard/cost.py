"""Tokens and money, from the meter's record of model calls."""

from dataclasses import dataclass

from evaluation.dashboard import aggregates
from evaluation.dashboard.models import Prices
from evaluation.dashboard.panels import Cell, Panel, count, words
from evaluation.dashboard.periods import Lens
from inference.models import ModelCall
from routing.traces import oldest_kept

_SPENT = """
    SELECT width_bucket(created_at, %(starts)s), purpose, count(*), count(*) FILTER (WHERE outcome = 'failed'),
           sum(prompt_tokens), sum(completion_tokens),
           coalesce(sum(prompt_tokens + completion_tokens) FILTER (WHERE is_estimate), 0)
    FROM inference_modelcall WHERE (%(user)s::bigint IS NULL OR user_id = %(user)s)
    AND created_at >= %(since)s AND created_at < %(until)s GROUP BY 1, 2
"""


@dataclass(frozen=True)
class Spent:
    calls: int = 0
    failed: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    estimated_tokens: int = 0  # of those, the ones that no server reported

    def __add__(self, other: "Spent") -> "Spent":
        return Spent(*(one + two for one, two in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def money(self, prices: Prices) -> Cell:
        return _money(prices, prices.of(self.prompt_tokens, self.completion_tokens))


@dataclass(frozen=True)
class Spending:
    steps: list[Spent]
    purposes: dict[str, Spent]

    @property
    def total(self) -> Spent:
        return sum(self.steps, Spent())


def spending_of(lens: Lens) -> Spending:
    steps = [Spent() for _ in lens.period.steps]
    purposes: dict[str, Spent] = {}
    for step, purpose, *sums in aggregates.rows_of(_SPENT, lens):
        steps[step - 1] += Spent(*sums)
        purposes[purpose] = purposes.get(purpose, Spent()) + Spent(*sums)
    return Spending(steps, purposes)


def _money(prices: Prices, amount: float) -> Cell:
    return Cell(amount, f"{amount:,.{4 if 0 < amount < 0.01 else 2}f} {prices.currency}")


def money_saved(prices: Prices, tokens: int) -> Cell:
    out = tokens * prices.output_percent / 100
    return _money(prices, prices.of(tokens - out, out))


def by_purpose(lens: Lens, spending: Spending, prices: Prices) -> Panel:
    def row(name: str, spent: Spent) -> list[Cell]:
        figures = (spent.calls, spent.failed, spent.prompt_tokens, spent.completion_tokens, spent.estimated_tokens)
        return [words(name), *map(count, figures), spent.money(prices)]

    named = [(each.label, spending.purposes[each]) for each in ModelCall.Purpose if each in spending.purposes]
    note = "Every request to a model server, with each retry. Tokens are estimated where the server reported none."
    if lens.owner:
        note += " Private and no-memory chat names no user, so it counts only in everyone's figures."
    columns = ["For", "Calls", "Failed", "Tokens in", "Tokens out", "Of those, estimated"]
    return Panel(
        "calls",
        "Model calls",
        [*columns, f"Spent (estimate, {prices.currency})"],
        [row(*each) for each in (*named, ("Every call", spending.total))] if named else [],
        note=note,
        when_empty="No model was called in this period.",
    )


def delete_old_calls() -> None:
    """With the traces of their time, so that tokens used and tokens saved cover the same days."""
    ModelCall.objects.filter(created_at__lt=oldest_kept()).delete()
