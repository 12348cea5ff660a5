"""What a stack's predictions come to: their accuracy and the size of each class, with 90% ranges."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from likewise.methods.checks import Checks
from likewise.methods.ensemble.stacking import Stack
from likewise.methods.ensemble.zero_shot import is_zero_shot
from likewise.methods.metrics import Accuracy, around, sampling_margin
from likewise.methods.shares import Estimate, unlabelled_counts
from likewise.methods.shift.detection import MANY, Shift
from likewise.methods.shift.priors import effective_size
from likewise.methods.shift.recalibration import Recalibration
from likewise.methods.shift.support import MIN_SHARE, Cause, Gap
from likewise.methods.tally import RowSample, Tally
from likewise.table.target import MIN_LABELS

# A region counts once it holds this share of the rows.
NOTABLE = 0.2
# Rows beyond the labelled range of a column may be this much less often right than expected, or if that is more,
# their novelty may cost twice what it is expected to.
RANGE_LOSS = 0.1
# Of the rows in a gap of hidden cause this share is expected to be wrong. Only those that look foreign are counted, so
# there may be this many times as many.
HIDDEN_LOSS, UNDETECTED = 0.75, 1.6
# Without checks, the rows that may be wrong beyond expectation move a class of share s by this × √(s(1 - s)) of them.
SHARE_DOUBT = 1.5
# The same where the rule itself may fail, so that the errors all go one way.
OTHER_RULE_DOUBT = 2.5


@dataclass(frozen=True, eq=False)
class Assessment:
    """Of the `unlabelled` rows, by a stack with so many `labels`. `shift` is how these rows differ from those.

    A stack that was fitted for other rows could not allow for that, and its mean confidence needs a `correction`.
    The accuracy is that of the `reported` rows, if those are only some.
    """

    stack: Stack
    labels: int
    unlabelled: Tally
    shift: Shift
    checks: Checks | None = None
    correction: float = 0.0
    reported: Tally | None = None

    @classmethod
    def of(cls, stack: Stack, labels: int, unlabelled: Tally, checks: Checks | None = None) -> Self:
        """For rows of the fitted table."""
        return cls(stack, labels, unlabelled, stack.shift, checks)

    def as_new_rows(self, sample: RowSample, gap: Gap | None) -> Self:
        """For rows of another table, with a `sample` of them and any `gap` in a column that the stack does not read."""
        fitted, rows, held = replace(self.stack.shift, in_class_order=False), self.unlabelled, self.stack.out_of_fold
        shift = replace(fitted, gap=None)
        if held and len(held.codes) and len(sample.keys) >= MIN_LABELS:
            shift = fitted.compared(sample.bins, sample.probabilities, held, rows.region_shares[1:])
        foreseen = fitted.gap and replace(fitted.gap, share=float(rows.region_shares[0]))
        least = MIN_SHARE if shift.prior_ratios is None else MANY
        gaps = [one for one in (foreseen, shift.gap, gap) if one and one.share >= least]
        if gap := max(gaps, key=lambda one: one.loss, default=None):
            loss = 0 if gap is foreseen or gap.cause is Cause.HIDDEN else gap.loss
            return replace(self, shift=replace(fitted, gap=gap), correction=-loss * rows.expected / rows.rows)
        if shift.prior_ratios is None and (fitted.prior_ratios is None or len(sample.keys) < MIN_LABELS):
            return replace(self, shift=replace(fitted, gap=None))
        stated = fitted.reweighted(sample.probabilities)
        change = shift.reweighted(sample.probabilities) - stated
        rows = replace(rows, probabilities=(rows.probabilities + rows.rows * change.mean(axis=0)).clip(0))
        correction = float(change[np.arange(len(change)), stated.argmax(axis=1)].mean())
        return replace(self, unlabelled=rows, shift=shift, correction=correction)

    @property
    def validations(self) -> list[tuple[Recalibration, float]]:
        """The recalibrations that apply to many of the rows, each with their share."""
        shares = zip(self.shift.recalibrations, self.unlabelled.region_shares[1:], strict=True)
        return [(one, share) for one, share in shares if share >= NOTABLE]

    @property
    def shifted(self) -> bool:
        return bool(self.shift.gap or self.shift.prior_ratios is not None or self.validations)

    @property
    def maybe_sorted(self) -> bool:
        """Whether the table may be sorted by class. Labels that were sorted afterwards look like the other rows."""
        return self.shift.in_class_order and self.shifted

    @cached_property
    def measured(self) -> Accuracy | None:
        """By the checks alone."""
        return self.checks.measured(self.unlabelled.rows) if self.checks and self.unlabelled.rows else None

    @cached_property
    def accuracy(self) -> Accuracy | None:
        """The measured one, if most labels are checks, or if it is narrower than the expected one or contradicts it."""
        expected, measured = self.expected(self.reported or self.unlabelled), self.measured
        if not (expected and measured and self.checks):
            return expected
        contradicts = measured.high < expected.value or measured.low > expected.high
        narrower = measured.high - measured.low < expected.high - expected.low
        return measured if contradicts or narrower or self.checks.share > 0.5 else expected

    def expected(self, part: Tally) -> Accuracy | None:
        """From the confidence of some or all of the rows. None with too few labels."""
        if self.labels < MIN_LABELS or not part.rows or is_zero_shot(self.stack):
            return None
        value, hopeful = self._means(part)
        held_out, labels = self._held_out
        for share, one in zip(part.region_shares[1:], self.shift.recalibrations, strict=True):
            labels = min(labels, one.labels / share) if share else labels
        # Where rows seem easier than the held-out labels, as after `pick`, all of the difference may be mistaken.
        easier = max(self._means(self.unlabelled)[1] - held_out, 0)
        margin = max(sampling_margin(share, labels, part.rows) for share in (value, value - easier))
        low = value - np.hypot(margin, easier)
        high = value + np.hypot(margin, hopeful - value)
        if gap := self.shift.gap:
            share, noise = self._gap_share(gap, part), sampling_margin(0.5, np.inf, part.rows) + 1 / labels
            if gap.cause is Cause.RANGE:
                low = min(low, value - np.hypot(margin, max(RANGE_LOSS * share, hopeful - value)))
            elif gap.cause is Cause.HIDDEN:
                value = min(value, hopeful * (1 - HIDDEN_LOSS * share))
                low = min(low, value - margin, hopeful * (1 - UNDETECTED * share) - noise)
            else:  # in the gap the rule may be no better than chance
                low = min(low, value - share * (value - 1 / len(self.stack.priors)) - noise)
        return Accuracy(value, 0.0 if self.maybe_sorted else float(max(low, 0)), float(min(high, 1)))

    def _means(self, part: Tally) -> tuple[float, float]:
        """The chance of being right, and that chance if novelty and gaps cost nothing."""
        value = float(np.clip(part.expected / part.rows + self.correction, 0, 1))
        return value, part.undiscounted / part.rows + (0 if self.shift.gap else self.correction)

    def _gap_share(self, gap: Gap, part: Tally) -> float:
        whole = self.unlabelled.region_shares[0]
        return float(min(gap.share * part.region_shares[0] / whole, 1)) if whole and not self.correction else gap.share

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
        hopeful = self._means(self.unlabelled)[1]
        doubt = max(hopeful, (hopeful + self._held_out[0]) / 2) - self.accuracy.low
        other_rule = self.maybe_sorted or (self.shift.gap and self.shift.gap.cause is not Cause.RANGE)
        factor = OTHER_RULE_DOUBT if other_rule else SHARE_DOUBT
        shifted = factor * doubt * np.sqrt(predicted * (rows - predicted).clip(0))
        low, high = predicted - np.hypot(below, shifted), predicted + np.hypot(above, shifted)
        return Estimate(predicted, low.clip(0), high.clip(max=rows))


def validated_accuracies(stack: Stack) -> tuple[Accuracy, list[Accuracy]]:
    """On rows like the labelled ones, and on those of each recalibration."""
    held = stack.out_of_fold
    assert held
    confidence = float(stack.discount.confidence(held.probabilities, stack.priors).mean())
    blocked = [around(max(one.accuracy, 1 / len(stack.priors)), one.labels) for one in stack.shift.recalibrations]
    return around(confidence, len(held.codes)), blocked


def held_out_accuracy(stack: Stack) -> Accuracy | None:
    """For rows that are not at hand: later ones if there are dates, else new groups. The range spans all the kinds."""
    if not stack.out_of_fold or len(stack.out_of_fold.codes) < MIN_LABELS:
        return None
    plain, blocked = validated_accuracies(stack)
    every = [*blocked, plain]
    return Accuracy(every[0].value, min(one.low for one in every), max(one.high for one in every))
