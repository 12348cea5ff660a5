"""The rows that stand for a large table while a method is fitted."""

from dataclasses import dataclass

import numpy as np

from likewise.arrays import Array
from likewise.graphs.views import Views
from likewise.methods.folds import Folds, Labels

# So many unlabelled rows show the table's shape, down to groups of one row in a thousand.
UNLABELLED_ROWS = 10_000
MOST_LABELS = 60_000


@dataclass(frozen=True)
class Sample:
    """The labelled rows and some others: their positions in the table, their views, and their labels."""

    rows: Array
    views: Views
    labels: Labels

    @classmethod
    def of(cls, views: Views, labels: Labels, most_labels: int = MOST_LABELS) -> "Sample":
        rng = np.random.default_rng(views.seed)
        unlabelled = np.flatnonzero(labels.codes < 0)
        if len(unlabelled) > 1.5 * UNLABELLED_ROWS:
            unlabelled = rng.choice(unlabelled, UNLABELLED_ROWS, replace=False)
        rows = np.sort(np.r_[unlabelled, some_labelled(labels, most_labels, rng)])
        return cls(rows, views.sample(rows), labels.take(rows))

    def in_table(self, folds: Folds, labels: Labels) -> Folds:
        """The sample's folds, as folds of the whole table's `labels`."""
        return Folds(labels, tuple(self.rows[group] for group in folds.groups))


def label_chances(counts: Array, most: int) -> Array:
    """The share of each class's labels to keep, for about `most` in all. A rare class keeps about twenty."""
    return np.asarray(np.maximum(most / max(counts.sum(), 1), 20 / counts.clip(1)))


def some_labelled(labels: Labels, most: int, rng: np.random.Generator) -> Array:
    """About `most` labelled rows at random, in order."""
    if len(labels.known) <= most:
        return labels.known
    chance = label_chances(labels.counts, most)
    return np.asarray(labels.known[rng.random(len(labels.known)) < chance[labels.codes[labels.known]]])
