"""What a blocked validation measured, and the confidence that follows for the rows that it stands for."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.methods.shift.regions import Region, Remote
from likewise.methods.shift.splits import Held, Split
from likewise.methods.shift.support import Gap

# The variance of the normal priors, centred on no change, on the slope and the intercept.
PRIOR_VARIANCE = 0.5
# A fit that gains fewer nats than this shows nothing but noise.
MIN_GAIN = 1.0
# However many rows a period has, the next differs from it by about the sampling error of this many.
PERIOD_ROWS = 150


@stored("held", "column", "region", "slope", "intercept", "accuracy", "labels")
@dataclass(frozen=True, eq=False)
class Recalibration:
    """Platt scaling (Platt, 1999) of the confidence in a `region`: expit(slope · logit(confidence) + intercept).

    The held-out rows had this `accuracy`, and are worth so many independent `labels`.
    """

    held: Held
    column: str
    region: Region | Remote | Gap
    slope: float
    intercept: float
    accuracy: float
    labels: float

    @classmethod
    def of_split(cls, split: Split, confidence: Array, right: Array) -> Self:
        """From the rows of the split's folds."""
        labels = float(min(len(right), PERIOD_ROWS))
        if split.groups is not None:
            # Kish's design effect, which counts for the rows to predict as well.
            residuals = right - (right.sum() + 0.5) / (len(right) + 1)
            effect = np.square(np.bincount(split.groups[split.folds.rows], residuals)).sum() / (residuals @ residuals)
            labels = max(len(right) / max(2 * effect - 1, 1), len(np.unique(split.groups[split.folds.rows])) / 2)
        return cls(split.held, split.column, split.region, *platt(confidence, right), float(right.mean()), labels)

    @classmethod
    def of_gap(cls, gap: Gap, confidence: Array, right: Array) -> Self:
        """From the checks that fell into it."""
        return cls(Held.CHECKED, "", gap, *platt(confidence, right), float(right.mean()), len(right))

    def apply(self, confidence: Array) -> Array:
        """Never higher, since fewer labels were learned from in validation."""
        return np.asarray(np.minimum(confidence, expit(self.slope * _log_odds(confidence) + self.intercept)))


def platt(confidence: Array, right: Array) -> tuple[float, float]:
    """The slope, of 0 or more, and the intercept."""
    log_odds, sign = _log_odds(confidence.astype(float)), np.where(right, 1, -1)

    def loss(values: Array) -> float:
        prior = ((values[0] - 1) ** 2 + values[1] ** 2) / (2 * PRIOR_VARIANCE)
        return float(prior - log_expit(sign * (values[0] * log_odds + values[1])).sum())

    unchanged = np.array([1.0, 0.0])
    best = minimize(loss, unchanged, bounds=[(0, None), (None, None)]).x
    slope, intercept = best if loss(best) < loss(unchanged) - MIN_GAIN else unchanged
    return float(slope), float(intercept)


def _log_odds(confidence: Array) -> Array:
    return np.asarray(logit(confidence.clip(1e-4, 1 - 1e-4)))
