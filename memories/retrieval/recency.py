"""`prefer_recent`: among the candidates that match about as well as the best, the newer come first."""

import numpy as np

from inference.runtime import Floats

_ABOUT_AS_GOOD = 3.0  # in the ranker's log-odds: within a factor of 20 of the best
_STRENGTH = 3.0


def boost(fitted: Floats, seconds: Floats) -> Floats:
    """By order in time rather than age, so it works alike for versions a minute or a year apart."""
    plausible = fitted >= fitted.max() - _ABOUT_AS_GOOD
    moments, place = np.unique(seconds[plausible], return_inverse=True)
    boosts = np.zeros(len(fitted))
    boosts[plausible] = _STRENGTH * place / max(len(moments) - 1, 1)
    return boosts
