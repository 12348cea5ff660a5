"""The loss under class-conditional label noise: forward correction (Patrini et al., 2017), with the rate fitted too.

A label is right with probability 1 - rate, and else redrawn from its true class. Fitting the stack's weights under
this loss keeps wrong labels from blunting them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from likewise.arrays import Array
from likewise.graphs.operators import normalise_rows
from likewise.methods.ensemble.calibration import LogLoss, minimise_loss
from likewise.table.target import Target

# The beta prior on the rate: a tenth of the labels are wrong, as firmly as thirty rows would show it.
PRIOR_RATE, PRIOR_ROWS = 0.1, 30
MAX_RATE = 0.45
# The variances of the normal priors on the weights and on the intercept.
WEIGHT_VARIANCE, INTERCEPT_VARIANCE = 5.0, 0.5


@dataclass(frozen=True, eq=False)
class NoisyLogLoss(LogLoss):
    """Its parameters are an intercept for each class, and then `n_rates` rates: one for all, or one for each class.

    `redraw[true, given]` is how a wrong label arises.
    """

    redraw: Array
    n_rates: int = 1

    def parameters(self) -> tuple[Array, list[tuple[float | None, float | None]]]:
        free: list[tuple[float | None, float | None]] = [(None, None)] * self.target.n_classes
        return np.r_[self._log_priors, [PRIOR_RATE] * self.n_rates], free + [(1e-4, MAX_RATE)] * self.n_rates

    def __call__(self, logits: Array, parameters: Array) -> tuple[float, Array, Array]:
        intercept, rate = np.split(parameters, [-self.n_rates])
        (if_right, if_wrong), shift, rows = self._channels, intercept - self._log_priors, PRIOR_ROWS / self.n_rates
        clean = softmax(logits + intercept, axis=1)
        joint = clean * ((1 - rate) * if_right + rate * if_wrong)
        likelihood = joint.sum(axis=1, keepdims=True) + 1e-12
        by_logit = clean - joint / likelihood
        by_rate = (clean * (if_right - if_wrong) / likelihood).sum(axis=0).reshape(self.n_rates, -1).sum(axis=1)
        by_rate += rows * ((1 - PRIOR_RATE) / (1 - rate) - PRIOR_RATE / rate)
        rate_prior = rows * (PRIOR_RATE * np.log(rate) + (1 - PRIOR_RATE) * np.log1p(-rate)).sum()
        value = shift @ shift / (2 * INTERCEPT_VARIANCE) - rate_prior - np.log(likelihood).sum()
        return value, by_logit, np.r_[by_logit.sum(axis=0) + shift / INTERCEPT_VARIANCE, by_rate]

    @cached_property
    def _log_priors(self) -> Array:
        return np.asarray(np.log(self.target.priors + 1e-4))

    @cached_property
    def _channels(self) -> tuple[Array, Array]:
        """Rows × true classes: the probability of the given label if it is right, and if it is wrong."""
        return self.target.one_hot(), self.redraw.T[self.target.codes].astype(np.float32)


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """A stack's `weights` and `intercept`, the `transition[true, given]` matrix, and the labels' mean log `loss`."""

    weights: Array
    intercept: Array
    transition: Array
    loss: float

    @classmethod
    def fit(cls, scores: Array, target: Target, redraw: Array, n_rates: int = 1) -> Self:
        """`scores` are out of fold, rows × classes × terms, and 0 where they say nothing."""
        loss = NoisyLogLoss(target, redraw, n_rates)
        weights, parameters = minimise_loss(scores, loss, 1 / scores.shape[2], WEIGHT_VARIANCE, maxiter=80, ftol=1e-6)
        intercept, rate = np.split(parameters, [-n_rates])
        transition = (1 - rate[:, None]) * np.eye(len(redraw)) + rate[:, None] * redraw
        likelihood = (softmax(scores @ weights + intercept, axis=1) * transition.T[target.codes]).sum(axis=1)
        return cls(weights, intercept, transition, float(-np.log(likelihood + 1e-12).mean()))

    def logits(self, scores: Array) -> Array:
        return np.asarray(scores @ self.weights + self.intercept)

    def posterior(self, logits: Array, target: Target) -> Array:
        """Rows × classes: the probability of each true class, given the logits and the row's label."""
        return normalise_rows(softmax(logits, axis=1) * self.transition.T[target.codes])


def redraw_by_priors(target: Target) -> Array:
    """A wrong label is that of a random row of another class."""
    return normalise_rows((target.priors + 1e-9) * (1 - np.eye(target.n_classes)))


def redraw_by_confusion(logits: Array, target: Target) -> Array:
    """A wrong label follows the confusion matrix, as where one class is steadily taken for another."""
    pairs = np.zeros((target.n_classes, target.n_classes))
    np.add.at(pairs, (logits.argmax(axis=1), target.codes), 1)
    return normalise_rows((pairs + 2 * target.priors + 1e-9) * (1 - np.eye(target.n_classes)))
