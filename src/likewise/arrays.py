"""Array types, and the cutting of rows into blocks, which every layer shares."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# A block of this many float32 values stays in a core's share of the cache.
BLOCK_VALUES = 1 << 19


def blocks(rows: int, width: int, values: int = BLOCK_VALUES) -> Iterator[slice]:
    """Consecutive slices of `rows`, each holding about `values` values at `width` a row."""
    step = max(1, values // max(width, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))
