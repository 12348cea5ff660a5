"""Each class's share of a table, by prediction-powered inference (Angelopoulos et al., 2023).

The checks also train the model, so their probabilities are out of fold (cross-prediction; Zrnic and Candès, 2024).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from likewise.arrays import Array

# For each end of a 90% range, its quantile and the whole errors added to those seen. Fay and Feuer's 0 and 1 are
# needlessly wide, and with Jeffreys's halves the range can miss a rare class 15% of the time.
LOW, HIGH = (0.05, 0.25), (0.95, 0.75)


@dataclass(frozen=True, eq=False)
class Estimate:
    """For each class, a `value` and a 90% range."""

    value: Array
    low: Array
    high: Array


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
    missed, excess = residuals.clip(0), (-residuals).clip(0)
    scale = unlabelled / checks * np.sqrt(1 + checks / unlabelled)  # the unlabelled rows are a sample too
    unknown = unlabelled * skipped / checks
    below = unknown + scale * np.hypot(_margin(missed, *LOW), _margin(excess, *HIGH, skipped))
    above = unknown + scale * np.hypot(_margin(excess, *LOW), _margin(missed, *HIGH, skipped))
    low, high = np.floor(np.minimum(centre - below, value)), np.ceil(np.maximum(centre + above, value))
    return Estimate(value, low.clip(0, unlabelled), high.clip(0, unlabelled))


def _margin(errors: Array, quantile: float, added: float, whole: int = 0) -> Array:
    """From each column's sum, with so many `whole` errors, to one end of its gamma interval (Fay and Feuer, 1997)."""
    total = errors.sum(axis=0) + whole
    mean, variance = total + added, (errors**2).sum(axis=0) + whole + added
    return np.asarray(abs(gammaincinv(mean**2 / variance, quantile) * variance / mean - total))
