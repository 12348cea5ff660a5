"""Out-of-fold scores to probabilities: the weights of stacked generalisation, and temperature scaling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.table.target import Target

# The variance of the normal prior on each weight, which keeps a handful of labels from swinging it.
PRIOR_VARIANCE = 3.0


@dataclass(frozen=True, eq=False)
class LogLoss:
    """The target's own loss. A subclass may have parameters, which are fitted together with the weights."""

    target: Target

    def parameters(self) -> tuple[Array, list[tuple[float | None, float | None]]]:
        """Their starting values and their bounds."""
        return np.zeros(0), []

    def __call__(self, logits: Array, parameters: Array) -> tuple[float, Array, Array]:
        """The loss, and its gradients in the logits and in the parameters."""
        return *self.target.log_loss(logits), parameters


class Optimum(NamedTuple):
    weights: Array
    parameters: Array
    objective: float


def minimise_loss(
    scores: Array,
    loss: LogLoss,
    prior_mean: Sequence[float] | Array | float,
    prior_variance: Array | float,
    mean_variance: float = np.inf,
    **options: float,
) -> Optimum:
    """The weights w ≥ 0 and the parameters that minimise loss(scores @ w) + |w - prior_mean|² / (2 · prior_variance).

    With a `mean_variance`, the mean of w - prior_mean has a prior of its own, since it sets how sure the stack is.
    `scores` are rows × classes × learners, and `options` go to L-BFGS-B.
    """
    count = scores.shape[2]
    flat, mean, (start, bounds) = scores.reshape(-1, count), np.ones(count) * prior_mean, loss.parameters()

    def objective(values: Array) -> tuple[Any, Array]:
        logits = (flat @ values[:count].astype(flat.dtype)).reshape(scores.shape[:2])
        (value, by_logit, by_parameter), shift = loss(logits, values[count:]), values[:count] - mean
        by_weight = by_logit.ravel().astype(flat.dtype) @ flat + (
            pull := shift / prior_variance + shift.mean() / (count * mean_variance)
        )
        return value + shift @ pull / 2, np.r_[by_weight, by_parameter]

    best = minimize(objective, np.r_[mean, start], jac=True, bounds=[(0, None)] * count + bounds, options=options)
    return Optimum(best.x[:count], best.x[count:], float(best.fun))


def stack_weights(
    scores: Array,
    target: Target,
    prior_mean: Sequence[float] | Array | float = 1.0,
    prior_variance: float = PRIOR_VARIANCE,
) -> Array:
    """Stacked generalisation (Wolpert, 1992) with non-negative weights (Breiman, 1996): softmax(scores @ w).

    `scores` are out of fold, rows × classes × learners, and every row of the `target` has a label.
    """
    return minimise_loss(scores.astype(float), LogLoss(target), prior_mean, prior_variance).weights


@stored("sharpness", "floor")
@dataclass(frozen=True)
class Temperature:
    """Temperature scaling (Guo et al., 2017) with label smoothing, which never changes a row's likeliest class.

    p = (1 - floor) · softmax(sharpness · logits) + floor / classes, where `sharpness` is the inverse temperature.
    """

    sharpness: float = 1.0
    floor: float = 0.0

    @classmethod
    def fit(cls, logits: Array, target: Target) -> Self:
        """From out-of-fold logits, rows × classes. With no row to go by, half of the probability is spread evenly."""
        if not len(logits):
            return cls(floor=0.5)
        logits, labels = logits - logits.max(axis=1, keepdims=True), target.one_hot().astype(bool)
        unit = float(logits.std()) or 1.0

        def loss(values: Array) -> float:
            log_sharpness, floor = values
            # A pseudo-count of errors keeps a learner that was never wrong on a few labels from claiming certainty.
            prior = log_sharpness**2 / (2 * PRIOR_VARIANCE) - 0.5 * np.log(floor) - np.log1p(-floor)
            return float(prior - np.log(cls(np.exp(log_sharpness) / unit, floor).probabilities(logits)[labels]).sum())

        best = minimize(loss, [0.5, 0.05], bounds=[(-6, 6), (1e-5, 0.99)]).x
        return cls(float(np.exp(best[0]) / unit), float(best[1]))

    def probabilities(self, logits: Array) -> Array:
        return np.asarray((1 - self.floor) * softmax(self.sharpness * logits, axis=1) + self.floor / logits.shape[1])
