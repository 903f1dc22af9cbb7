"""Tunes the cross-encoder that judges changed facts."""

import random
import zlib
from collections.abc import Callable

from benchmarks.training import change_pairs, low_rank
from inference import tuning
from inference.classifier import SHIPPED_ENCODER
from inference.encoder import load_encoder
from memories.changes import judge

_EPOCHS = 4


def fit(report: Callable[[str], None], *, resume: bool = False) -> None:
    """With `resume`, one more epoch from the shipped weights, which is enough to learn a few new examples."""
    chance = random.Random(zlib.crc32(judge.UPDATES.read_bytes()) if resume else 0)  # each epoch a new sample
    bundled = [each for each in change_pairs.bundled() if not change_pairs.is_held_back(each.older)]
    samples = [change_pairs.written(chance) for _ in range(1 if resume else _EPOCHS)]
    texts = sorted({text for sample in samples for each in sample for text in (each.older, each.newer)})
    vectors = dict(zip(texts, load_encoder(SHIPPED_ENCODER).encode_passages(texts), strict=True))
    epochs = []
    for sample in samples:
        drawn = change_pairs.merely_near(sample, vectors, chance) + change_pairs.unrelated(sample, chance)
        examples = change_pairs.varied(bundled + sample + drawn, chance)
        cases = (judge.Case(each.older, each.newer, bool(each.follows)) for each in examples)
        epochs.append([(case.as_read(), each.replaces) for case, each in zip(cases, examples, strict=True)])
    report(f"Tuning on {len(epochs[0]):,} pairs in each epoch.")
    low_rank.tune(*tuning.load_base(judge.BASE), epochs, judge.UPDATES, report, resume=resume)
