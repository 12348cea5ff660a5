"""Checks: rows that were drawn at random and answered blind, each scored by a model that did not see its answer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from likewise.arrays import Array
from likewise.graphs.views import Views
from likewise.methods.ensemble.stacking import Stack
from likewise.methods.metrics import Accuracy, measured_accuracy
from likewise.methods.promise import Promise, promise
from likewise.methods.shift.detection import COMPARED_ROWS
from likewise.table.target import Target

# Checks train each other's models, so their errors are correlated (Bates, Hastie and Tibshirani, 2024). Where all the
# labels are checks, that adds this share to the variance.
DEPENDENCE = 0.75


@dataclass(frozen=True, eq=False)
class Checks:
    """The answered checks' classes and undiscounted `probabilities`, the count of the `skipped`, and any `promise`.

    `right` is by cross-fitted weights, without which a model that knows nothing seems up to ten points better.
    `share` is the answered checks' share of all the labels.
    """

    codes: Array
    probabilities: Array
    right: Array
    skipped: int
    share: float
    promise: Promise | None = None

    @classmethod
    def of(
        cls,
        stack: Stack,
        views: Views,
        target: Target,
        precision: float | None = None,
        confidence_of: Callable[[Array], Array] | None = None,
    ) -> Self:
        """A promise of some `precision` also takes the `confidence_of` any unlabelled rows."""
        held = stack.out_of_fold
        assert held
        answered, skipped = np.isin(held.rows, target.checks), np.isin(held.rows, target.skipped_checks)
        drawn, shift = answered | skipped, stack.shift
        probabilities = shift.reweighted(held.probabilities[answered])
        blind = probabilities if held.cross_fitted is None else shift.reweighted(held.cross_fitted[answered])
        codes, share = held.codes[answered], len(target.checks) / max(len(target.known), 1)
        checks = cls(codes, probabilities, blind.argmax(axis=1) == codes, len(target.skipped_checks), share)
        if precision is None or confidence_of is None:
            return checks
        unanswered = np.setdiff1d(target.skipped_checks, held.rows)
        confidence = np.zeros(0)
        if drawn.any():
            membership = shift.membership(views.take(held.rows[drawn]).placed_in(stack.space))
            confidence = stack.discounted(held.probabilities[drawn], np.ones(drawn.sum()), membership).confidence
        some = np.random.default_rng(views.seed).permutation(np.flatnonzero(target.codes < 0))[:COMPARED_ROWS]
        unlabelled = confidence_of(np.r_[unanswered, some]) if len(some) else np.zeros(0)
        is_skipped = np.r_[skipped[drawn], np.ones(len(unanswered), bool)]
        right = np.zeros(len(is_skipped), bool)
        right[~is_skipped] = probabilities.argmax(axis=1) == codes
        confidence = np.r_[confidence, unlabelled[: len(unanswered)]]
        return replace(checks, promise=promise(confidence, right, is_skipped, precision, unlabelled[len(unanswered) :]))

    def measured(self, rows: int) -> Accuracy | None:
        """The accuracy on so many other rows. At its low end every skipped check is wrong."""
        effect = 1 + DEPENDENCE * self.share
        answered = measured_accuracy(self.right, rows, effect)
        worst = measured_accuracy(np.r_[self.right, np.zeros(self.skipped, bool)], rows, effect)
        return answered and worst and replace(answered, low=worst.low)
