"""Calibration of the likeliest class alone (top-label calibration)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from likewise.arrays import Array
from likewise.files.codec import stored


@stored("slope", "intercept")
@dataclass(frozen=True)
class Platt:
    """Platt scaling (Platt, 1999) of the likeliest class's probability: expit(slope · logit(p) + intercept)."""

    slope: float = 1.0
    intercept: float = 0.0

    @classmethod
    def fit(cls, confidence: Array, right: Array, prior_variance: float, min_gain: float = 0.0) -> Self:
        """With normal priors centred on no change. It makes none unless that gains so many nats."""
        log_odds, sign, unchanged = _log_odds(confidence.astype(float)), np.where(right, 1, -1), np.array([1.0, 0.0])

        def loss(values: Array) -> float:
            prior = np.square(values - unchanged).sum() / (2 * prior_variance)
            return float(prior - log_expit(sign * (values[0] * log_odds + values[1])).sum())

        best = minimize(loss, unchanged, bounds=[(0, None), (None, None)]).x
        return cls(*map(float, best)) if loss(best) < loss(unchanged) - min_gain else cls()

    def apply(self, confidence: Array) -> Array:
        """It only ever lowers a confidence."""
        if self == type(self)():
            return confidence
        return np.asarray(np.minimum(confidence, expit(self.slope * _log_odds(confidence) + self.intercept)))


def _log_odds(confidence: Array) -> Array:
    return np.asarray(logit(confidence.clip(1e-4, 1 - 1e-4)))
