"""What a repair method gives for each column. Values are numbers, or the codes of a choice."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from likewise.arrays import Array
from likewise.methods.repair.cells import Variable
from likewise.methods.repair.mates import Mates
from likewise.methods.repair.star import Star

# The chance that a filled number's range holds the true one.
RANGE_CHANCE = 0.9
# Guesses that save less than this share of the median's or mode's error have learned nothing from the other columns.
LEAST_SAVING = 0.02


@dataclass(frozen=True)
class Check:
    """The mean error on known `cells`, each predicted without itself, beside that of the median or mode.

    An error is a distance for numbers, and 1 for a wrong category.
    """

    cells: int
    error: float
    plain_error: float

    @classmethod
    def of(cls, variable: Variable, guess: Array, truth: Array) -> Self:
        guess, truth = variable.decoded(guess), variable.decoded(truth)
        gaps = np.abs(np.array([guess - truth, plain_value(truth, variable.is_ordered) - truth]))
        return cls(len(truth), *(gaps if variable.is_ordered else gaps > 0).mean(axis=1).tolist())

    @property
    def helps(self) -> bool:
        return self.error < (1 - LEAST_SAVING) * self.plain_error


def plain_value(values: Array, ordered: bool) -> float:
    """The (lower) median, or the mode."""
    return float(np.quantile(values, 0.5, method="lower") if ordered else np.bincount(values.astype(np.intp)).argmax())


@dataclass(frozen=True, eq=False)
class Grounds:
    """What a column's guesses rest on; nothing, if they are its median or mode."""

    star: Star | None = None
    mates: Mates | None = None
    by_class: bool = False


@dataclass(frozen=True, eq=False)
class Filling:
    """New `values` for the `rows` of the variable `at`. The truth is from `low` to `high` with chance `confidence`."""

    at: int
    rows: Array
    values: Array
    low: Array
    high: Array
    confidence: Array
    check: Check
    grounds: Grounds


@dataclass(frozen=True, eq=False)
class Mending:
    """Better `values` for the `rows` of the variable `at`, which are wrong with the chance `confidence`.

    `slips` names the slip of the hand that each value undoes, or is empty. `suspicion` is for the whole column.
    """

    at: int
    rows: Array
    values: Array
    confidence: Array
    slips: Array
    suspicion: Array
    grounds: Grounds

    def take(self, kept: Array) -> Self:
        parts = {name: getattr(self, name)[kept] for name in ("rows", "values", "confidence", "slips")}
        return replace(self, **parts)


def ranges(guess: Array, spread: Array, scaled_errors: Array, known: Array) -> tuple[Array, Array]:
    """Conformal ranges: as many spreads each way as the known cells needed, within what the column holds."""
    tail, ordered = (1 - RANGE_CHANCE) / 2, np.sort(scaled_errors)
    outside = int(tail * (len(ordered) + 1))
    if not outside:
        return np.full(len(guess), known.min()), np.full(len(guess), known.max())
    below, above = min(ordered[outside - 1], 0), max(ordered[-outside], 0)
    return (guess + below * spread).clip(known.min(), None), (guess + above * spread).clip(None, known.max())
