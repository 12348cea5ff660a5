"""What a labelling method is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from likewise.arrays import Array
from likewise.graphs.operators import row_shares
from likewise.graphs.views import Views
from likewise.table.columns import Column
from likewise.table.target import Target


@dataclass(frozen=True)
class Setting:
    """Names from the catalog."""

    method: str = "auto"
    form: str = "default"
    graph: str = "auto"


@dataclass(frozen=True)
class Scorer:
    """A method fitted to labels. Scores are rows × classes on a log scale, and NaN for a row that no label reaches.

    `own` scores rows of the table by position. `other` scores any columns of so many rows by their cells alone,
    which is how a reason is put to the test; it is None if the cells play no part. `link_gain` is what links add.
    """

    own: Callable[[Array], Array]
    other: Callable[[Sequence[Column], int], Array] | None = None
    link_gain: Callable[[Array], Array] | None = None


Labeller: TypeAlias = Callable[[Views, Target, Setting], Scorer]


def log_shares(mass: Array) -> Array:
    """Scores from masses of labels."""
    shares = row_shares(mass.clip(0))
    return np.where(shares.any(axis=1, keepdims=True), np.log(shares + 1e-4), np.float32(np.nan))
