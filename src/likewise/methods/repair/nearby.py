"""The donors nearest to a row, by the cells that this row has.

Every row has a metric of its own, since its empty cells are left out, so no index over the donors can serve. But
Σ_b weight(b)·known(b)·|row_b - donor_b|² is, less a constant, one product of a query and a key.
"""

from dataclasses import dataclass

import numpy as np

from likewise.arrays import Array, blocks

# Votes are taken twice: fading over the nearest few, and over all that are found.
NARROW, WIDE = 8, 48
# Donors are dealt into this many heats and only the winners compared, which loses about one neighbour in fifteen.
HEATS = 384
# Farther than any donor.
FAR = 1e30


@dataclass(frozen=True, eq=False)
class Nearby:
    """Rows × neighbours, nearest first: positions among the donors, and two sets of weights that each sum to one."""

    found: Array
    narrow: Array
    wide: Array


def padded_keys(places: Array, lengths: Array) -> Array:
    """Keys × donors, with a last line that keeps away the padding which fills the last heats."""
    donors = places.shape[1]
    keys = np.zeros(
        (len(places) + len(lengths) + 1, donors if donors <= HEATS else donors + -donors % HEATS), np.float32
    )
    keys[: len(places), :donors], keys[len(places) : -1, :donors], keys[-1, donors:] = -2 * places, lengths, FAR
    return keys


def find_nearby(queries: Array, keys: Array, own: Array) -> Nearby:
    """`own` is each row's position among the donors, or -1. A row is never its own neighbour."""
    heats = min(keys.shape[1], HEATS)
    count = min(WIDE, heats - 1)
    found, gaps = np.empty((len(queries), count), np.intp), np.empty((len(queries), count), np.float32)
    for block in blocks(len(queries), keys.shape[1]):
        distances = queries[block] @ keys
        lines, donors = np.arange(len(distances))[:, None], np.flatnonzero(own[block] >= 0)
        distances[donors, own[block][donors]] = FAR
        distances = distances.reshape(len(lines), -1, heats)
        winners = distances.min(axis=1)
        best = _least(winners, count)
        found[block] = distances[lines, :, best].argmin(axis=2) * heats + best
        gaps[block] = winners[lines, best]
    gaps = (gaps - gaps[:, :1]).clip(0)
    return Nearby(found, _fading(gaps, min(NARROW, count - 1)), _fading(gaps, count - 1))


def _least(values: Array, count: int) -> Array:
    """The positions of each line's least values, in order.

    Sorting plain integers is several times faster than `argpartition`, so a position is packed into each value's
    last bits; floats that are not negative sort as their bits do.
    """
    mask = (1 << HEATS.bit_length()) - 1
    packed = (values - values.min(axis=1, keepdims=True)).view(np.int32) & ~mask
    packed |= np.arange(values.shape[1], dtype=np.int32)
    packed.sort(axis=1)
    return np.asarray(packed[:, :count] & mask)


def _fading(gaps: Array, reach: int) -> Array:
    weights = np.exp(-2 * gaps / (gaps[:, reach, None] + 1e-4))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
