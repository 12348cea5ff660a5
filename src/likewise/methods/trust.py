"""The doubts that calibration cannot see: classes not met yet, columns that tell nothing, and unfamiliar rows."""

from dataclasses import dataclass

import numpy as np

from likewise.arrays import Array
from likewise.methods.metrics import FEWEST_LABELS
from likewise.methods.validation import Folds

# Fitting a handful of weights to pure noise gains less than this many nats, 19 times in 20.
CHANCE_GAIN = 4.0


@dataclass(frozen=True)
class Trust:
    """`unmet` is the expected share of rows in classes with no label, and `commonest` the largest class's share.

    The evidence is `informative` unless the held-out labels show that it does no better than the class shares.
    """

    classes: int
    unmet: float
    commonest: float
    informative: bool

    @classmethod
    def of(cls, folds: Folds, held_out: Array) -> "Trust":
        """From the calibrated probabilities of the held-out rows."""
        labels, fair = folds.labels, np.flatnonzero(folds.learnable)
        truth = folds.truth[fair]
        shares = np.bincount(truth) / max(len(truth), 1)
        gain = np.log((held_out[fair, truth] + 1e-9) / shares[truth]).sum()
        too_few_to_tell = len(truth) < FEWEST_LABELS or -np.log(shares[truth]).sum() < 2 * CHANCE_GAIN
        # Good and Turing: classes seen once hint at classes not seen at all.
        unmet = np.count_nonzero(labels.counts == 1) / (2 * len(labels.known))
        return cls(labels.n_classes, unmet, float(labels.priors.max()), bool(too_few_to_tell or gain > CHANCE_GAIN))

    def confidence(self, best: Array, familiarity: Array) -> Array:
        """From each row's best probability. An unfamiliar row may as well belong to one more class."""
        confidence = best * (1 - self.unmet)
        if not self.informative:
            confidence = confidence.clip(max=self.commonest)
        floor = confidence.clip(max=1 / (self.classes + 1))
        return np.asarray(floor + (confidence - floor) * familiarity)


def evened(chances: Array, confidence: Array) -> Array:
    """Each row's chances, evened out until the best is down to its confidence, or nearly level with the others."""
    even = 1 / chances.shape[1]
    kept = ((confidence - even) / (chances.max(axis=1) - even).clip(1e-9)).clip(0.01, 1)
    return np.asarray(even + kept.astype(chances.dtype)[:, None] * (chances - even))
