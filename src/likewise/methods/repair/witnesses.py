"""All that can be consulted about one column: its donors, its edges in the attribute graph, and its mates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from likewise.arrays import Array
from likewise.methods.repair.cells import Cells, Variable
from likewise.methods.repair.donors import Donors, positions_in
from likewise.methods.repair.mates import Key, Mates
from likewise.methods.repair.nearby import Nearby, find_nearby, padded_keys
from likewise.methods.repair.star import Star

# A partner that tells nothing alone keeps this weight in distances, as it may tell something with another.
LEAST_RELEVANCE = 0.05


@dataclass(frozen=True, eq=False)
class Belief:
    """What the rest of each row says of its cell.

    For a measure, `spread` is the expected size of the error, and `agreement` the share of neighbours that have the
    very number shown. For a choice, `spread` is the chance that the guess is wrong, and `agreement` the chance of
    the level shown.
    """

    guess: Array
    spread: Array
    agreement: Array

    @classmethod
    def joined(cls, parts: list["Belief"]) -> "Belief":
        return cls(*(np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, rows: Array | slice) -> "Belief":
        return Belief(self.guess[rows], self.spread[rows], self.agreement[rows])


@dataclass(frozen=True, eq=False)
class Testimony:
    """What the witnesses say about some rows. `own` is a row's position among the donors, or -1.

    `scores` and `known` are rows × coordinates, and `prior` and `evidence` rows × the column's vertices.
    """

    own: Array
    scores: Array
    known: Array
    prior: Array
    evidence: Array
    nearby: Nearby | None
    lent: Array | None


@dataclass(frozen=True, eq=False)
class Witnesses:
    """`lenders` are the sample's rows that have the variable `at`. Neighbours are asked only if `thorough`."""

    table: Cells
    donors: Donors
    at: int
    lenders: Array
    star: Star
    mates: Mates | None
    thorough: bool

    @classmethod
    def call(cls, table: Cells, donors: Donors, at: int, partners: Array, keys: list[Key], thorough: bool) -> Self:
        star, lenders = Star.fit(table.variables, donors.lit, at, partners), np.flatnonzero(donors.cells.known(at))
        thorough = thorough and len(partners) > 0 and len(lenders) > 2
        return cls(table, donors, at, lenders, star, Mates.best(table, at, keys), thorough)

    @property
    def variable(self) -> Variable:
        return self.table.variables[self.at]

    @cached_property
    def values(self) -> Array:
        """The lenders' values."""
        return np.asarray(self.donors.cells.values[self.lenders, self.at])

    @cached_property
    def scores(self) -> Array:
        """Lenders × coordinates."""
        return self._lent(self.donors.scores).T

    @cached_property
    def owners(self) -> Array:
        """Each coordinate's place among the partners."""
        widths = np.array([len(self.donors.scores[other]) for other in self.star.partners], np.intp)
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def _keys(self) -> Array:
        return padded_keys(self._lent(self.donors.places), self._lent(self.donors.lengths))

    def _lent(self, coordinates: list[Array]) -> Array:
        parts = [coordinates[other] for other in self.star.partners]
        return _stacked(parts, len(self.donors.rows)).take(self.lenders, axis=1)

    def hear(self, rows: Array) -> Testimony:
        """About these rows of the table, whether or not they have the cell."""
        partners, own = self.star.partners, positions_in(self.donors.rows[self.lenders], rows)
        pairs = [self.donors.axes[other].coordinates(self.table.values[rows, other]) for other in partners]
        scores, places = (_stacked([pair[part] for pair in pairs], len(rows)).T for part in (0, 1))
        lit = self.table.vertices(rows, partners)
        own_vertex = np.where(own >= 0, self.donors.lit[self.lenders[own], self.at], -1)
        nearby = None
        if self.thorough:
            information = self.star.information
            relevance = (information / (information.max() or 1) + LEAST_RELEVANCE).astype(np.float32)
            weights = (lit >= 0) * relevance
            queries = np.hstack([places * relevance[self.owners], weights, np.ones((len(rows), 1), np.float32)])
            nearby = find_nearby(queries, self._keys, own)
        lent = self.mates.lent(self.table, rows) if self.mates else None
        prior, evidence = self.star.prior(own_vertex), self.star.evidence(lit, own_vertex)
        return Testimony(own, scores, (lit >= 0)[:, self.owners], prior, evidence, nearby, lent)


def _stacked(parts: list[Array], rows: int) -> Array:
    return np.vstack([np.zeros((0, rows), np.float32), *parts])
