"""Ridge regression on whichever cells a row has: over all donors, and over the row's neighbours."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.arrays import Array, blocks
from likewise.methods.repair.nearby import Nearby

# A solve takes the cube of this, and further coordinates are seldom worth it.
MOST_PREDICTORS = 24
# A donor is predicted by the covariance of the other folds, so that its own value plays no part.
FOLDS = 16
# The penalty over all donors, on standard scores; small, so that exact sums and ratios are found.
GLOBAL_RIDGE = 1e-3
# Among neighbours: a floor, a share of their mean variance, and how much of the global covariance is mixed in.
LOCAL_FLOOR, LOCAL_RIDGE, GLOBAL_SHARE = 5e-5, 0.02, 0.05


@dataclass(frozen=True, eq=False)
class Regression:
    """`points` is donors × (the `chosen` coordinates, then the predicted score).

    `means` and `covariances` have an entry without each fold, and a last one of all donors.
    """

    chosen: Array
    points: Array
    means: Array
    covariances: Array

    @classmethod
    def fit(cls, scores: Array, target: Array) -> Self:
        centred = scores - scores.mean(axis=0)
        lengths = np.linalg.norm(centred, axis=0)
        chosen = np.argsort(-np.abs(target @ centred) / lengths.clip(1e-3), kind="stable")[:MOST_PREDICTORS]
        points = np.ascontiguousarray(np.column_stack([scores[:, chosen], target]), np.float32)
        folds = [*(points[fold::FOLDS].astype(float) for fold in range(FOLDS)), points[:0]]
        rows, sums, squares = (
            np.sum(parts, axis=0) - np.array(parts)
            for parts in zip(*((len(fold), fold.sum(axis=0), fold.T @ fold) for fold in folds), strict=True)
        )
        means = sums / rows.clip(1)[:, None]
        return cls(chosen, points, means, squares / rows.clip(1)[:, None, None] - means[:, :, None] * means[:, None])

    def overall(self, scores: Array, known: Array, own: Array) -> Array:
        """Rows that share a fold and have the same cells share one solve."""
        fold, known = _folds(own), known[:, self.chosen]
        patterns = known @ (1 << np.arange(known.shape[1])) * (FOLDS + 1) + fold
        _, first, pattern = np.unique(patterns, return_index=True, return_inverse=True)
        slopes = _slopes(self.covariances[fold[first]], known[first], GLOBAL_RIDGE)[pattern]
        return np.asarray(
            self.means[fold, -1] + (slopes * (scores[:, self.chosen] - self.means[fold, :-1])).sum(axis=1)
        )

    def unexplained(self, known: Array) -> Array:
        """The variance that is left to each row, given which cells it has."""
        known, whole = known[:, self.chosen], self.covariances[-1:]
        _, first, pattern = np.unique(known @ (1 << np.arange(known.shape[1])), return_index=True, return_inverse=True)
        slopes = _slopes(whole.repeat(len(first), axis=0), known[first], GLOBAL_RIDGE)
        return np.asarray(whole[0, -1, -1] - slopes @ whole[0, :-1, -1])[pattern]

    def local(self, scores: Array, known: Array, own: Array, nearby: Nearby) -> Array:
        guesses, width = np.empty(len(scores)), self.points.shape[1]
        shared = (GLOBAL_SHARE * self.covariances).astype(np.float32)
        for block in blocks(len(scores), 2 * nearby.found.shape[1] * width):
            around, weights = self.points.take(nearby.found[block], axis=0), nearby.wide[block]
            centre = (weights[:, None] @ around)[:, 0]
            around -= centre[:, None]
            covariance = (around * weights[:, :, None]).mT @ around
            ridge = LOCAL_FLOOR + LOCAL_RIDGE * np.einsum("rpp->r", covariance)[:, None] / width
            covariance += shared[_folds(own[block])]
            slopes = _slopes(covariance, known[block][:, self.chosen], ridge)
            guesses[block] = centre[:, -1] + (slopes * (scores[block][:, self.chosen] - centre[:, :-1])).sum(axis=1)
        return guesses


def _folds(own: Array) -> Array:
    return np.where(own >= 0, own % FOLDS, FOLDS)


def _slopes(covariances: Array, known: Array, ridge: Array | float) -> Array:
    """Of the last coordinate on the others. A huge penalty takes out the coordinates that a row lacks."""
    system, diagonal = covariances[:, :-1, :-1].astype(float), np.arange(known.shape[1])
    system[:, diagonal, diagonal] += np.where(known, ridge, 1e12)
    return np.asarray(np.linalg.solve(system, covariances[:, :-1, -1:])[:, :, 0] * known)
