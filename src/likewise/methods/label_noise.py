"""A model of class-conditional label noise.

A label is right with probability 1 - rate, and else redrawn from its true class. The stack's weights are fitted with
the forward-corrected loss (Patrini et al., 2017), together with the rate, so that wrong labels do not blunt them.

Sharp logits with many wrong labels look much like blunt ones with none. Where classes overlap the rate is therefore
bounded from above, and hardly from below (Scott, Blanchard and Handy, 2013).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax
from scipy.stats import entropy

from likewise.arrays import Array
from likewise.graphs.operators import normalise_rows
from likewise.methods.ensemble.calibration import LogLoss, minimise_loss
from likewise.table.target import Target

# The beta prior on the rate while the weights are fitted. Under a lower one the learners that echo noise prevail.
PRIOR_RATE, PRIOR_ROWS = 0.25, 30
# Learners echo a steady confusion best, so there the weights are fitted with the rate held near this.
STEADY_RATE = 1 / 3
MAX_RATE = 0.45
# The variances of the normal priors on the weights, on the intercept, and on the log of a factor on all the logits.
WEIGHT_VARIANCE, INTERCEPT_VARIANCE, SHARPNESS_VARIANCE = 5.0, 0.5, 0.5
# Each class gets a rate of its own if that gains this many nats a class, as where only one of them is mistaken.
RATE_GAIN = 2.0
# The rows of a class this small may all resemble another class, which is no sign that the two are confused.
SMALL_CLASS = 5
# The Dirichlet priors tried on a class's wrong labels, in rows: the less, the steadier its confusions.
STEADY, UNSTEADY, BY_PRIORS = (0.5, 2.0), (8.0, 32.0), 1e4
# The rate's spike-and-slab prior, as two beta distributions: next to no wrong label, or anything up to about a third.
SPIKE, SLAB = (1, 500), (3, 12)
# A few labels are often given with care, and many seldom: the spike weighs exp(-labels / this), and at least so much.
CAREFUL_LABELS, MIN_SPIKE = 250, 0.02
# The grid of the rate's posterior, finest near 0, and of the log of the factor on the logits.
RATES, LOG_SHARPNESS = np.linspace(0.01, np.sqrt(MAX_RATE), 60) ** 2, np.linspace(-1, 1.5, 21)
# The odds that a row deep in another class is a true exception are (overlap / rate)² times this, up to a limit.
EXCEPTION_ODDS, MAX_EXCEPTION_ODDS = 0.06, 0.4


@dataclass(frozen=True, eq=False)
class NoisyLogLoss(LogLoss):
    """Its parameters are an intercept for each class, and then `n_rates` rates: one for all, or one for each class.

    `redraw` is rows × true classes: the probability of the row's label if that is wrong. `counts` are the labels of
    each class that the learners saw, if more than the target's. `prior` is the rates' mode and weight in rows.
    """

    redraw: Array
    n_rates: int = 1
    counts: Array | None = None
    prior: tuple[float, float] = (PRIOR_RATE, PRIOR_ROWS)

    def parameters(self) -> tuple[Array, list[tuple[float | None, float | None]]]:
        free: list[tuple[float | None, float | None]] = [(None, None)] * self.target.n_classes
        return np.r_[self._log_priors, [self.prior[0]] * self.n_rates], free + [(1e-4, MAX_RATE)] * self.n_rates

    def __call__(self, logits: Array, parameters: Array) -> tuple[float, Array, Array]:
        intercept, rate = np.split(parameters, [-self.n_rates])
        (if_right, if_wrong), shift = self._channels, intercept - self._log_priors
        mode, rows = self.prior[0], self.prior[1] / self.n_rates
        clean = softmax(logits + intercept, axis=1)
        joint = clean * ((1 - rate) * if_right + rate * if_wrong)
        likelihood = joint.sum(axis=1, keepdims=True) + 1e-12
        by_logit = clean - joint / likelihood
        by_rate = (clean * (if_right - if_wrong) / likelihood).sum(axis=0).reshape(self.n_rates, -1).sum(axis=1)
        by_rate += rows * ((1 - mode) / (1 - rate) - mode / rate)
        rate_prior = rows * (mode * np.log(rate) + (1 - mode) * np.log1p(-rate)).sum()
        value = shift @ shift / (2 * INTERCEPT_VARIANCE) - rate_prior - np.log(likelihood).sum()
        return value, by_logit, np.r_[by_logit.sum(axis=0) + shift / INTERCEPT_VARIANCE, by_rate]

    @cached_property
    def _log_priors(self) -> Array:
        return np.asarray(np.log(self.target.priors + 1e-4))

    @cached_property
    def _channels(self) -> tuple[Array, Array]:
        return if_right(self.target, self.target.counts if self.counts is None else self.counts), self.redraw


def if_right(given: Target, counts: Array) -> Array:
    """Rows × the classes that a row may look like: the probability of its label if that is right.

    Held out, a row of a small class may look like any other class. The only row of its class always does, and for
    one of n the odds are taken as 1 / n².
    """
    unlearnt = (1 / (counts.clip(1) * counts.sum())).astype(np.float32)
    return np.asarray((given.one_hot() + unlearnt[given.codes, None]) / (1 + unlearnt.sum()))


def redraw_by_priors(given: Target) -> Array:
    """Rows × true classes: the probability of the row's label if it is that of a random row of another class."""
    return normalise_rows((given.priors + 1e-9) * (1 - np.eye(given.n_classes, dtype=np.float32))).T[given.codes]


def redraw_by_confusion(logits: Array, given: Target, concentration: float) -> Array:
    """As `redraw_by_priors`, updated by the confusion matrix of the other rows: no row is a precedent for itself."""
    likeliest, pairs = logits.argmax(axis=1), np.zeros((given.n_classes, given.n_classes), np.float32)
    confused = np.flatnonzero((likeliest != given.codes) & (given.counts[given.codes] > SMALL_CLASS))
    own = np.zeros(logits.shape, np.float32)
    own[confused, likeliest[confused]] = 1
    np.add.at(pairs, (likeliest[confused], given.codes[confused]), 1)
    seen = pairs.T[given.codes] - own + concentration * redraw_by_priors(given)
    return np.asarray(seen / (pairs.sum(axis=1) - own + concentration))


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """A stack's `weights` and `intercept`, and the `rates` of wrong labels: one for all the true classes, or one each.

    `counts` are the labels that the learners saw. The share of wrong labels lies in `rate_range`, and `overlap` is
    the share of the rows that are expected to look more like another class than their true one.
    """

    weights: Array
    intercept: Array
    rates: Array
    counts: Array
    concentration: float
    rate_range: tuple[float, float] = (0.0, MAX_RATE)
    overlap: float = 0.0

    @classmethod
    def fit(cls, scores: Array, given: Target, counts: Array) -> "NoiseModel":
        """`scores` are out of fold, rows × classes × terms, and 0 where they say nothing."""

        def fitted(loss: NoisyLogLoss, concentration: float) -> NoiseModel:
            mean = 1 / scores.shape[2]
            weights, parameters, _ = minimise_loss(scores, loss, mean, WEIGHT_VARIANCE, maxiter=80, ftol=1e-6)
            return cls(weights, parameters[: -loss.n_rates], parameters[-loss.n_rates :], counts, concentration)

        def cost(model: NoiseModel) -> float:
            return model.loss(model.logits(scores), given)

        loss = NoisyLogLoss(given, redraw_by_priors(given), counts=counts)
        best = fitted(loss, BY_PRIORS)
        if given.n_classes > 2:
            confused = min((replace(best, concentration=one) for one in STEADY + UNSTEADY), key=cost)
            if cost(confused) < cost(best):
                loss = replace(loss, redraw=redraw_by_confusion(best.logits(scores), given, confused.concentration))
                best = fitted(loss, confused.concentration)
        by_class = fitted(replace(loss, n_rates=given.n_classes), best.concentration)
        if cost(best) - cost(by_class) > RATE_GAIN * given.n_classes:
            best = by_class
        elif best.concentration in STEADY:
            best = fitted(replace(loss, prior=(STEADY_RATE, len(scores) / STEADY_RATE)), best.concentration)
        return best._at_posterior_mean(best.logits(scores), given)

    def logits(self, scores: Array) -> Array:
        return np.asarray(scores @ self.weights.astype(scores.dtype) + self.intercept.astype(scores.dtype))

    def loss(self, logits: Array, given: Target) -> float:
        """The labels' summed log loss."""
        right, wrong = self._joint(logits, given)
        return float(-np.log((right + wrong).sum(axis=1) + 1e-12).sum())

    def gain(self, logits: Array, given: Target) -> float:
        """The nats by which the labels' log loss is below that of their priors."""
        return float(len(logits) * entropy(given.priors)) - self.loss(logits, given)

    def if_mislabelled(self, logits: Array, given: Target) -> Array:
        """Rows × classes: the posterior probability that the row's label is wrong and its true class is this."""
        right, wrong = self._joint(logits, given)
        return np.asarray(wrong / ((right + wrong).sum(axis=1, keepdims=True) + 1e-30))

    def less_exceptions(self, suspicion: Array) -> Array:
        """In the same order. Overlapping classes have heavier tails than the logits, which the fit takes for noise."""
        odds = min(EXCEPTION_ODDS * (self.overlap / (suspicion.mean() + 1e-9)) ** 2, MAX_EXCEPTION_ODDS)
        return np.asarray(suspicion / (1 + odds * suspicion))

    def _joint(self, logits: Array, given: Target) -> tuple[Array, Array]:
        """Rows × true classes: the probability of the class with the row's label as right, and as wrong."""
        clean, rates = softmax(logits, axis=1), self.rates.astype(np.float32)
        redraw = redraw_by_confusion(logits, given, self.concentration)
        return clean * (1 - rates) * if_right(given, self.counts), clean * rates * redraw

    def _at_posterior_mean(self, logits: Array, given: Target) -> Self:
        """With the rate and the logits' sharpness integrated together on a grid, since either can stand for the other.

        The range's high end goes by the likelihood alone. Its low end is less the overlap, which can pass for noise.
        """
        log_priors, relative = np.log(given.priors + 1e-4), self.rates / (self.rates * given.priors).sum()
        right, wrong = if_right(given, self.counts), redraw_by_confusion(logits, given, self.concentration)
        change, rates = (wrong - right) * relative.astype(np.float32), RATES.astype(np.float32)
        # The more rows, the nearer the sharpness lies to its fitted value.
        steps = LOG_SHARPNESS * min(1, np.sqrt(1000 / len(logits)))
        evidence = np.empty((len(steps), len(RATES)))
        for at, step in enumerate(steps.tolist()):
            clean = softmax(np.e**step * (logits - log_priors) + log_priors, axis=1)
            likelihood = (clean * right).sum(axis=1)[:, None] + (clean * change).sum(axis=1)[:, None] * rates
            evidence[at] = np.log(likelihood.clip(1e-12)).sum(axis=0, dtype=float) - step**2 / (2 * SHARPNESS_VARIANCE)
        posterior = softmax(evidence + np.log(_rate_prior(len(logits))))
        by_rate, by_likelihood = posterior.sum(axis=0), softmax(evidence + np.log(np.gradient(RATES))).sum(axis=0)
        sharpness = np.exp(posterior.sum(axis=1) @ steps)
        overlap = 1 - softmax(sharpness * (logits - log_priors) + log_priors, axis=1).max(axis=1).mean()
        low = RATES[(by_rate.cumsum() > 0.05).argmax()] - overlap
        return replace(
            self,
            weights=sharpness * self.weights,
            intercept=sharpness * (self.intercept - log_priors) + log_priors,
            rates=(by_rate @ RATES * relative).clip(max=MAX_RATE),
            rate_range=(max(float(low), 0.0), float(RATES[(by_likelihood.cumsum() > 0.99).argmax()])),
            overlap=float(overlap),
        )


def _rate_prior(labels: int) -> Array:
    """The mass at each of the `RATES`."""
    spike, slab = (np.gradient(RATES) * RATES ** (a - 1) * (1 - RATES) ** (b - 1) for a, b in (SPIKE, SLAB))
    weight = max(np.exp(-labels / CAREFUL_LABELS), MIN_SPIKE)
    return np.asarray(weight * spike / spike.sum() + (1 - weight) * slab / slab.sum())
