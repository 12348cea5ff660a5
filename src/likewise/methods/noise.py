"""Labels as a mixture: right with chance 1 - rate, and else redrawn from the true class.

The weights of the held-out evidence and the rate are fitted together, so that wrong labels do not blunt the weights.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from likewise.arrays import Array
from likewise.graphs.operators import row_shares
from likewise.table.target import Target

# Before any row is seen, a tenth of the labels are taken to be wrong, as firmly as thirty rows would show it.
USUAL_RATE, FIRMNESS = 0.1, 30
HIGHEST_RATE = 0.45
WEIGHT_PENALTY, BIAS_PENALTY = 0.1, 1.0


@dataclass(frozen=True)
class Mixture:
    """`rate` is one for all, or one for each true class, and `redraw[true, shown]` is how a wrong label arises.

    `loss` is the mean log loss of the fitted labels.
    """

    weights: Array
    biases: Array
    rate: Array
    redraw: Array
    loss: float

    def posterior(self, evidence: Array, shown: Array) -> Array:
        """Rows × classes: the chance of each true class, given the evidence and the label that is shown."""
        chances = softmax(evidence @ self.weights + self.biases, axis=1)
        return row_shares(chances * _channel(self.rate, self.redraw).T[shown])


def _channel(rate: Array, redraw: Array) -> Array:
    return np.asarray((1 - rate[:, None]) * np.eye(len(redraw)) + rate[:, None] * redraw)


def fit_mixture(evidence: Array, labels: Target, redraw: Array, rates: int = 1) -> Mixture:
    """`evidence` is rows × classes × members, on a log scale where 0 says nothing. `rates` is 1 or the classes."""
    members, shown = evidence.shape[2], labels.codes
    flat, firmness = evidence.reshape(-1, members), FIRMNESS / rates
    start = np.r_[np.full(members, 1 / members), np.log(labels.priors + 1e-4)]
    penalty = np.r_[np.full(members, WEIGHT_PENALTY), np.full(labels.n_classes, BIAS_PENALTY)]
    when_right, when_wrong = labels.one_hot(), redraw.T[shown].astype(np.float32)

    def fit_of(values: Array) -> tuple[Array, Array, Array]:
        scores = (flat @ values[:members].astype(np.float32)).reshape(when_right.shape) + values[members:-rates]
        chances, rate = softmax(scores, axis=1), values[-rates:]
        joint = chances * ((1 - rate) * when_right + rate * when_wrong)
        return chances, joint, joint.sum(axis=1, keepdims=True) + 1e-12

    def loss(values: Array) -> tuple[float, Array]:
        (chances, joint, fit), rate, moved = fit_of(values), values[-rates:], values[:-rates] - start
        pull = chances - joint / fit
        slopes = np.r_[pull.ravel().astype(np.float32) @ flat, pull.sum(axis=0)] + 2 * penalty * moved
        rate_slope = (chances * (when_right - when_wrong) / fit).sum(axis=0).reshape(rates, -1).sum(axis=1)
        rate_slope += firmness * ((1 - USUAL_RATE) / (1 - rate) - USUAL_RATE / rate)
        prior = penalty @ moved**2 - firmness * (USUAL_RATE * np.log(rate) + (1 - USUAL_RATE) * np.log1p(-rate)).sum()
        return prior - np.log(fit).sum(), np.r_[slopes, rate_slope]

    bounds = [(0, None)] * members + [(None, None)] * labels.n_classes + [(1e-4, HIGHEST_RATE)] * rates
    best = minimize(
        loss, np.r_[start, [USUAL_RATE] * rates], jac=True, bounds=bounds, options={"maxiter": 80, "ftol": 1e-6}
    ).x
    return Mixture(best[:members], best[members:-rates], best[-rates:], redraw, float(-np.log(fit_of(best)[2]).mean()))


def by_shares(labels: Target) -> Array:
    """A wrong label is that of a random row of another class."""
    return row_shares((labels.priors + 1e-9) * (1 - np.eye(labels.n_classes)))


def by_confusion(mixture: Mixture, evidence: Array, labels: Target) -> Array:
    """A wrong label follows the pairs of predicted and shown classes, where one is steadily taken for another."""
    pairs = np.zeros((labels.n_classes, labels.n_classes))
    np.add.at(pairs, ((evidence @ mixture.weights + mixture.biases).argmax(axis=1), labels.codes), 1)
    return row_shares((pairs + 2 * labels.priors + 1e-9) * (1 - np.eye(labels.n_classes)))
