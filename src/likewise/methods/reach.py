"""Whether a later row's numbers lie where a model has seen labelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likewise.arrays import Array
from likewise.table.columns import Column, Numbers

# A row is unfamiliar once its numbers lie, in the root mean square, this many ranges outside the labelled rows'.
EDGE = 0.25
# The range of n labels falls short of the column's by about this / n of itself.
SHORTFALL = 5.0


@dataclass(frozen=True, eq=False)
class Reach:
    """The `low` and `high` ends of the number columns at the positions `numbers`."""

    numbers: Array
    low: Array
    high: Array

    @classmethod
    def fit(cls, columns: Sequence[Column]) -> "Reach":
        """From the labelled rows. Dates are left out, since later rows always lie beyond them."""
        ends = []
        for at, column in enumerate(columns):
            known = column.values[~column.empty] if isinstance(column, Numbers) and column.kind == "number" else ()
            if len(known) and (span := np.max(known) - np.min(known)):
                ends.append(
                    (at, np.min(known) - SHORTFALL * span / len(known), np.max(known) + SHORTFALL * span / len(known))
                )
        numbers, low, high = np.array(ends, float).reshape(-1, 3).T
        return cls(numbers.astype(int), low, high)

    def familiarity(self, columns: Sequence[Column]) -> tuple[Array, Array]:
        """1 within reach and falling with the square of the distance beyond; and each row's most remote column."""
        total, worst = np.zeros((2, len(columns[0].empty)))
        culprit = np.zeros(len(total), int)
        for at, low, high in zip(self.numbers, self.low, self.high, strict=True):
            column = columns[at]
            assert isinstance(column, Numbers)
            beyond = np.fmax(np.fmax(low - column.values, column.values - high), 0) / (high - low)
            culprit[beyond > worst] = at
            total, worst = total + beyond.clip(max=1e6) ** 2, np.maximum(worst, beyond)
        return 1 / (total / max(len(self.numbers), 1) / EDGE**2).clip(1), culprit
