"""What an assessment needs of the predicted rows, in forms that add up over a table's partitions."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.graphs.views import Views
from likewise.methods.ensemble.stacking import Prediction, Stack
from likewise.methods.shift.detection import COMPARED_ROWS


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
        expected, undiscounted = prediction.expected[rows], prediction.undiscounted[rows]
        sums = float(expected.sum(dtype=float)), float(undiscounted.sum(dtype=float))
        return cls(len(expected), *sums, prediction.membership[rows].sum(axis=0), probabilities.clip(0))

    @property
    def region_shares(self) -> Array:
        """The share of the rows in the gap, and then under each recalibration."""
        return np.asarray(self.membership / max(self.rows, 1))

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
            probabilities = stack.calibrated(views, None)
        return cls(keys[some], stack.shift.support.bins(views), probabilities)

    def __add__(self, other: Self) -> Self:
        joined = [np.concatenate([getattr(self, field.name), getattr(other, field.name)]) for field in fields(self)]
        some = np.argsort(joined[0], kind="stable")[:COMPARED_ROWS]
        return type(self)(*(values[some] for values in joined))
