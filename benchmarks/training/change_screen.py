"""Fits the screen, which tells pairs that are worth judging from those that are merely near."""

import json
import random
from collections import Counter

import numpy as np

from benchmarks.training import change_pairs
from benchmarks.training.change_pairs import Example
from inference.classifier import SHIPPED_ENCODER
from inference.encoder import load_encoder
from memories.changes import screen

_NEIGHBOURS, _DRAWN = 24, 4
_LOOK_ALIKE = 0.1  # the weight of one


def fit() -> None:
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    chance = random.Random(0)
    written = change_pairs.written(chance)
    examples = written + [each for each in change_pairs.bundled() if not change_pairs.is_held_back(each.older)]
    texts = sorted({text for each in examples for text in (each.older, each.newer)})
    vectors = dict(zip(texts, load_encoder(SHIPPED_ENCODER).encode_passages(texts), strict=True))
    # Look-alikes are the judge's job, so most of what the screen learns to drop is everyday talk.
    everyday = sorted({text for each in written if each.subject == "mined" for text in (each.older, each.newer)})
    matrix, known = np.array([vectors[text] for text in everyday]), {(each.older, each.newer) for each in examples}
    shares = [1 if each.replaces or each.subject == "mined" else _LOOK_ALIKE for each in examples]
    for newer in everyday + sorted({each.newer for each in examples if each.replaces}):
        nearest = [everyday[row] for row in np.argsort(-matrix @ vectors[newer])[1 : _NEIGHBOURS + 1]]
        drawn = (older for older in chance.sample(nearest, _DRAWN) if not {(older, newer), (newer, older)} & known)
        examples += [Example(older, newer, 0.0) for older in drawn]
    shares += [1] * (len(examples) - len(shares))
    read = {text: screen.read(text, SHIPPED_ENCODER, vector) for text, vector in vectors.items()}
    follows = [chance.random() < 0.05 if each.follows is None else each.follows for each in examples]
    rows = [screen.features(read[each.older], read[each.newer], at) for each, at in zip(examples, follows, strict=True)]
    seen = Counter(word for reading in read.values() for word in reading.words)
    rows = [{name: v for name, v in row.items() if " " not in name or seen[name.split()[1]] >= 6} for row in rows]
    columns = DictVectorizer()
    model = LogisticRegression(C=0.7, fit_intercept=False, max_iter=500)
    model.fit(columns.fit_transform(rows), [each.replaces > 0 for each in examples], sample_weight=shares)
    weights = zip(columns.feature_names_, model.coef_[0].round(2).tolist(), strict=True)
    screen.WEIGHTS.write_text(json.dumps({name: value for name, value in weights if abs(value) >= 0.1}) + "\n")
