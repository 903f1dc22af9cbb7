import random
from itertools import pairwise
from pathlib import Path

import pytest
from django.conf import settings
from tokenizers import Tokenizer

from inference.downloads import ensure_model
from inference.tokenizer import load_tokenizer
from memories.changes import judge

LINES = (Path(__file__).parents[2] / "inference" / "background.txt").read_text().splitlines()
ODD = [
    "",
    " ",
    "a  b\t\nc ",
    "naïve ﬁancée ½ ㍿",
    "我住在北京 🦩🦩 \U00012000\U00012001x",
    "a [SEP] b [UNK]",
    "ab" * 900,
]


@pytest.mark.parametrize("name", ["judge", "encoder"])
def test_the_tokens_are_those_of_the_library(name):
    path = (judge.fetch() if name == "judge" else ensure_model(settings.RECOLLECT_ENCODER, name)) / "tokenizer.json"
    ours, theirs = load_tokenizer(path), Tokenizer.from_file(str(path))
    theirs.no_padding()
    for each in (ours, theirs):
        each.enable_truncation(112)
    rng = random.Random(0)
    noise = ["".join(rng.choices("".join(ODD[:-1]) + "0123456789.,'etaoinsETA", k=30)) for _ in range(300)]
    texts = [*LINES, *ODD, *noise]
    for text, pair in [*pairwise(texts), *((text, None) for text in ODD)]:
        found, expected = (
            [(window.ids, window.type_ids) for window in (first, *first.overflowing)]
            for first in (ours.encode(text, pair), theirs.encode(text, pair))
        )
        assert found == expected, (text, pair)
