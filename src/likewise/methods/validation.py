"""The one fold splitter, and the labels that it splits."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likewise.arrays import Array
from likewise.graphs.views import Views
from likewise.table.target import Target

FOLDS = 10
# This many held-out labels fix a handful of weights well; further folds would only cost time.
ENOUGH_HELD_OUT = 3000


@dataclass(frozen=True)
class Folds:
    """Groups of labelled rows to hold out in turn. With many labels, only some of them are ever held out."""

    labels: Target
    groups: tuple[Array, ...]

    @classmethod
    def of(cls, labels: Target, seed: int, count: int = FOLDS, enough: int = ENOUGH_HELD_OUT) -> "Folds":
        known = labels.known
        count = min(count, len(known))
        fold = labels.stratified_folds(count, seed)
        used = min(count, -(-enough * count // len(known)))
        return cls(labels, tuple(known[fold == at] for at in range(used)))

    @cached_property
    def rows(self) -> Array:
        """The held-out rows, group after group. Held-out scores everywhere come in this order."""
        return np.concatenate(self.groups)

    @cached_property
    def truth(self) -> Array:
        return np.asarray(self.labels.codes[self.rows])

    @cached_property
    def learnable(self) -> Array:
        """A class with one label cannot be predicted while that label is held out."""
        return np.asarray(self.labels.counts[self.truth] > 1)

    @cached_property
    def usual(self) -> Array:
        """For each held-out row, the class shares among the labels that remain."""
        return np.vstack([np.tile(rest.priors, (len(group), 1)) for rest, group in self])

    def __iter__(self) -> Iterator[tuple[Target, Array]]:
        """The labels that remain, and the rows that are held out."""
        return ((self.labels.without(group), group) for group in self.groups)


# So many unlabelled rows show the table's shape, down to groups of one row in a thousand.
UNLABELLED_ROWS = 10_000
MOST_LABELS = 60_000


@dataclass(frozen=True)
class Sample:
    """The labelled rows and some others: their positions in the table, their views, and their labels."""

    rows: Array
    views: Views
    labels: Target

    @classmethod
    def of(cls, views: Views, labels: Target, most_labels: int = MOST_LABELS) -> "Sample":
        rng = np.random.default_rng(views.seed)
        unlabelled = np.flatnonzero(labels.codes < 0)
        if len(unlabelled) > 1.5 * UNLABELLED_ROWS:
            unlabelled = rng.choice(unlabelled, UNLABELLED_ROWS, replace=False)
        rows = np.sort(np.r_[unlabelled, some_labelled(labels, most_labels, rng)])
        return cls(rows, views.sample(rows), labels.take(rows))

    def in_table(self, folds: Folds, labels: Target) -> Folds:
        """The sample's folds, as folds of the whole table's `labels`."""
        return Folds(labels, tuple(self.rows[group] for group in folds.groups))


def label_chances(counts: Array, most: int) -> Array:
    """The share of each class's labels to keep, for about `most` in all. A rare class keeps about twenty."""
    return np.asarray(np.maximum(most / max(counts.sum(), 1), 20 / counts.clip(1)))


def some_labelled(labels: Target, most: int, rng: np.random.Generator) -> Array:
    """About `most` labelled rows at random, in order."""
    if len(labels.known) <= most:
        return labels.known
    chance = label_chances(labels.counts, most)
    return np.asarray(labels.known[rng.random(len(labels.known)) < chance[labels.codes[labels.known]]])
