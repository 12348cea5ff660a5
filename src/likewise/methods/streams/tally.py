"""How a stream's predictions have fared, in fixed memory: in all, over time, and where the concept changed."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import xlogy

from likewise.arrays import Array
from likewise.files.codec import stored

# The model, then two baselines: the label before this one, and the commonest label so far.
GUESSERS = ("likewise", "last label", "commonest class")
# The error over time is kept in at most this many stretches of rows, which double in length as the stream grows.
STRETCHES = 1024
# Changes are sought among this many outcomes, after every few of them.
WATCHED = 1000
WATCH_EVERY = 5
# A rise in the error is a change if it is e^12 times likelier than none: about one false alarm in a million labels.
EVIDENCE = 12.0
# An error rate needs this many outcomes before a rise can be measured against it.
LEAST_BEFORE = 30
MOST_CHANGES = 1000


@stored("counts", "stretch", "errors", "error_rows", "unwatched", "changes", "change_count")
@dataclass
class Tally:
    """`counts` is stretches × (scored rows, then each guesser's errors). `changes` are the newest, as row numbers."""

    counts: Array = field(default_factory=lambda: np.zeros((STRETCHES, 1 + len(GUESSERS)), np.int64))
    stretch: int = 1
    errors: list[int] = field(default_factory=list)
    error_rows: list[int] = field(default_factory=list)
    unwatched: int = 0
    changes: list[int] = field(default_factory=list)
    change_count: int = 0

    @property
    def scored(self) -> int:
        return int(self.counts[:, 0].sum())

    def accuracy(self, last: int | None = None) -> Array:
        """Each guesser's, on all scored rows or on the newest stretches that hold the `last` so many."""
        running = self.counts[::-1].cumsum(axis=0)
        total = running[min(int(np.searchsorted(running[:, 0], last or self.scored)), STRETCHES - 1)]
        return np.asarray(1 - total[1:] / max(total[0], 1))

    def add(self, row: int, guesses: list[int], truth: int) -> None:
        """Score the guesses that were made for a row, counted from 1."""
        while row > self.stretch * STRETCHES:
            merged = self.counts[::2] + self.counts[1::2]
            self.counts, self.stretch = np.vstack([merged, np.zeros_like(merged)]), 2 * self.stretch
        self.counts[(row - 1) // self.stretch] += [1, *(guess != truth for guess in guesses)]
        self.errors.append(int(guesses[0] != truth))
        self.error_rows.append(row)
        self.unwatched = (self.unwatched + 1) % WATCH_EVERY
        if not self.unwatched:
            self._watch()

    def _watch(self) -> None:
        """A fall in the error, as the model recovers, is no change, but the next rise is measured from it."""
        errors = np.array(self.errors)
        at, evidence = likeliest_shift(errors)
        start = max(len(errors) - WATCHED, 0)
        if evidence > EVIDENCE:
            start = at
            if errors[at:].mean() > errors[:at].mean():
                self.changes = [*self.changes[1 - MOST_CHANGES :], self.error_rows[at]]
                self.change_count += 1
        del self.errors[:start], self.error_rows[:start]


def likeliest_shift(errors: Array) -> tuple[int, float]:
    """Where a run of zeros and ones most likely changed its rate, and the log likelihood ratio against no change.

    >>> likeliest_shift(np.repeat([0, 1], [40, 10]))[0]
    40
    """
    count, total = len(errors), errors.sum()
    if count <= LEAST_BEFORE:
        return 0, 0.0
    before, ones = np.arange(LEAST_BEFORE, count), errors.cumsum()[LEAST_BEFORE - 1 : -1]
    evidence = _fit(ones, before) + _fit(total - ones, count - before) - _fit(total, count)
    return int(before[evidence.argmax()]), float(evidence.max())


def _fit(ones: Array, count: Array | int) -> Array:
    return np.asarray(xlogy(ones, ones / count) + xlogy(count - ones, 1 - ones / count))
