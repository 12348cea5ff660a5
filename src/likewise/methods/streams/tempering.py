"""Votes into probabilities, kept honest as the stream moves on.

p ∝ (share + floor)^power, which never changes the winning class. Every floor and power on a grid is scored on each
chunk before it is learned, and they are mixed by their faded Brier loss.
"""

from dataclasses import dataclass, field

import numpy as np

from likewise.arrays import Array
from likewise.methods.streams.mixing import brier, mixed
from likewise.table.target import Target

_FLOORS, _POWERS = (
    grid.reshape(-1, 1, 1) for grid in np.meshgrid([0.003, 0.02, 0.1, 0.5], [0.1, 0.4, 0.7, 1, 1.5, 2.5])
)
# A label's loss halves in 200 labels: a few hundred fix two parameters well.
FADING = 0.5 ** (1 / 200)


@dataclass(frozen=True, eq=False)
class Tempering:
    loss: Array = field(default_factory=lambda: np.zeros(len(_POWERS)))

    def proba(self, shares: Array) -> Array:
        return mixed(_candidates(shares), self.loss, eagerness=1)

    def learned(self, shares: Array, labels: Target) -> "Tempering":
        """`shares` are what the model said of the labelled rows before it knew them."""
        return Tempering(FADING ** len(shares) * self.loss + brier(_candidates(shares), labels))


def _candidates(shares: Array) -> Array:
    raised = (shares + _FLOORS / shares.shape[1]) ** _POWERS
    return np.asarray(raised / raised.sum(axis=2, keepdims=True))
