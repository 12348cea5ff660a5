"""Prequential (test-then-train) errors in fixed memory, and the detection of concept drift in them.

The detector is the generalised likelihood ratio test for a change in a Bernoulli rate, on a sliding window (Basseville
and Nikiforov, Detection of Abrupt Changes, 1993).
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import xlogy

from likewise.arrays import Array
from likewise.files.codec import stored

# The model, then two baselines: the label before this one, and the commonest label so far.
PREDICTORS = ("likewise", "last label", "commonest class")
# The error over time is kept in at most this many bins of rows, which double in length as the stream grows.
N_BINS = 1024
# Changes are sought among this many outcomes, after every few of them.
DETECTOR_WINDOW = 1000
DETECT_EVERY = 5
# A rise in the error is a change if it is e^12 times likelier than none: about one false alarm in a million labels.
THRESHOLD = 12.0
# An error rate needs this many outcomes before a rise can be measured against it.
MIN_BASELINE = 30
MAX_CHANGES = 1000


@stored(
    "counts", "errors", "error_rows", "changes", bin_width="stretch", since_test="unwatched", n_changes="change_count"
)
@dataclass
class PrequentialErrors:
    """`counts` is bins × (scored rows, then each predictor's errors). `changes` are the newest, as row numbers."""

    counts: Array = field(default_factory=lambda: np.zeros((N_BINS, 1 + len(PREDICTORS)), np.int64))
    bin_width: int = 1
    errors: list[int] = field(default_factory=list)
    error_rows: list[int] = field(default_factory=list)
    since_test: int = 0
    changes: list[int] = field(default_factory=list)
    n_changes: int = 0

    @property
    def n_scored(self) -> int:
        return int(self.counts[:, 0].sum())

    def accuracy(self, last: int | None = None) -> Array:
        """Each predictor's, on all scored rows or on the newest bins that hold the `last` so many."""
        running = self.counts[::-1].cumsum(axis=0)
        total = running[min(int(np.searchsorted(running[:, 0], last or self.n_scored)), N_BINS - 1)]
        return np.asarray(1 - total[1:] / max(total[0], 1))

    def add(self, row: int, predictions: list[int], label: int) -> None:
        """Score the predictions that were made for a row, counted from 1."""
        while row > self.bin_width * N_BINS:
            merged = self.counts[::2] + self.counts[1::2]
            self.counts, self.bin_width = np.vstack([merged, np.zeros_like(merged)]), 2 * self.bin_width
        self.counts[(row - 1) // self.bin_width] += [1, *(predicted != label for predicted in predictions)]
        self.errors.append(int(predictions[0] != label))
        self.error_rows.append(row)
        self.since_test = (self.since_test + 1) % DETECT_EVERY
        if not self.since_test:
            self._detect()

    def _detect(self) -> None:
        """A fall in the error, as the model recovers, is no change, but the next rise is measured from it."""
        errors = np.array(self.errors)
        at, log_ratio = change_point(errors)
        start = max(len(errors) - DETECTOR_WINDOW, 0)
        if log_ratio > THRESHOLD:
            start = at
            if errors[at:].mean() > errors[:at].mean():
                self.changes = [*self.changes[1 - MAX_CHANGES :], self.error_rows[at]]
                self.n_changes += 1
        del self.errors[:start], self.error_rows[:start]


def change_point(errors: Array) -> tuple[int, float]:
    """Where a run of zeros and ones most likely changed its rate, and the log likelihood ratio against no change.

    >>> change_point(np.repeat([0, 1], [40, 10]))[0]
    40
    """
    count, total = len(errors), errors.sum()
    if count <= MIN_BASELINE:
        return 0, 0.0
    before, ones = np.arange(MIN_BASELINE, count), errors.cumsum()[MIN_BASELINE - 1 : -1]
    split = _log_likelihood(ones, before) + _log_likelihood(total - ones, count - before)
    log_ratio = split - _log_likelihood(total, count)
    return int(before[log_ratio.argmax()]), float(log_ratio.max())


def _log_likelihood(ones: Array, count: Array | int) -> Array:
    return np.asarray(xlogy(ones, ones / count) + xlogy(count - ones, 1 - ones / count))
