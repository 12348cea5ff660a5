"""Predicting a number: several guesses, blended for the least absolute error on known cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import nnls
from scipy.special import softmax

from likewise.arrays import Array
from likewise.methods.repair.regression import Regression
from likewise.methods.repair.witnesses import Belief, Testimony, Witnesses

# The attribute graph's evidence is a mean over partners, so it counts for more than one of them.
SHARPNESS = 2
# The blend is pulled towards equal weights as firmly as this many rows would.
EVEN_PULL = 3
REWEIGHINGS = 10
# A guess's expected error mixes the neighbours' errors, the disagreement of the guesses, and the column's usual error.
NEARBY_SHARE, DISSENT_SHARE, USUAL_SHARE = 0.5, 0.3, 0.2
# The weight of the column's mean error among the neighbours', for when few of those were measured.
UNMEASURED = 0.02
# So many rows show which gaps are usual.
USUAL_ROWS = 500


@dataclass(frozen=True, eq=False)
class MeasureModel:
    """`misses` holds each lender's error in standard scores, or NaN if it was not measured.

    `usually_unexplained` is the variance that regression leaves to a row with the usual gaps.
    """

    witnesses: Witnesses
    regression: Regression
    weights: Array
    misses: Array
    usually_unexplained: float

    @classmethod
    def fit(cls, witnesses: Witnesses, rows: Array, shown: Array, trust: Array) -> tuple[Self, Belief]:
        """Also the belief about the `rows` that it is fitted on, whose numbers are right with the chance `trust`."""
        axes = witnesses.donors.axes[witnesses.at]
        regression = Regression.fit(witnesses.scores, ((witnesses.values - axes.centre) / axes.unit).astype(np.float32))
        heard, truth = witnesses.hear(rows), (shown - axes.centre) / axes.unit
        guesses = _guesses(witnesses, regression, heard)
        weights = least_absolute_blend(guesses, truth, trust)
        misses, lenders = np.full(len(witnesses.lenders), np.nan), heard.own >= 0
        misses[heard.own[lenders]] = np.abs(guesses @ weights - truth)[lenders]
        model = cls(
            witnesses, regression, weights, misses, float(np.median(regression.unexplained(heard.known[:USUAL_ROWS])))
        )
        return model, model._belief(heard, guesses, shown)

    def believe(self, rows: Array, shown: Array) -> Belief:
        heard = self.witnesses.hear(rows)
        return self._belief(heard, _guesses(self.witnesses, self.regression, heard), shown)

    def _belief(self, heard: Testimony, guesses: Array, shown: Array) -> Belief:
        axes, guess = self.witnesses.donors.axes[self.witnesses.at], guesses @ self.weights
        measured = ~np.isnan(self.misses)
        misses = self.misses[measured] if measured.any() else np.ones(1)
        around, same = misses.mean(), np.zeros(len(guess))
        if nearby := heard.nearby:
            total = (nearby.wide * np.where(measured, self.misses, 0)[nearby.found]).sum(axis=1) + UNMEASURED * around
            around = total / ((nearby.wide * measured[nearby.found]).sum(axis=1) + UNMEASURED)
            same = (nearby.wide * (self.witnesses.values[nearby.found] == shown[:, None])).sum(axis=1)
        dissent = np.abs(guesses - guess[:, None]) @ (self.weights + 1 / len(self.weights)) / 2
        spread = NEARBY_SHARE * around + DISSENT_SHARE * dissent + USUAL_SHARE * np.median(misses) + 1e-6
        if not heard.known.all():  # a row that lacks a telling cell is guessed worse than its neighbours were
            lost = (self.regression.unexplained(heard.known) - self.usually_unexplained).clip(0)
            spread = np.hypot(spread, np.sqrt(2 / np.pi * lost))
        return Belief(guess * axes.unit + axes.centre, spread * axes.unit, same.astype(np.float32))


def _guesses(witnesses: Witnesses, regression: Regression, heard: Testimony) -> Array:
    """Rows × guesses, in standard scores: the attribute graph, ridge, and the medians of neighbours and mates."""
    axes, lent = witnesses.donors.axes[witnesses.at], regression.points[:, -1]
    chances = softmax(np.log(heard.prior) + SHARPNESS * heard.evidence, axis=1)
    guesses = [
        (interval_quantile(chances, witnesses.variable.typical, 0.5) - axes.centre) / axes.unit,
        regression.overall(heard.scores, heard.known, heard.own),
    ]
    if nearby := heard.nearby:
        guesses.append(regression.local(heard.scores, heard.known, heard.own, nearby))
        guesses += weighted_medians(lent[nearby.found], nearby.narrow, nearby.wide)
    stacked = np.column_stack(guesses).clip(lent.min(), lent.max())
    if heard.lent is None:
        return stacked
    mated = ~np.isnan(heard.lent)
    [median] = weighted_medians(heard.lent, mated / mated.sum(axis=1, keepdims=True).clip(1))
    return np.column_stack([stacked, np.where(mated[:, 0], (median - axes.centre) / axes.unit, stacked.mean(axis=1))])


def interval_quantile(chances: Array, middles: Array, share: float) -> Array:
    """A quantile of rows × intervals chances, running evenly from the middle of one interval to that of the next.

    >>> interval_quantile(np.array([[0, 1, 0], [0.5, 0.5, 0]]), np.array([1.0, 2, 10]), 0.5)
    array([2. , 1.5])
    """
    below, lines = chances.cumsum(axis=1), np.arange(len(chances))
    interval = (below >= share).argmax(axis=1)
    place = interval + 0.5 - (below[lines, interval] - share) / chances[lines, interval]
    return np.asarray(np.interp(place, np.arange(len(middles)), middles))


def weighted_medians(values: Array, *weights: Array) -> list[Array]:
    """Each line's median under each set of weights."""
    order, lines = values.argsort(axis=1), np.arange(len(values))
    halves = [(np.take_along_axis(each, order, axis=1).cumsum(axis=1) >= 0.5).argmax(axis=1) for each in weights]
    return [values[lines, order[lines, half]] for half in halves]


def least_absolute_blend(guesses: Array, truth: Array, trust: Array) -> Array:
    """Weights ≥ 0 that sum to one, by reweighted least squares.

    As they sum to one, the blend's error is the blend of the errors, and the best weights are those of any
    solution that is pulled towards a sum of one, rescaled.
    """
    errors, count = (guesses - truth[:, None]).clip(-1e6, 1e6), guesses.shape[1]
    weights = np.full(count, 1 / count)
    for _ in range(REWEIGHINGS):
        misses = np.abs(errors @ weights)
        usual = misses @ trust / (trust.sum() + 1e-9) + 1e-9
        square = (errors.T * (trust / (misses + 0.02 * usual))) @ errors / usual + EVEN_PULL * np.eye(count)
        root = np.linalg.cholesky(square / square.trace() + 1e-12 * np.eye(count)).T
        weights = nnls(np.vstack([root, np.ones(count)]), np.r_[np.zeros(count), 1.0])[0]
        weights /= weights.sum()
    return weights
