"""How the labels differ from the rows to predict, and what that does to each row's confidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.graphs.views import FeatureSpace, Views
from likewise.methods.metrics import MIN_LABELS
from likewise.methods.shift.priors import MISFIT, confidence_excess, prior_ratios, reweighted
from likewise.methods.shift.recalibration import Recalibration
from likewise.methods.shift.regions import Region
from likewise.methods.shift.splits import drifting_columns
from likewise.methods.shift.support import MAX_COLUMNS, Cause, Gap, Support, differs
from likewise.methods.validation import OutOfFold, Sample
from likewise.table.kinds import KINDS

# So many rows show how a table differs from its labels.
COMPARED_ROWS = 2000
# The share of its confidence that a row keeps in a gap, as it measured on public tables with one-sided labels.
TRUST = {Cause.RANGE: 0.93, Cause.GROUP: 0.9, Cause.LINKS: 0.8, Cause.HIDDEN: 0.4}
# With so many held-out labels in a gap, they show what it costs.
MEASURED_GAP = 30
# A share of the rows that is enough to explain why they differ from the labels.
MANY = 0.3
# Labels lie in corners of the links if this much more of them than of the other rows are linked to a label.
CORNERED = 0.3


@stored("support", "gap", "prior_ratios", "recalibrations")
@dataclass(frozen=True, eq=False)
class Shift:
    """The labels' `support`, to compare any later rows with, and what the fitted table's unlabelled rows showed.

    They may lie in a `gap`, or have their classes in other shares, by the `prior_ratios`.
    """

    support: Support = Support((), ())  # noqa: RUF009
    gap: Gap | None = None
    prior_ratios: Array | None = None
    recalibrations: tuple[Recalibration, ...] = ()

    @classmethod
    def fit(
        cls,
        sample: Sample,
        space: FeatureSpace | None,
        others: Array,
        probabilities: Array,
        out_of_fold: OutOfFold,
        recalibrations: Sequence[Recalibration],
        beside_label: Array | None,
    ) -> Self:
        """`others` are some of the sample's unlabelled rows, with their calibrated `probabilities`.

        `beside_label` says of each of the sample's rows whether it is linked to a labelled one.
        """
        views, target = sample.views, sample.target
        labelled, unlabelled = views.take(target.known), views.take(others).placed_in(space)
        validated = [one.region.binning.variable for one in recalibrations if isinstance(one.region, Region)]
        support = Support.of_columns(labelled, [*validated, *_calendar_columns(views)])
        shift = cls(support, recalibrations=tuple(recalibrations))
        if len(others) < MIN_LABELS:
            return shift
        shares = shift.membership(unlabelled)[:, 1:].mean(axis=0)
        shift = shift.compared(support.bins(unlabelled), probabilities, out_of_fold, shares)
        if shift.prior_ratios is not None:
            return shift
        gap = shift.gap or _link_gap(beside_label, target.known, others)
        if space and not (gap or (shares > MANY).any() or any(drifting_columns(views, target.known, others))):
            gap = _unless_picked(_axis_gap(labelled.placed_in(space), unlabelled), probabilities, out_of_fold)
        held = views.take(np.searchsorted(sample.rows, out_of_fold.rows)).placed_in(space)
        if gap and (inside := gap.contains(held)).sum() >= MEASURED_GAP:
            confidence, right = out_of_fold.probabilities[inside].max(axis=1), out_of_fold.right[inside]
            return cls(support, recalibrations=(*recalibrations, Recalibration.of_gap(gap, confidence, right)))
        return replace(shift, gap=gap)

    def compared(self, bins: Array, probabilities: Array, out_of_fold: OutOfFold, shares: Array) -> Self:
        """With the gap or the prior ratios of the rows that have these `bins` and calibrated `probabilities`.

        `shares` of them lie under each recalibration. Where many do, their validation has shown any label shift.
        """
        ratios = (
            None if (shares > MANY).any() else prior_ratios(probabilities, out_of_fold.probabilities, out_of_fold.codes)
        )
        if ratios is not None and self.support.explained_by(ratios[out_of_fold.codes], bins):
            return replace(self, gap=None, prior_ratios=ratios)
        measured = any(
            isinstance(one.region, Gap) and share > MANY for one, share in zip(self.recalibrations, shares, strict=True)
        )
        gap = None if measured else _unless_picked(self.support.gap(bins), probabilities, out_of_fold)
        return replace(self, gap=gap, prior_ratios=None)

    def reweighted(self, probabilities: Array) -> Array:
        return probabilities if self.prior_ratios is None else reweighted(probabilities, self.prior_ratios)

    def membership(self, views: Views) -> Array:
        """Rows × regions: that of the gap, and then of each recalibration."""
        in_gap = self.gap.contains(views) if self.gap else np.zeros(views.size, bool)
        return np.column_stack([in_gap, *(one.region.contains(views) for one in self.recalibrations)])

    def trust(self, membership: Array) -> Array:
        return np.where(membership[:, 0], TRUST[self.gap.cause] if self.gap else 1, 1).astype(np.float32)

    def recalibrated(self, confidence: Array, membership: Array) -> Array:
        """A row under several recalibrations takes the lowest."""
        lowest = confidence
        for inside, one in zip(membership.T[1:], self.recalibrations, strict=True):
            lowest = np.where(inside, np.minimum(lowest, one.apply(confidence)), lowest)
        return lowest


def _unless_picked(gap: Gap | None, probabilities: Array, out_of_fold: OutOfFold) -> Gap | None:
    """Active learning leaves the easy rows without labels, in many columns at once, and they are none the worse."""
    if not gap or gap.cause is not Cause.HIDDEN:
        return gap
    picked = confidence_excess(probabilities, out_of_fold.probabilities, np.ones(len(out_of_fold.codes))) > MISFIT
    return None if picked else gap


def _calendar_columns(views: Views) -> list[int]:
    """The columns, such as a month's name, that follow from a date column."""
    found = []
    for dated in (column for column in views.columns if KINDS[column.kind].drifts):
        days = pd.factorize(np.floor(np.asarray(dated.scalars)), use_na_sentinel=False)[0]
        first = np.unique(days, return_index=True)[1][days]
        if 2 * days.max() < len(days):
            values = ((at, one.scalars) for at, one in enumerate(views.columns) if one.scalars is not None)
            found += [at for at, cells in values if np.array_equal(cells, cells[first], equal_nan=True)]
    return found


def _link_gap(beside_label: Array | None, known: Array, others: Array) -> Gap | None:
    if beside_label is None:
        return None
    labelled, share = np.mean(~beside_label[known]), np.mean(~beside_label[others])
    cornered = share - labelled > CORNERED and differs(
        labelled * len(known), len(known), share * len(others), len(others)
    )
    return Gap(Cause.LINKS, (), float(share), float(labelled)) if cornered else None


def _axis_gap(labelled: Views, others: Views) -> Gap | None:
    """For what the columns' histograms cannot show: text, sets, vectors and very many columns."""
    if len(others.columns) <= MAX_COLUMNS and all(column.scalars is not None for column in others.columns):
        return None
    axes = Support.of_axes(labelled)
    gap = axes.gap(axes.bins(others))
    return gap and replace(gap, cause=Cause.HIDDEN)
