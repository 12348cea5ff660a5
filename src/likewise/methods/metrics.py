"""The expected accuracy with its 90% range, and the metrics of predictions against the true classes."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import f1_score

from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.table.target import MIN_LABELS

# A normal variable lies within this many deviations nine times in ten.
DEVIATIONS = 1.645
BINS = 5


@stored("value", "low", "high")
@dataclass(frozen=True)
class Accuracy:
    """The expected share of right labels, and a range that holds the true share nine times in ten."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        low, high = np.floor(100 * self.low + 1e-6), np.ceil(100 * self.high - 1e-6)
        return f"{self.value:.0%} (likely between {low:.0f}% and {high:.0f}%)"


def sampling_margin(share: float, labels: float, rows: float) -> float:
    """Half a 90% range for the share right of so many `rows`, as so many `labels` show it."""
    return float(DEVIATIONS * np.sqrt(max(share * (1 - share), 0) * (1 / labels + 1 / rows)) + 1 / labels)


def around(share: float, labels: float, rows: float = np.inf) -> Accuracy:
    """By default, for any number of rows."""
    margin = sampling_margin(share, labels, rows)
    return Accuracy(share, max(share - margin, 0), min(share + margin, 1))


def measured_accuracy(right: Array, rows: float = np.inf, design_effect: float = 1.0) -> Accuracy | None:
    """On so many other `rows`, from whether each prediction was right on rows drawn at random: Wilson's interval."""
    if len(right) < MIN_LABELS:
        return None
    share, pseudo_share = float(np.mean(right)), DEVIATIONS**2 * (design_effect / len(right) + 1 / rows)
    centre = (share + pseudo_share / 2) / (1 + pseudo_share)
    margin = np.sqrt(pseudo_share * share * (1 - share) + pseudo_share**2 / 4) / (1 + pseudo_share)
    return Accuracy(share, float(max(centre - margin, 0)), float(min(centre + margin, 1)))


def reliability(right: Array, confidence: Array, bins: int = BINS) -> tuple[Array, Array]:
    """The mean confidence and the share right, in equally large groups of rising confidence."""
    groups = np.array_split(np.argsort(confidence, kind="stable"), min(bins, len(right)))
    return np.array([confidence[group].mean() for group in groups]), np.array([right[group].mean() for group in groups])


def classification_metrics(truth: Array, predicted: Array, confidence: Array) -> dict[str, float]:
    """Each from 0 to 1.

    >>> classification_metrics(np.array([0, 0, 1, 1]), np.array([0, 0, 0, 1]), np.ones(4))["accuracy"]
    0.75
    """
    claimed, observed = reliability(truth == predicted, confidence)
    return {
        "accuracy": float(np.mean(truth == predicted)),
        "macro_f1": float(f1_score(truth, predicted, average="macro")),
        "calibration_error": float(np.abs(claimed - observed).mean()),
    }
