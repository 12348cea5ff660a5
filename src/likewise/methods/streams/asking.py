"""Which rows of a stream are worth a label.

Unsure rows sharpen the boundary that the model knows. Only rows taken regardless can show that the concept has moved
where the model is sure, so they get the larger share.
"""

from dataclasses import dataclass, field

import numpy as np

from likewise.arrays import Array
from likewise.files.codec import stored

UNSURE_SHARE = 0.4
# A row is unsure or not beside this many rows before it.
COMPARED_ROWS = 500
# The rows that are asked for never run further ahead of their share than this, nor further behind.
SLACK = 2
# Steps of the golden ratio spread evenly over any stretch, and keep time with no period in the data.
GOLDEN = (5**0.5 - 1) / 2


def margins(proba: Array) -> Array:
    """The likeliest class's lead over the next; 0 before any class is known.

    >>> margins(np.array([[0.25, 0.75], [0.5, 0.5]]))
    array([0.5, 0. ])
    """
    ordered = np.sort(np.hstack([np.zeros((len(proba), 2)), proba]))
    return np.asarray(ordered[:, -1] - ordered[:, -2])


def worth_asking(margin: Array, count: int, rng: np.random.Generator) -> Array:
    """The positions of `count` rows of a batch: first the least sure, then others at random."""
    order = rng.permutation(len(margin))
    unsure = np.argsort(margin[order], kind="stable")[: round(UNSURE_SHARE * count)]
    return np.concatenate([order[unsure], np.delete(order, unsure)])[:count]


@stored("rows", "owed", "recent")
@dataclass
class Asker:
    """The same choice for rows that come one by one, and must be marked at once."""

    rows: int = 0
    owed: float = 0.0
    recent: Array = field(default_factory=lambda: np.zeros(COMPARED_ROWS))

    def asks(self, margin: float, share: float, seed: int) -> bool:
        unsure_share, earlier = UNSURE_SHARE * share, self.recent[: self.rows]
        unsure = np.count_nonzero(earlier <= margin) < unsure_share * len(earlier)
        drawn = (self.rows * GOLDEN + seed * 2**0.5) % 1 < (share - unsure_share) / (1 - unsure_share)
        self.recent[self.rows % COMPARED_ROWS] = margin
        self.rows += 1
        self.owed += share
        asked = bool(self.owed >= SLACK or ((unsure or drawn) and self.owed >= 1 - SLACK))
        self.owed -= asked
        return asked
