"""Moves a message's vector towards the statements that it needs.

"Where should I eat in Bangkok?" has little in common with "I can't take spicy food", nor "What do I drive?" with
"picked up the Corolla". Two linear maps, fitted on such pairs by `manage.py fit_context`, supply some of that
knowledge. They are shipped for the default encoder only.
"""

from functools import cache
from pathlib import Path

import numpy as np

from inference.classifier import SHIPPED_ENCODER
from inference.encoder import QueryVector, load_encoder
from inference.runtime import Floats

ADVICE, ANSWERS = (Path(__file__).with_name(name) for name in ("advice.npz", "answers.npz"))


@cache
def _map(path: Path) -> tuple[Floats, Floats]:
    with np.load(path) as file:
        return file["centre"], file["matrix"].astype(np.float32)


def _unit(vector: Floats) -> Floats:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)


def towards_statements(request: QueryVector) -> QueryVector:
    """What to search with, for a request for advice."""
    if request.encoder != SHIPPED_ENCODER:
        return request
    centre, matrix = _map(ADVICE)
    subject = request.values - centre  # without what all requests share, such as "can you recommend"
    return load_encoder(request.encoder).as_query(_unit(_unit(subject) + _unit(subject @ matrix)))


def likely_answer(question: QueryVector) -> Floats:
    """The direction in which answers to such a question lie. Zeros for another encoder."""
    if question.encoder != SHIPPED_ENCODER:
        return np.zeros_like(question.values)
    centre, matrix = _map(ANSWERS)
    return _unit((question.values - centre) @ matrix)
