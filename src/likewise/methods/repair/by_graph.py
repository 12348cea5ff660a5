"""Filling and cleaning by the attribute graph alone, method `abdg`, in its default form. The class plays no part."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from likewise.arrays import Array, blocks
from likewise.methods.repair.cells import Cells, Variable
from likewise.methods.repair.filling import checked_filling
from likewise.methods.repair.measures import interval_quantile
from likewise.methods.repair.outcome import Filling, Grounds, Mending
from likewise.methods.repair.star import Star, choose_partners
from likewise.methods.repair.witnesses import Belief
from likewise.parallel import in_parallel

# The evidence is a mean over partners, which counts for this many independent ones.
SHARPNESS = 3
# A cell is doubted if the rest of its row leaves its interval less than this share of its prior,
DOUBTED = 1 / 20
# which is where it is as likely wrong as right if about one cell in twenty is wrong.
WRONG_ODDS = DOUBTED
CHECKED_CELLS = 3000


@dataclass(frozen=True, eq=False)
class GraphRepair:
    """A star for each variable that is to be filled or cleaned."""

    stars: dict[int, Star]

    @classmethod
    def fit(cls, cells: Cells, wanted: Iterable[int]) -> Self:
        lit, partners, chosen = cells.vertices(), choose_partners(cells), list(wanted)
        stars = in_parallel(lambda at: Star.fit(cells.variables, lit, at, partners[at]), chosen)
        return cls(dict(zip(chosen, stars, strict=True)))

    def believe(self, cells: Cells, at: int, rows: Array, trusted: Cells | None = None) -> Belief:
        """`agreement` is the posterior of the interval shown over its prior. A cell never vouches for itself."""
        width = len(self.stars[at].partners) * cells.variables[at].size
        parts = [*blocks(len(rows), width)] or [slice(0)]
        return Belief.joined([self._believe(cells, at, rows[part], trusted or cells) for part in parts])

    def _believe(self, cells: Cells, at: int, rows: Array, trusted: Cells) -> Belief:
        star, variable, lines = self.stars[at], cells.variables[at], np.arange(len(rows))
        own = variable.vertices(cells.values[rows, at])
        prior = star.prior(own).clip(1e-9)
        chances = softmax(np.log(prior) + SHARPNESS * star.evidence(trusted.vertices(rows, star.partners), own), axis=1)
        return Belief(*_guess(variable, chances), chances[lines, own] / prior[lines, own])

    def mendings(self, cells: Cells) -> list[Mending]:
        """One wrong cell makes its partners look wrong too, so a row's most doubted cell is no evidence on the rest."""
        first = list(in_parallel(lambda at: self._mending(cells, at), self.stars))
        doubts = np.zeros(cells.values.shape, np.float32)
        for mending in first:
            doubts[mending.rows, mending.at] = mending.confidence
        worst = (doubts > 0) & (doubts.argmax(axis=1)[:, None] == np.arange(len(cells.variables)))
        trusted = cells.without(worst)

        def again(at: int) -> Mending:
            rows = np.flatnonzero(doubts[:, at])
            return self._mending(cells, at, rows, trusted)

        return [
            replace(second, suspicion=one.suspicion)
            for one, second in zip(first, in_parallel(again, self.stars), strict=True)
        ]

    def _mending(self, cells: Cells, at: int, rows: Array | None = None, trusted: Cells | None = None) -> Mending:
        rows, suspicion = np.flatnonzero(cells.known(at)) if rows is None else rows, np.zeros(len(cells), np.float32)
        belief = self.believe(cells, at, rows, trusted)
        suspicion[rows] = WRONG_ODDS / (WRONG_ODDS + belief.agreement)
        doubted = (belief.agreement < DOUBTED) & (belief.guess != cells.values[rows, at])
        rows, slips = rows[doubted], np.full(doubted.sum(), "", object)
        return Mending(at, rows, belief.guess[doubted], suspicion[rows], slips, suspicion, Grounds(self.stars[at]))


def _guess(variable: Variable, chances: Array) -> tuple[Array, Array]:
    """The posterior median and its spread, or the likeliest level and the chance that it is wrong."""
    if variable.is_measure:
        low, median, high = (interval_quantile(chances, variable.typical, share) for share in (0.25, 0.5, 0.75))
        return median, (high - low) / 2 + 0.01 * np.ptp(variable.typical) + 1e-12
    if variable.has_rare_vertex:
        chances = chances[:, :-1]
    best = (chances.cumsum(axis=1) >= 0.5 if variable.is_ordered else chances).argmax(axis=1)
    return variable.typical[best], 1 - chances[np.arange(len(best)), best]


def fill_by_graph(cells: Cells, holes: Mapping[int, Array], seed: int) -> list[Filling]:
    graph = GraphRepair.fit(cells, holes)

    def filling(at: int) -> Filling:
        known = np.random.default_rng(seed).permutation(np.flatnonzero(cells.known(at)))[:CHECKED_CELLS]
        belief, held_out = (graph.believe(cells, at, rows) for rows in (holes[at], known))
        truth, grounds = cells.values[known, at], Grounds(graph.stars[at])
        return checked_filling(cells, at, holes[at], belief, truth, held_out, grounds)

    return list(in_parallel(filling, holes))


def mend_by_graph(cells: Cells, wanted: Sequence[int]) -> list[Mending]:
    return GraphRepair.fit(cells, wanted).mendings(cells)
