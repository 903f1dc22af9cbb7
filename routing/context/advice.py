"""Moves a request's vector towards what people say of themselves that bears on such a request.

"Where should I eat in Bangkok?" has little in common with "I can't take spicy food". A linear map, fitted on such pairs
by `manage.py fit_context`, supplies some of that knowledge. It is shipped for the default encoder only.
"""

from functools import cache
from pathlib import Path

import numpy as np

from inference.classifier import SHIPPED_ENCODER
from inference.encoder import QueryVector, load_encoder
from inference.runtime import Floats

WEIGHTS = Path(__file__).with_name("advice.npz")


@cache
def _map() -> tuple[Floats, Floats]:
    with np.load(WEIGHTS) as file:
        return file["centre"], file["matrix"].astype(np.float32)


def _unit(vector: Floats) -> Floats:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)


def towards_statements(request: QueryVector) -> QueryVector:
    if request.encoder != SHIPPED_ENCODER:
        return request
    centre, matrix = _map()
    subject = request.values - centre  # without what all requests share, such as "can you recommend"
    return load_encoder(request.encoder).as_query(_unit(_unit(subject) + _unit(subject @ matrix)))
