"""What a method needs of a graph: its product with scores. A sparse matrix is one; so is a graph too dense to store.

These functions use only what NumPy and Dask arrays share, so a kernel built on them also runs on a cluster.
"""

from dataclasses import dataclass
from functools import singledispatch
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array


class Graph(Protocol):
    """Symmetric weights W between rows."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def __matmul__(self, scores: Array, /) -> Array: ...


@singledispatch
def ones(graph: Graph) -> Array:
    """A column of ones, held wherever the graph's rows are."""
    return np.ones((graph.shape[0], 1), np.float32)


def degrees(graph: Graph) -> Array:
    """Each row's total weight, as a column."""
    return graph @ ones(graph)


def reciprocal(values: Array) -> Array:
    """1 / values, and 0 where a value is 0."""
    return np.where(values > 1e-20, 1 / np.maximum(values, 1e-20), 0)


def normalise_rows(scores: Array) -> Array:
    """Each row divided by its sum; a row of zeros stays so."""
    normalised: Array = scores * reciprocal(scores.sum(axis=-1, keepdims=True))
    return normalised


def random_walk(graph: csr_array) -> csr_array:
    """The random walk on a stored graph: each row's weights sum to 1."""
    return csr_array(graph * reciprocal(degrees(graph)))


@dataclass(frozen=True)
class Joined:
    """Two graphs over the same rows, as one."""

    first: Graph
    second: Graph

    @property
    def shape(self) -> tuple[int, int]:
        return self.first.shape

    def __matmul__(self, scores: Array, /) -> Array:
        total: Array = self.first @ scores + self.second @ scores
        return total


@ones.register
def _(graph: Joined) -> Array:
    return ones(graph.first)
