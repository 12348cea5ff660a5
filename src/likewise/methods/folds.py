"""The one fold splitter, and the labels that it splits."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likewise.arrays import Array

FOLDS = 10
# This many held-out labels fix a handful of weights well; further folds would only cost time.
ENOUGH_HELD_OUT = 3000


def deal_folds(codes: Array, count: int, seed: int) -> Array:
    """A fold for each label, dealt class by class so that every fold has the same class shares.

    Classes are dealt in order of first appearance, so their names play no part.
    """
    _, first, classes = np.unique(codes, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(codes)), first[classes]))
    return np.asarray(order.argsort() % count)


@dataclass(frozen=True)
class Labels:
    """Each row's class as a code below `classes`, or -1 where it is unknown."""

    codes: Array
    classes: int

    @cached_property
    def known(self) -> Array:
        return np.flatnonzero(self.codes >= 0)

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes[self.known], minlength=self.classes)

    @cached_property
    def shares(self) -> Array:
        return np.asarray(self.counts / max(len(self.known), 1), np.float32)

    def one_hot(self, rows: Array | slice = slice(None)) -> Array:
        """Rows × classes, with 1 at each known label."""
        return np.asarray(self.codes[rows, None] == np.arange(self.classes), np.float32)

    def take(self, rows: Array) -> "Labels":
        return Labels(self.codes[rows], self.classes)

    def without(self, rows: Array) -> "Labels":
        codes = self.codes.copy()
        codes[rows] = -1
        return Labels(codes, self.classes)


@dataclass(frozen=True)
class Folds:
    """Groups of labelled rows to hold out in turn. With many labels, only some of them are ever held out."""

    labels: Labels
    groups: tuple[Array, ...]

    @classmethod
    def of(cls, labels: Labels, seed: int, count: int = FOLDS, enough: int = ENOUGH_HELD_OUT) -> "Folds":
        known = labels.known
        count = min(count, len(known))
        fold = deal_folds(labels.codes[known], count, seed)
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
        return np.vstack([np.tile(rest.shares, (len(group), 1)) for rest, group in self])

    def __iter__(self) -> Iterator[tuple[Labels, Array]]:
        """The labels that remain, and the rows that are held out."""
        return ((self.labels.without(group), group) for group in self.groups)
