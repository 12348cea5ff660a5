"""What a stack's predictions come to: their accuracy and the size of each class, with 90% ranges.

Both are worked out from sums over the rows, which add up over a table's partitions.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from likewise import progress
from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.graphs.views import Views
from likewise.methods.checks import Checks
from likewise.methods.ensemble.stacking import Prediction, Stack
from likewise.methods.metrics import MIN_LABELS, Accuracy, around, sampling_margin
from likewise.methods.shares import Estimate, unlabelled_counts
from likewise.methods.shift.detection import COMPARED_ROWS, TRUST, Shift
from likewise.methods.shift.priors import effective_size
from likewise.methods.shift.support import Cause

# A region counts once it holds this share of the rows.
NOTABLE = 0.2
# Rows beyond the labelled range of a column may be this much less often right than expected.
RANGE_LOSS = 0.1
# Of the rows in a gap of hidden cause this share is expected to be wrong. Only those that look foreign are counted, so
# there may be this many times as many.
HIDDEN_LOSS, UNDETECTED = 0.75, 1.6
# Where rows seem easier than the held-out labels, as after `pick`, this part of the difference may be mistaken.
EXTRAPOLATION = 0.5
# Without checks, the rows that may be wrong beyond expectation move a class of share s by this × √(s(1 - s)) of them.
SHARE_DOUBT = 1.5


@stored("rows", "expected", "undiscounted", "membership", "probabilities")
@dataclass(frozen=True)
class Tally:
    """Sums over so many `rows` of their `Prediction`. `probabilities` are undiscounted."""

    rows: int
    expected: float
    undiscounted: float
    membership: Array
    probabilities: Array

    @classmethod
    def of(cls, prediction: Prediction, rows: Array) -> Self:
        """`rows` is a mask."""
        uniform, stretch = 1 / prediction.probabilities.shape[1], rows / prediction.shrinkage.astype(float)
        probabilities = np.einsum("i,ij->j", stretch, prediction.probabilities) + (rows.sum() - stretch.sum()) * uniform
        expected, undiscounted = (
            float(one[rows].sum(dtype=float)) for one in (prediction.expected, prediction.undiscounted)
        )
        return cls(
            int(rows.sum()), expected, undiscounted, prediction.membership[rows].sum(axis=0), probabilities.clip(0)
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))


@dataclass(frozen=True)
class RowSample:
    """A bottom-k sample of rows, so that two merge into one: their `bins` and their calibrated `probabilities`."""

    keys: Array
    bins: Array
    probabilities: Array

    @classmethod
    def of(cls, stack: Stack, views: Views, rows: Array) -> Self:
        keys = np.random.default_rng(0).random(len(rows))
        some = np.argsort(keys)[:COMPARED_ROWS]
        views, probabilities = views.take(rows[some]), np.zeros((0, len(stack.priors)), np.float32)
        if len(some):
            with progress.listening(None):
                probabilities = stack.without_discounts().calibrated(views, None)[0]
        return cls(keys[some], (stack.shift or Shift()).support.bins(views), probabilities)

    def __add__(self, other: Self) -> Self:
        joined = [np.concatenate([getattr(self, field.name), getattr(other, field.name)]) for field in fields(self)]
        some = np.argsort(joined[0], kind="stable")[:COMPARED_ROWS]
        return type(self)(*(values[some] for values in joined))


@dataclass(frozen=True, eq=False)
class Assessment:
    """Of the `unlabelled` rows, by a stack with so many `labels`. `shift` is how these rows differ from those.

    `correction` is what that adds to the mean confidence, where the stack was fitted for other rows.
    """

    stack: Stack
    labels: int
    unlabelled: Tally
    shift: Shift
    checks: Checks | None = None
    correction: float = 0.0

    @classmethod
    def of(cls, stack: Stack, labels: int, unlabelled: Tally, checks: Checks | None = None) -> Self:
        """For rows of the fitted table."""
        return cls(stack, labels, unlabelled, stack.shift or Shift(), checks)

    @classmethod
    def of_new_rows(cls, stack: Stack, labels: int, unlabelled: Tally, sample: RowSample) -> Self:
        fitted = cls.of(stack, labels, unlabelled)
        if not (stack.out_of_fold and stack.shift) or len(sample.keys) < MIN_LABELS:
            return fitted
        shift = stack.shift.compared(sample.bins, sample.probabilities, stack.out_of_fold, fitted.region_shares)
        if not shift.gap and stack.shift.gap and unlabelled.membership[0] >= NOTABLE * unlabelled.rows:
            shift = replace(stack.shift, gap=replace(stack.shift.gap, share=unlabelled.membership[0] / unlabelled.rows))
        if shift.prior_ratios is None:
            unforeseen = shift.gap and not stack.shift.gap and shift.gap.cause is not Cause.HIDDEN
            loss = (1 - TRUST[shift.gap.cause]) * shift.gap.share if shift.gap and unforeseen else 0
            shift = replace(shift, prior_ratios=stack.shift.prior_ratios)
            return replace(fitted, shift=shift, correction=-loss * unlabelled.expected / unlabelled.rows)
        stated, likelier = stack.shift.reweighted(sample.probabilities), shift.reweighted(sample.probabilities)
        change = likelier - stated
        unlabelled = replace(
            unlabelled, probabilities=(unlabelled.probabilities + unlabelled.rows * change.mean(0)).clip(0)
        )
        return cls(
            stack, labels, unlabelled, shift, None, float(change[np.arange(len(change)), stated.argmax(1)].mean())
        )

    @property
    def region_shares(self) -> Array:
        """The share of the rows under each recalibration."""
        return np.asarray(self.unlabelled.membership[1:] / max(self.unlabelled.rows, 1))

    @property
    def shifted(self) -> bool:
        return bool(self.shift.gap or self.shift.prior_ratios is not None or (self.region_shares >= NOTABLE).any())

    @cached_property
    def measured(self) -> Accuracy | None:
        """By the checks alone."""
        return self.checks.measured(self.unlabelled.rows) if self.checks and self.unlabelled.rows else None

    @cached_property
    def accuracy(self) -> Accuracy | None:
        """The measured one, if it is more exact than the expected one or contradicts it."""
        expected, measured = self.expected(self.unlabelled), self.measured
        if not (expected and measured):
            return expected
        contradicts = not measured.low <= expected.value <= measured.high
        return measured if contradicts or measured.high - measured.low < expected.high - expected.low else expected

    def expected(self, part: Tally) -> Accuracy | None:
        """From the confidence of some or all of the rows. None with too few labels."""
        if self.labels < MIN_LABELS or not part.rows:
            return None
        value = float(np.clip(part.expected / part.rows + self.correction, 0, 1))
        hopeful, (held_out, labels) = (
            part.undiscounted / part.rows + self.correction * (not self.shift.gap),
            self._held_out,
        )
        for inside, one in zip(part.membership[1:], self.shift.recalibrations, strict=True):
            labels = min(labels, one.labels * part.rows / inside) if inside else labels
        easier = max(self.unlabelled.undiscounted / self.unlabelled.rows + self.correction - held_out, 0)
        margin = max(sampling_margin(share, labels, part.rows) for share in (value, value - easier))
        gap, loss, bound = self.shift.gap, EXTRAPOLATION * easier, 1.0
        if gap and gap.cause is Cause.RANGE:
            loss = max(loss, RANGE_LOSS * gap.share)
        elif gap:
            # In the gap the rule may be no better than chance, or with a hidden cause the classes may be others.
            bound = value - gap.share * max(value - 1 / len(self.stack.priors), 0)
            if gap.cause is Cause.HIDDEN:
                value, bound = (
                    min(value, hopeful * (1 - HIDDEN_LOSS * gap.share)),
                    hopeful * (1 - UNDETECTED * gap.share),
                )
            bound -= sampling_margin(0.5, np.inf, part.rows) + 1 / labels
        low, high = min(value - np.hypot(margin, loss), bound), value + np.hypot(margin, hopeful - value)
        return Accuracy(value, float(max(low, 0)), float(min(high, 1)))

    @cached_property
    def _held_out(self) -> tuple[float, float]:
        """The mean confidence of the held-out labels, and how many they are worth."""
        held, ratios = self.stack.out_of_fold, self.shift.prior_ratios
        if not held:
            return 1.0, self.labels
        weights = np.ones(len(held.codes)) if ratios is None else ratios[held.codes]
        confidence = self.stack.discount.confidence(self.shift.reweighted(held.probabilities), self.stack.priors)
        return float(np.average(confidence, weights=weights)), effective_size(weights)

    @cached_property
    def counts(self) -> Estimate:
        """How many of the unlabelled rows are of each class."""
        rows, predicted, held = self.unlabelled.rows, self.unlabelled.probabilities, self.stack.out_of_fold
        if self.checks and self.measured:
            return unlabelled_counts(predicted, rows, self.checks.codes, self.checks.probabilities, self.checks.skipped)
        if not (self.accuracy and rows):
            return Estimate(predicted, np.zeros_like(predicted), np.full_like(predicted, rows))
        below = above = np.zeros_like(predicted)
        if held:
            if_random = unlabelled_counts(predicted, rows, held.codes, held.probabilities)
            below, above = (predicted - if_random.low).clip(0), (if_random.high - predicted).clip(0)
        hopeful = self.unlabelled.undiscounted / rows + self.correction
        doubt = max(hopeful, (hopeful + self._held_out[0]) / 2) - self.accuracy.low
        shifted = SHARE_DOUBT * doubt * np.sqrt(predicted * (rows - predicted).clip(0))
        low, high = predicted - np.hypot(below, shifted), predicted + np.hypot(above, shifted)
        return Estimate(predicted, low.clip(0), high.clip(max=rows))


def validated_accuracies(stack: Stack) -> tuple[Accuracy, list[Accuracy]]:
    """On rows like the labelled ones, and on those of each recalibration."""
    held = stack.out_of_fold
    assert held
    confidence = float(stack.discount.confidence(held.probabilities, stack.priors).mean())
    blocked = [around(one.accuracy, one.labels) for one in (stack.shift or Shift()).recalibrations]
    return around(confidence, len(held.codes)), blocked


def held_out_accuracy(stack: Stack) -> Accuracy | None:
    """For rows that are not at hand: later ones if there are dates, else new groups. The range spans all the kinds."""
    if not stack.out_of_fold or len(stack.out_of_fold.codes) < MIN_LABELS:
        return None
    plain, blocked = validated_accuracies(stack)
    every = [*blocked, plain]
    return Accuracy(every[0].value, min(one.low for one in every), max(one.high for one in every))
