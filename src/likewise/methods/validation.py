"""The rows that a learner is fitted and validated on: a sample of a large table, and its folds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.graphs.views import Views
from likewise.parallel import in_parallel
from likewise.table.target import Target

FOLDS = 10
# This many held-out labels fix a handful of weights well; further folds would only cost time.
ENOUGH_HELD_OUT = 3000
# Each is scored for every class by every learner, so with many classes they are fewer: so many rows × classes.
HELD_OUT_SCORES, MIN_HELD_OUT = 600_000, 500
# So many unlabelled rows show the table's shape, down to groups of one row in a thousand.
UNLABELLED_ROWS = 10_000
MAX_LABELS = 60_000
# From this many rows × classes on, a fold is mostly array work, and the folds share the cores.
THREADED_SCORES = 100_000


@dataclass(frozen=True, eq=False)
class Folds:
    """Stratified groups of labelled rows to hold out in turn. With many labels, only `enough` are ever held out.

    If they are `blocked`, the rows of a group depend on each other, and leave-one-out cannot stand in for them.
    Such folds only validate: the models that come with their scores are not kept. With `zero_shot`, some learner
    can predict a class that has no label.
    """

    target: Target
    groups: tuple[Array, ...]
    blocked: bool = False
    zero_shot: bool = False

    @classmethod
    def of(cls, target: Target, seed: int, count: int = FOLDS, enough: int = ENOUGH_HELD_OUT) -> Self:
        known = target.known
        if len(known) < 2:
            return cls.empty(target)
        count = min(max(count, len(known) // (enough + 1)), len(known))
        fold, used = target.stratified_folds(count, seed), min(count, -(-enough * count // len(known)))
        fold[np.isin(known, np.r_[target.checks, target.skipped_checks])] %= used
        return cls(target, tuple(known[fold == at] for at in range(used)))

    @classmethod
    def empty(cls, target: Target) -> Self:
        """They hold out no row, for a fit that is not validated."""
        return cls(target, (target.known[:0],))

    @cached_property
    def rows(self) -> Array:
        """The held-out rows, group after group. Out-of-fold scores everywhere come in this order."""
        return np.concatenate(self.groups)

    @cached_property
    def held_out(self) -> Target:
        return self.target.take(self.rows)

    @cached_property
    def priors(self) -> Array:
        """For each held-out row, the class priors among the labels that remain."""
        return self.map(lambda rest, rows: np.tile(rest.priors, (len(rows), 1)))

    @cached_property
    def learnable(self) -> Array:
        """The held-out rows whose class has a label left, or needs none."""
        return np.asarray((self.priors * self.held_out.one_hot()).any(axis=1) | self.zero_shot)

    def __iter__(self) -> Iterator[tuple[Target, Array]]:
        """The labels that remain, and the rows that are held out."""
        return ((self.target.without(group), group) for group in self.groups)

    def map(self, score: Callable[[Target, Array], Array]) -> Array:
        """Out-of-fold scores, from each fold's remaining labels and held-out rows."""
        run = in_parallel if len(self.target.codes) * self.target.n_classes >= THREADED_SCORES else map
        return np.concatenate(list(run(lambda fold: score(*fold), self)))


@stored("rows", "codes", "probabilities", "cross_fitted")
@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Some labelled `rows` of the table, their classes, and the `probabilities` that each got without its label.

    A stack's weights are fitted on all of these. For checks there are also probabilities with `cross_fitted` weights.
    """

    rows: Array
    codes: Array
    probabilities: Array
    cross_fitted: Array | None = None

    @property
    def right(self) -> Array:
        return np.asarray(self.probabilities.argmax(axis=1) == self.codes)

    def anonymous(self) -> Self:
        """For a saved model: sorted, and without the rows' positions."""
        order = np.lexsort((self.probabilities[:, 0], self.codes))
        return type(self)(self.rows[:0], self.codes[order], self.probabilities[order])


@dataclass(frozen=True, eq=False)
class Sample:
    """The labelled rows and some others: their positions in the table, their views, and their labels."""

    rows: Array
    views: Views
    target: Target

    @classmethod
    def of(cls, views: Views, target: Target, max_labels: int = MAX_LABELS) -> Self:
        rng = np.random.default_rng(views.seed)
        unlabelled = np.setdiff1d(np.arange(views.size), target.known, assume_unique=True)
        if (count := sampled_unlabelled(len(unlabelled))) < len(unlabelled):
            unlabelled = rng.choice(unlabelled, count, replace=False)
        rows = np.unique(
            np.r_[unlabelled, some_labelled(target, max_labels, rng), target.checks, target.skipped_checks]
        )
        return cls(rows, views.sample(rows), target.take(rows))

    def table(self, views: Views) -> Views:
        """The whole table's `views`, placed in the sample's feature space."""
        return views if views is self.views else views.placed_in(self.views.space)

    def in_table(self, folds: Folds, target: Target) -> Folds:
        """The sample's folds, as folds of the whole table's `target`."""
        return Folds(target, tuple(self.rows[group] for group in folds.groups), folds.blocked)


def affordable_rows(rows: int, classes: int) -> int:
    """How many of so many held-out rows a stack's weights are fitted on."""
    return min(rows, max(HELD_OUT_SCORES // classes, MIN_HELD_OUT))


def sampled_unlabelled(rows: int) -> int:
    """How many of so many unlabelled rows a sample holds. A few more than it needs are not worth leaving out."""
    return UNLABELLED_ROWS if rows > 1.5 * UNLABELLED_ROWS else rows


def sampling_rates(counts: Array, limit: int) -> Array:
    """The rate at which to sample each class's labels, for about `limit` in all. A rare class keeps about twenty."""
    return np.asarray(np.maximum(limit / max(counts.sum(), 1), 20 / counts.clip(1)))


def some_labelled(target: Target, limit: int, rng: np.random.Generator) -> Array:
    """About `limit` labelled rows at random, in order."""
    if len(target.known) <= limit:
        return target.known
    rates = sampling_rates(target.counts, limit)
    return np.asarray(target.known[rng.random(len(target.known)) < rates[target.codes[target.known]]])
