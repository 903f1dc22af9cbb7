"""Refits the model and prints its cross-validated figures: `python -m benchmarks.training.identity`.

Run it after a change to the examples, the word lists or the features. `identity_examples/` has a file for each kind
and `none.txt`, one sentence a line, all model-written and model-labelled. The router's examples are further negatives.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from nlp.identity.clauses import asserted, plain
from nlp.identity.features import features
from nlp.identity.model import BIAS, LIKELY, SCALE, WEIGHTS, Model
from nlp.identity.statements import topics_stated
from nlp.identity.topics import Kind

_EXAMPLES = Path(__file__).with_name("identity_examples")
_REQUESTS = Path(__file__).parents[2] / "routing" / "examples"
_NONE, _REQUEST = "none", "request"
_C = 0.4
_MIN_WEIGHT = 5  # hundredths; smaller weights change next to nothing
_MIN_FOR_KIND = 12


def examples() -> list[tuple[str, str]]:
    """Each sentence with its label."""
    labels = {line: path.stem for path in sorted(_EXAMPLES.glob("*.txt")) for line in _lines(path)}
    for path in sorted(_REQUESTS.glob("*.txt")):
        for line in _lines(path):
            if not topics_stated(line):
                labels.setdefault(line, _REQUEST)
    return list(labels.items())


def fit(labelled: Sequence[tuple[str, str]]) -> Model:
    vectorizer = DictVectorizer()
    rows = vectorizer.fit_transform(dict.fromkeys(features(asserted(plain(text))), 1) for text, _ in labelled)
    names = vectorizer.feature_names_
    labels = [label for _, label in labelled]
    states = [label not in (_NONE, _REQUEST) for label in labels]
    lasting = LogisticRegression(C=_C, max_iter=500).fit(rows, states)
    stating = [place for place, does in enumerate(states) if does]
    kinds = LogisticRegression(C=_C, max_iter=500).fit(rows[stating], [labels[place] for place in stating])
    return Model(
        _rounded(names, lasting, 0, _MIN_WEIGHT),
        {Kind(label): _rounded(names, kinds, row, _MIN_FOR_KIND) for row, label in enumerate(kinds.classes_)},
    )


def cross_validate(labelled: Sequence[tuple[str, str]]) -> str:
    """The share of each label that is taken for an anchor. The rules were written with many of these in view."""
    labels = [label for _, label in labelled]
    by_rules: Counter[str] = Counter()
    by_both: Counter[str] = Counter()
    for train, tested in StratifiedKFold(5, shuffle=True, random_state=0).split(labels, labels):
        model = fit([labelled[place] for place in train])
        for text, label in (labelled[place] for place in tested):
            has_shape = bool(topics_stated(text))
            by_rules[label] += has_shape
            by_both[label] += has_shape or model.judge(asserted(plain(text)))[0] > LIKELY
    return "\n".join(
        f"{label:<11}{count:>5}  rules {by_rules[label] / count:6.1%}  with the model {by_both[label] / count:6.1%}"
        for label, count in Counter(labels).items()
    )


def _lines(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8").splitlines() if line]


def _rounded(names: list[str], regression: Any, row: int, least: int) -> dict[str, int]:
    weights = dict(zip(names, regression.coef_[row], strict=True))
    weights[BIAS] += regression.intercept_[row]
    return {name: round(weight * SCALE) for name, weight in weights.items() if abs(weight * SCALE) >= least}


if __name__ == "__main__":
    WEIGHTS.write_text(fit(examples()).as_table(), encoding="utf-8")
    print(cross_validate(examples()))
