"""The expected accuracy with its 90% range, and the metrics of predictions against the true classes."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import f1_score

from likewise.arrays import Array
from likewise.files.codec import stored

# With fewer labels than this, any range would be too wide to mean something.
MIN_LABELS = 10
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
        return f"{self.value:.0%} (likely between {self.low:.0%} and {self.high:.0%})"


def expected_accuracy(confidence: float, labels: int, rows: int) -> Accuracy | None:
    """From the mean calibrated confidence on `rows` unlabelled rows.

    Unlike accuracy on held-out labels, this also holds when the labelled rows are harder than the rest.
    """
    if labels < MIN_LABELS or not rows:
        return None
    margin = DEVIATIONS * np.sqrt(confidence * (1 - confidence) * (1 / labels + 1 / rows)) + 1 / labels
    return Accuracy(float(confidence), float(max(confidence - margin, 0)), float(min(confidence + margin, 1)))


def measured_accuracy(right: Array) -> Accuracy | None:
    """From whether each prediction was right, on rows drawn at random: Wilson's interval."""
    count = len(right)
    if count < MIN_LABELS:
        return None
    share, pseudo_share = float(np.mean(right)), DEVIATIONS**2 / count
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
