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


@dataclass(frozen=True, eq=False)
class Checks:
    """The answered checks' classes and undiscounted `probabilities`, the count of the `skipped`, and any `promise`."""

    codes: Array
    probabilities: Array
    skipped: int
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
        checks = cls(held.codes[answered], probabilities, len(target.skipped_checks))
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
        right[~is_skipped] = checks.right
        confidence = np.r_[confidence, unlabelled[: len(unanswered)]]
        return replace(checks, promise=promise(confidence, right, is_skipped, precision, unlabelled[len(unanswered) :]))

    @property
    def right(self) -> Array:
        return np.asarray(self.probabilities.argmax(axis=1) == self.codes)

    def measured(self, rows: int) -> Accuracy | None:
        """The accuracy on so many other rows. At its low end every skipped check is wrong."""
        answered = measured_accuracy(self.right, rows)
        worst = measured_accuracy(np.r_[self.right, np.zeros(self.skipped, bool)], rows)
        return answered and worst and replace(answered, low=worst.low)
