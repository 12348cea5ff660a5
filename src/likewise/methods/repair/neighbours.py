"""Nearest neighbours by the partial distance (Dixon, 1979), which leaves out the query's missing cells.

Every query thus has a metric of its own, and no index can serve. But Σ_b weight(b)·known(b)·|query_b - row_b|² is,
less a constant, one matrix product. Its top k are found approximately, from the minima of blocks (Chern et al., 2022).
"""

from typing import NamedTuple

import numpy as np

from likewise.arrays import Array, blocks

# Neighbours are weighted twice: by a kernel as wide as the nearest few, and by one as wide as all that are found.
N_NEAREST, N_NEIGHBOURS = 8, 48
# Only the nearest row of each block is a candidate, which loses about one neighbour in fifteen.
N_BLOCKS = 384
# Farther than any row.
FAR = 1e30


class Neighbours(NamedTuple):
    """Queries × neighbours, nearest first: positions among the training rows, and two sets of weights that sum to 1."""

    indices: Array
    narrow_weights: Array
    wide_weights: Array


def nearest_neighbours(
    queries: Array, weights: Array, points: Array, norms: Array, left_out: Array, n_neighbours: int
) -> Neighbours:
    """`queries` (× dimensions) are already multiplied by their `weights` (× features), whose dtype is the product's.

    `points` (dimensions ×) and their squared `norms` (features ×) are the training rows. `left_out` is each query's own
    position among those, or -1.
    """
    n_points = points.shape[1]
    n_blocks = min(n_points, N_BLOCKS)
    k, padding = min(n_neighbours, n_blocks - 1), -n_points % n_blocks
    # One more dimension keeps away the padding that fills the last blocks.
    keys = np.zeros((len(points) + len(norms) + 1, n_points + padding), weights.dtype)
    keys[: len(points), :n_points], keys[len(points) : -1, :n_points], keys[-1, n_points:] = -2 * points, norms, FAR
    queries = np.hstack([queries, weights, np.ones((len(queries), 1), weights.dtype)])
    indices, gaps = np.empty((len(queries), k), np.intp), np.empty((len(queries), k), np.float32)
    for batch in blocks(len(queries), keys.shape[1]):
        distances = (queries[batch] @ keys).astype(np.float32, copy=False)
        rows, training = np.arange(len(distances))[:, None], np.flatnonzero(left_out[batch] >= 0)
        distances[training, left_out[batch][training]] = FAR
        distances = distances.reshape(len(rows), -1, n_blocks)
        minima = distances.min(axis=1)
        best = _smallest(minima, k)
        indices[batch] = distances[rows, :, best].argmin(axis=2) * n_blocks + best
        gaps[batch] = minima[rows, best]
    gaps = (gaps - gaps[:, :1]).clip(0)
    return Neighbours(indices, _gaussian_weights(gaps, min(N_NEAREST, k - 1)), _gaussian_weights(gaps, k - 1))


def _smallest(values: Array, k: int) -> Array:
    """The positions of each row's k least values, in order.

    Sorting plain integers is twice as fast as `argpartition`, so a position is packed into each value's
    last bits; floats that are not negative sort as their bits do.
    """
    mask = (1 << N_BLOCKS.bit_length()) - 1
    packed = (values - values.min(axis=1, keepdims=True)).view(np.int32) & ~mask
    packed |= np.arange(values.shape[1], dtype=np.int32)
    packed.sort(axis=1)
    return np.asarray(packed[:, :k] & mask)


def _gaussian_weights(squared_distances: Array, bandwidth_rank: int) -> Array:
    weights = np.exp(-2 * squared_distances / (squared_distances[:, bandwidth_rank, None] + 1e-4))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
