"""The default stream method: k-nearest neighbours and linear discriminants on nested sliding windows, under Hedge.

When the concept drifts the short windows take over within a chunk, and while it holds the long ones win it back, as in
SAM-kNN (Losing, Hammer and Wersing, 2016). Each window has a linear discriminant, which is steadier where labels are
few or noisy. A short window has a neighbour vote under each of three feature weightings, and a long one under the
weighting that does best. Each window searches only the rows that the last one lacked.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csc_array

from likewise.arrays import Array
from likewise.features.hashing import hashed_points
from likewise.graphs.kassociated import class_votes
from likewise.methods.online.classifier import (
    FORGETTING_FACTOR,
    FORGETTING_ROWS,
    LEARNING_RATE,
    updated_loss,
    weighted_average,
)
from likewise.methods.online.window import MEMORY, STEPS, QueryCache, Window, prepend, smallest, unpack
from likewise.table.columns import Column
from likewise.table.target import Target

# Windows halve from the whole memory down to this many rows, which leaves no pace of drift far from one of them.
SHORTEST_WINDOW = 12
# A window of more rows than this is long: searching it under every weighting would cost more than it gains.
LONGEST_SHORT_WINDOW = 400
# Standardised, standardised times η², and raw.
N_WEIGHTINGS = 3
# Twelve neighbours weighted by 1 / distance⁴ act as one where labels are sparse, and average where they are dense.
N_NEIGHBORS = 12
# A discriminant sees only this many features, those with the highest η²: its cost grows with their cube.
LDA_FEATURES = 32
# η² is measured on this many rows: enough to be steady, few enough to follow drift.
RELEVANCE_ROWS = 800


@dataclass(frozen=True, eq=False)
class KnnLdaEnsemble:
    """The parameters of `StreamClassifier`; the labelled `rows` and their classes, newest first; each expert's loss."""

    needs_refits: ClassVar[bool] = False
    memory: int = MEMORY
    n_neighbors: int = N_NEIGHBORS
    learning_rate: float = LEARNING_RATE
    forgetting_factor: float = FORGETTING_FACTOR
    rows: Array = field(default_factory=lambda: np.zeros((0, 0)))
    codes: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    loss: Array = field(default_factory=lambda: np.zeros(0))

    def start(self, columns: Sequence[Column], target: Target) -> Self:
        short, long = window_sizes(self.memory)
        return replace(self, loss=np.zeros((N_WEIGHTINGS + 1) * len(short) + 2 * len(long)))

    def scores(self, columns: Sequence[Column], n_classes: int) -> Array:
        return weighted_average(self._experts(*hashed_points(columns), n_classes), self.loss, self.learning_rate)

    def update(self, columns: Sequence[Column], target: Target) -> tuple[Self, Array | None]:
        known, loss, scores = target.known, self.loss, None
        if not len(known):
            return self, None
        points, column_of = hashed_points(columns)
        if len(self.rows):
            cached = self._cache.get(points, target.n_classes)
            experts = self._experts(points[known], column_of, target.n_classes) if cached is None else cached[:, known]
            scores = weighted_average(experts, loss, self.learning_rate)
            loss = updated_loss(loss, experts, target, self.forgetting_factor ** (1 / FORGETTING_ROWS))
        rows = prepend(points[known], self.rows, self.memory)
        return replace(self, rows=rows, codes=prepend(target.codes[known], self.codes, self.memory), loss=loss), scores

    def _experts(self, points: Array, column_of: Array, n_classes: int) -> Array:
        """Experts × rows × classes: the neighbour votes, and then the discriminants."""
        window, width, (short, long) = self._window, self.rows.shape[1], window_sizes(self.memory)
        standard = window.standard_weights(column_of[:width])
        relevance = correlation_ratios(window.points[:RELEVANCE_ROWS], self.codes[:RELEVANCE_ROWS])
        weightings = np.array([standard, standard * (relevance + 1e-6) ** 2, window.variance])
        knn = neighbour_votes(self._nearest(points[:, :width], weightings, short, long), self.codes, n_classes)
        best = np.argsort(-relevance, kind="stable")[:LDA_FEATURES] if width > LDA_FEATURES else slice(None)
        fitted, queries = window.points[:, best] / STEPS, window.standardise(points[:, :width])[:, best] / STEPS
        experts = np.concatenate([knn, nested_lda(fitted, self.codes, n_classes, short + long, queries)])
        self._cache.put(points, n_classes, experts)
        return experts

    def _nearest(self, points: Array, weightings: Array, short: list[int], long: list[int]) -> list[Array]:
        """Each window's weightings × rows × neighbours, as keys. The last two short ones choose for the long ones."""
        k, split = self.n_neighbors, short[-1]
        newer = nested_nearest(self._window.keys(points, weightings, slice(split)), short, k)
        best = int(self.loss[: N_WEIGHTINGS * len(short)].reshape(-1, N_WEIGHTINGS)[-2:].sum(axis=0).argmin())
        keys = self._window.keys(points, weightings[best : best + 1], slice(split, None))
        return [*newer, *nested_nearest(keys, [size - split for size in long], k, newer[-1][best])]

    @cached_property
    def _cache(self) -> QueryCache[Array]:
        return QueryCache()

    @cached_property
    def _window(self) -> Window:
        return Window.fit(self.rows)

    def to_json(self) -> dict[str, Any]:
        return {"rows": self.rows, "codes": self.codes, "loss": self.loss}

    def with_json(self, saved: dict[str, Any]) -> Self:
        return replace(self, rows=saved["rows"], codes=saved["codes"], loss=saved["loss"])


def window_sizes(memory: int) -> tuple[list[int], list[int]]:
    """The short windows and the long ones.

    >>> window_sizes(3200)
    ([12, 25, 50, 100, 200, 400], [800, 1600, 3200])
    """
    sizes = [memory >> halvings for halvings in reversed(range((memory // SHORTEST_WINDOW).bit_length()))]
    short = [size for size in sizes if size <= LONGEST_SHORT_WINDOW]
    return short, sizes[len(short) :]


def nested_nearest(keys: Array, windows: Sequence[int], k: int, found: Array | None = None) -> list[Array]:
    """For each window, the `k` smallest of its keys and of those `found` already."""
    nearest = [keys[..., :0] if found is None else found[None]]
    for start, stop in pairwise((0, *windows)):
        nearest.append(smallest(np.concatenate([nearest[-1], keys[..., start:stop]], axis=-1), k))
    return nearest[1:]


def neighbour_votes(windows: Sequence[Array], codes: Array, n_classes: int) -> Array:
    """Experts × rows × classes: the votes of the nearest rows, weighted by 1 / distance⁴."""
    votes = []
    for k, alike in groupby(windows, lambda keys: keys.shape[-1]):  # a window may hold fewer rows than the others' k
        near = unpack(np.sort(np.concatenate(list(alike)).reshape(-1, k)))
        weights = 1 / (near.distances.astype(float) + 1) ** 2
        votes.append(class_votes(codes[near.rows], weights / weights.sum(axis=1, keepdims=True), n_classes))
    return np.concatenate(votes).reshape(-1, windows[0].shape[1], n_classes)


def nested_lda(points: Array, codes: Array, n_classes: int, windows: Sequence[int], queries: Array) -> Array:
    """Windows × queries × classes: linear discriminant analysis, fitted to the first rows of `points`.

    The points are standardised, and the covariance is shrunk by one pseudo-row of unit variance. Counts, sums and
    scatter add over rows, so each window costs only the rows that the last one lacked.
    """
    rows, width = points.shape
    cells = np.searchsorted(windows, np.arange(rows), side="right") * n_classes + codes
    one_hot = csc_array((np.ones(rows), cells, np.arange(rows + 1)), shape=(len(windows) * n_classes, rows))
    counts = np.bincount(cells, minlength=one_hot.shape[0]).reshape(-1, n_classes).cumsum(axis=0)
    sums = (one_hot @ points).reshape(-1, n_classes, width).cumsum(axis=0)
    scatter = np.cumsum([points[start:stop].T @ points[start:stop] for start, stop in pairwise((0, *windows))], axis=0)

    means = (sums / counts.clip(1)[:, :, None]).mT
    covariance = (scatter - means @ sums + np.eye(width)) / counts.sum(axis=1)[:, None, None]
    slopes = np.linalg.solve(covariance, means)
    offsets = np.where(counts > 0, np.log(counts.clip(1)) - (means * slopes).sum(axis=1) / 2, -np.inf)
    scores = slopes.mT @ queries.T + offsets[:, :, None]
    odds = np.exp((scores - scores.max(axis=1, keepdims=True)).clip(-30))
    # The last bits of a matrix product depend on the size of the batch.
    return np.asarray((odds / odds.sum(axis=1, keepdims=True)).round(6).mT)


def correlation_ratios(points: Array, codes: Array) -> Array:
    """η²: the fraction of each feature's variance that lies between the classes.

    >>> correlation_ratios(np.array([[0.0, 1], [0, 3], [2, 1], [2, 3]]), np.array([0, 0, 1, 1]))
    array([1., 0.])
    """
    centred = points - points.mean(axis=0)
    one_hot = (np.unique(codes)[:, None] == codes).astype(float)
    between = ((one_hot @ centred) ** 2 / one_hot.sum(axis=1, keepdims=True)).sum(axis=0)
    return np.asarray(between / np.einsum("ij,ij->j", centred, centred).clip(1e-12))
