"""Scores to honest probabilities, fitted on held-out labels."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from likewise.arrays import Array

# The prior on each weight is normal around 1 with this variance, so that a handful of labels cannot swing it.
WEIGHT_VARIANCE = 3.0


def blend_weights(evidence: Array, truth: Array, centre: Array | float = 1.0) -> Array:
    """The weights w ≥ 0 for which softmax(evidence @ w) best predicts `truth`.

    `evidence` is held-out rows × classes × members, and `centre` the weights expected before any label is seen.
    """
    if not len(truth):
        return np.ones(evidence.shape[2]) * centre
    rows, members = np.arange(len(truth)), evidence.shape[2]
    flat, at_truth = evidence.reshape(-1, members).astype(float), evidence[rows, truth].sum(axis=0, dtype=float)

    def loss(weights: Array) -> tuple[float, Array]:
        logs = log_softmax((flat @ weights).reshape(evidence.shape[:2]), axis=1)
        moved = weights - centre
        slope = np.exp(logs).ravel() @ flat - at_truth + moved / WEIGHT_VARIANCE
        return moved @ moved / (2 * WEIGHT_VARIANCE) - logs[rows, truth].sum(), slope

    return np.asarray(minimize(loss, np.ones(members) * centre, jac=True, bounds=[(0, None)] * members).x)


@dataclass(frozen=True)
class Temperature:
    """(1 - floor) · softmax(sharpness · scores) + floor / classes, which never changes a row's best class."""

    sharpness: float = 1.0
    floor: float = 0.0

    @classmethod
    def fit(cls, scores: Array, truth: Array) -> "Temperature":
        """From held-out scores on a log scale, rows × classes."""
        if not len(truth):
            return cls()
        rows, classes = np.arange(len(truth)), scores.shape[1]
        scores = scores - scores.max(axis=1, keepdims=True)
        unit = float(scores.std()) or 1.0

        def loss(values: Array) -> float:
            log_sharpness, floor = values
            right = softmax(np.exp(log_sharpness) / unit * scores, axis=1)[rows, truth]
            # One imagined mistake keeps a method that was never wrong on a few labels from claiming certainty.
            prior = log_sharpness**2 / (2 * WEIGHT_VARIANCE) - 0.5 * np.log(floor) - np.log1p(-floor)
            return float(prior - np.log((1 - floor) * right + floor / classes).sum())

        best = minimize(loss, [0.5, 0.05], bounds=[(-6, 6), (1e-5, 0.99)]).x
        return cls(float(np.exp(best[0]) / unit), float(best[1]))

    def probabilities(self, scores: Array) -> Array:
        return np.asarray((1 - self.floor) * softmax(self.sharpness * scores, axis=1) + self.floor / scores.shape[1])
