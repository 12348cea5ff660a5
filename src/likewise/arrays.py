"""What every layer shares about arrays: their type, blocks and groups of rows, and rows of length 1."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# A block of this many float32 values stays in a core's share of the cache.
BLOCK_VALUES = 1 << 19


def blocks(rows: int, width: int, values: int = BLOCK_VALUES) -> Iterator[slice]:
    """Consecutive slices of `rows`, each holding about `values` values at `width` a row."""
    step = max(1, values // max(width, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def unit(vectors: Array) -> Array:
    """Each row at length 1. A row of zeros stays so."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9), np.float32)


def grouped(groups: Array, count: int) -> list[Array]:
    """The positions of each of so many groups."""
    order = np.argsort(groups.astype(np.min_scalar_type(count)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(groups, minlength=count))[:-1])


def first_positions(codes: Array) -> Array:
    """Where each code first stands, if they are numbered in order of appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
