"""Linear discriminants over nested memories. Where labels are few or noisy they are steadier than neighbours."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csc_array

from likewise.arrays import Array


def nested_discriminants(points: Array, codes: Array, classes: int, memories: Sequence[int], queries: Array) -> Array:
    """Memories × queries × classes: P(class) under Gaussians with one covariance, fitted to the first rows of `points`.

    The points are standardised, and the covariance holds one imagined row of unit variance. Counts, sums and scatter
    add over rows, so each memory costs only the rows that the last one lacked.
    """
    rows, width = points.shape
    cells = np.searchsorted(memories, np.arange(rows), side="right") * classes + codes
    members = csc_array((np.ones(rows), cells, np.arange(rows + 1)), shape=(len(memories) * classes, rows))
    counts = np.bincount(cells, minlength=members.shape[0]).reshape(-1, classes).cumsum(axis=0)
    sums = (members @ points).reshape(-1, classes, width).cumsum(axis=0)
    scatter = np.cumsum([points[start:stop].T @ points[start:stop] for start, stop in pairwise((0, *memories))], axis=0)

    means = (sums / counts.clip(1)[:, :, None]).mT
    covariance = (scatter - means @ sums + np.eye(width)) / counts.sum(axis=1)[:, None, None]
    slopes = np.linalg.solve(covariance, means)
    offsets = np.where(counts > 0, np.log(counts.clip(1)) - (means * slopes).sum(axis=1) / 2, -np.inf)
    scores = slopes.mT @ queries.T + offsets[:, :, None]
    odds = np.exp((scores - scores.max(axis=1, keepdims=True)).clip(-30))
    # The last bits of a matrix product depend on the size of the batch.
    return np.asarray((odds / odds.sum(axis=1, keepdims=True)).round(6).mT)
