"""A second opinion on sentences that fit no shape: a logistic model, which `fitting` makes from `examples/`."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nlp.identity.features import features, parts
from nlp.identity.topics import Kind

WEIGHTS = Path(__file__).with_name("weights.tsv")
BIAS = "^"  # every text has this feature
SCALE = 100  # weights are kept as whole hundredths
LIKELY = 0.5  # log odds; below this, false anchors grow faster than true ones


@dataclass(frozen=True)
class Model:
    lasting: dict[str, int]  # for or against a lasting fact about the writer
    kinds: dict[Kind, dict[str, int]]

    def judge(self, sentence: str) -> tuple[float, Kind]:
        """The log odds of the sentence's most telling part, and the kind that this part is most like."""
        seen = max(map(features, parts(sentence)), key=lambda part: _total(self.lasting, part))
        return _total(self.lasting, seen) / SCALE, max(Kind, key=lambda kind: _total(self.kinds[kind], seen))

    def as_table(self) -> str:
        columns = [self.lasting, *(self.kinds[kind] for kind in Kind)]
        rows = [
            [feature, *(str(column.get(feature, "")) for column in columns)]
            for feature in sorted(set().union(*columns))
        ]
        return "".join("\t".join(row).rstrip() + "\n" for row in [["feature", "lasting", *Kind], *rows])


@cache
def fitted() -> Model:
    columns: list[dict[str, int]] = [{} for _ in range(1 + len(Kind))]
    for row in WEIGHTS.read_text(encoding="utf-8").splitlines()[1:]:
        feature, *weights = row.split("\t")
        for column, weight in zip(columns, weights, strict=False):
            if weight:
                column[feature] = int(weight)
    return Model(columns[0], dict(zip(Kind, columns[1:], strict=True)))


def _total(weights: dict[str, int], seen: set[str]) -> int:
    return sum(map(weights.__getitem__, weights.keys() & seen))
