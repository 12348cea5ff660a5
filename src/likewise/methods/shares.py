"""Each class's share of a table, by prediction-powered inference (Angelopoulos et al., 2023).

The checks also train the model, so their probabilities are out of fold (cross-prediction; Zrnic and Candès, 2024).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from likewise.arrays import Array

# The ends of a 90% range.
QUANTILES = np.array([[0.05], [0.95]])
# Whole errors added to those seen, for each end. Fay and Feuer's 0 and 1 are needlessly wide, and with Jeffreys's
# halves the range misses up to 15% of the time for a class that no check has met.
ADDED_ERRORS = np.array([[0.25], [0.75]])


@dataclass(frozen=True, eq=False)
class Estimate:
    """For each class, a `value` and a 90% range."""

    value: Array
    low: Array
    high: Array

    def shares(self, given: Array) -> "Estimate":
        """From counts among the unlabelled rows to shares of the whole table, with the `given` labels' counts."""
        rows = max(given.sum() + round(self.value.sum()), 1)
        return Estimate(*((given + counts) / rows for counts in (self.value, self.low, self.high)))


def unlabelled_counts(
    predicted: Array, unlabelled: int, codes: Array, probabilities: Array, skipped: int = 0
) -> Estimate:
    """How many of the `unlabelled` rows are of each class. `predicted` sums their probabilities.

    count = predicted + unlabelled × mean over the checks of (one-hot class − probabilities)

    The answered checks have the classes `codes` and out-of-fold `probabilities`. The `skipped` ones stand for rows
    on which the model may be wholly wrong, either way. The range's ends are whole numbers.
    """
    predicted = predicted.astype(float) * unlabelled / (predicted.sum(dtype=float) or 1)  # float32 sums drift
    if not unlabelled or not len(codes):
        return Estimate(predicted, np.zeros_like(predicted), np.full_like(predicted, unlabelled))
    checks = len(codes) + skipped
    residuals = (codes[:, None] == np.arange(len(predicted))) - probabilities.astype(float)
    centre = predicted + unlabelled * residuals.sum(axis=0) / checks
    value = centre.clip(0) * unlabelled / centre.clip(0).sum()
    # Large residuals are rare, so their sum is far from normal. Those of each sign get a skewed interval of their own.
    missed, excess = _gamma_margins(residuals.clip(0)), _gamma_margins((-residuals).clip(0))
    scale = unlabelled / checks * np.sqrt(1 + checks / unlabelled)  # the unlabelled rows are a sample too
    below, above = scale * np.hypot(missed, excess[::-1]) + unlabelled * skipped / checks
    low, high = np.floor(np.minimum(centre - below, value)), np.ceil(np.maximum(centre + above, value))
    return Estimate(value, low.clip(0, unlabelled), high.clip(0, unlabelled))


def _gamma_margins(errors: Array) -> Array:
    """How far below and above each column's sum its expectation may lie, by Fay and Feuer's (1997) gamma interval."""
    total = errors.sum(axis=0)
    mean, variance = total + ADDED_ERRORS, (errors**2).sum(axis=0) + ADDED_ERRORS
    low, high = gammaincinv(mean**2 / variance, QUANTILES) * variance / mean
    return np.array([(total - low).clip(0), high - total])
