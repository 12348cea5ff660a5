"""The sample of rows that lend their values, as coordinates for regression (scores) and for distances (places)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.arrays import Array
from likewise.methods.repair.cells import Cells, Variable

# Quantiles that stand in for a measure's ranks.
RUNGS = 64
# No one cell adds more to a distance than a number this many standard deviations out.
FARTHEST_PLACE = 4
# Beyond this a score would overflow single precision once squared.
FARTHEST_SCORE = 1e4


@dataclass(frozen=True, eq=False)
class Axes:
    """One variable's coordinates, centred so that an unknown cell is all zeros.

    A measure has one: its standard score, and as its place the mean of that and its rank. A choice has one a vertex.
    """

    variable: Variable
    centre: Array
    unit: float = 1.0
    rungs: Array | None = None
    ranks: Array | None = None

    @classmethod
    def fit(cls, variable: Variable, values: Array) -> Self:
        known = np.sort(values[~np.isnan(values)])
        if not variable.is_measure:
            return cls(variable, np.bincount(variable.vertices(known), minlength=variable.size) / max(len(known), 1))
        known = known if len(known) else variable.typical
        rungs = np.unique(known[np.linspace(0, len(known) - 1, RUNGS).astype(int)])
        shares = (np.searchsorted(known, rungs) + np.searchsorted(known, rungs, side="right")) / (2 * len(known))
        reach = float(np.abs(known).max()) or 1.0
        unit = float((known / reach).std()) * reach or 1.0
        return cls(variable, known.mean(keepdims=True), unit, rungs, (shares - 0.5) * 12**0.5)

    def coordinates(self, values: Array) -> tuple[Array, Array]:
        """Scores and places, each coordinates × rows."""
        if self.rungs is None or self.ranks is None:
            lit = self.variable.vertices(values)
            scores = ((lit == np.arange(len(self.centre))[:, None]) - self.centre[:, None].astype(np.float32)) * (
                lit >= 0
            )
            return scores, scores
        empty = np.isnan(values)
        scores = ((values - self.centre) / self.unit).clip(-FARTHEST_SCORE, FARTHEST_SCORE)
        places = (np.interp(values, self.rungs, self.ranks) + scores.clip(-FARTHEST_PLACE, FARTHEST_PLACE)) / 2
        scores[empty] = places[empty] = 0
        return scores[None].astype(np.float32), places[None].astype(np.float32)


@dataclass(frozen=True, eq=False)
class Guesses:
    """Sample rows × variables: a stand-in for each unknown cell, and how little is known of it, from 0 to 1."""

    values: Array
    doubt: Array

    @classmethod
    def none(cls, rows: int, variables: int) -> Self:
        return cls(np.full((rows, variables), np.nan, order="F"), np.ones((rows, variables), np.float32, order="F"))


@dataclass(frozen=True, eq=False)
class Donors:
    """The `rows` of the table, completed by the last round's guesses. The lists have one entry a variable.

    `lengths` are squared lengths of places, plus the squared distance that a guessed cell is expected to be off by.
    """

    rows: Array
    cells: Cells
    lit: Array
    axes: list[Axes]
    scores: list[Array]
    places: list[Array]
    lengths: list[Array]

    @classmethod
    def of(cls, table: Cells, rows: Array, guesses: Guesses) -> Self:
        cells = table.take(rows)
        donors = cls(rows, cells, cells.vertices(), [], [], [], [])
        for at, variable in enumerate(cells.variables):
            axes, known = Axes.fit(variable, cells.values[:, at]), cells.known(at)
            scores, places = axes.coordinates(np.where(known, cells.values[:, at], guesses.values[:, at]))
            doubt = guesses.doubt[:, at] * ~known
            if not variable.is_measure:
                scores = places = scores * (1 - doubt)
                doubt = 1 - ((places + axes.centre[:, None].astype(np.float32)) ** 2).sum(axis=0)
            donors.axes.append(axes)
            donors.scores.append(scores)
            donors.places.append(places)
            donors.lengths.append((places**2).sum(axis=0) + doubt)
        return donors

    def positions(self, rows: Array) -> Array:
        """Where each of the table's rows is in the sample, or -1."""
        return positions_in(self.rows, rows)


def positions_in(ordered: Array, wanted: Array) -> Array:
    """Where each wanted value is in a sorted array, or -1."""
    found = np.searchsorted(ordered, wanted).clip(max=len(ordered) - 1)
    return np.where(ordered[found] == wanted, found, -1)
