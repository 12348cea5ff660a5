"""How good predictions are, against the true classes."""

import numpy as np
from sklearn.metrics import f1_score

from likewise.arrays import Array

BINS = 5


def reliability(right: Array, confidence: Array, bins: int = BINS) -> tuple[Array, Array]:
    """The mean confidence and the share right, in equally large groups of rising confidence."""
    groups = np.array_split(np.argsort(confidence, kind="stable"), min(bins, len(right)))
    return np.array([confidence[group].mean() for group in groups]), np.array([right[group].mean() for group in groups])


def marks(truth: Array, predicted: Array, confidence: Array) -> dict[str, float]:
    """Each from 0 to 1.

    >>> marks(np.array([0, 0, 1, 1]), np.array([0, 0, 0, 1]), np.ones(4))["accuracy"]
    0.75
    """
    claimed, observed = reliability(truth == predicted, confidence)
    return {
        "accuracy": float(np.mean(truth == predicted)),
        "macro_f1": float(f1_score(truth, predicted, average="macro")),
        "calibration_error": float(np.abs(claimed - observed).mean()),
    }
