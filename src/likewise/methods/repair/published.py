"""Imputation and cleansing (CAbDG) as Bertini published them. Both read the class, and so write it into the cells.

For a row of class j, interval k of column a scores Σ over known columns b of Γ(a,k)(j) · Δ(k, b's)(j) · Γ(b's)(j).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.arrays import Array, blocks
from likewise.graphs.attribute import AttributeGraph, class_weights
from likewise.graphs.vertices import Attribute, Vertices
from likewise.methods.repair.cells import Cells
from likewise.methods.repair.filling import checked_filling
from likewise.methods.repair.outcome import Filling, Grounds, Mending
from likewise.methods.repair.witnesses import Belief
from likewise.table.columns import Categories
from likewise.table.target import Target

# The talk gives neither R nor T.
PARTS, RUNS = 5, 5
INTERVALS = 8


@dataclass(frozen=True, eq=False)
class PublishedRepair:
    """The complete graph of the labelled rows, and the least and greatest value of each variable."""

    graph: AttributeGraph
    ends: Array

    @classmethod
    def fit(cls, cells: Cells, labels: Target) -> Self:
        """With no labels, all rows are of one class."""
        vertices = Vertices(tuple(Attribute(variable.name, variable.size) for variable in cells.variables))
        columns = [Categories("", codes, ()) for codes in cells.vertices().T]
        codes = labels.codes if len(labels.known) else np.zeros(len(cells), int)
        ends = np.nan_to_num([np.fmin.reduce(cells.values), np.fmax.reduce(cells.values)]).T
        return cls(AttributeGraph.fit(vertices, columns, codes, max(labels.n_classes, 1)), ends)

    def classes(self, cells: Cells, codes: Array) -> Array:
        """An unlabelled row takes the class that its vertices weigh most."""
        lit, gamma = cells.vertices(), class_weights(self.graph.vertex_counts)
        votes = sum(gamma[start + one] * (one >= 0)[:, None] for start, one in zip(self._starts, lit.T, strict=True))
        return np.where(codes >= 0, codes, np.argmax(votes, axis=1))

    def scores(self, lit: Array, classes: Array, at: int) -> Array:
        """Rows × the vertices of `at`. Among equal scores, the vertex with most rows of the class leads."""
        graph, counts = self.graph, self.graph.attribute_counts(at)
        through_edges = np.ones((len(lit), len(counts)))
        if at in graph.joined:
            start = graph.end_starts[graph.joined.tolist().index(at)]
            delta = class_weights(graph.edge_counts[:, start : start + len(counts)])
            terms = np.pad(delta * class_weights(graph.vertex_counts)[graph.ends, None], ((0, 1), (0, 0), (0, 0)))
            for part in blocks(len(lit), len(graph.joined) * len(counts)):
                through_edges[part] = terms[graph.lit_ends(lit[part]), :, classes[part, None]].sum(axis=1)
        return np.asarray(class_weights(counts).T[classes] * through_edges + 1e-12 * (counts.T[classes] + 1))

    def drawn(self, cells: Cells, at: int, vertices: Array, rng: np.random.Generator) -> Array:
        """A value inside each of these intervals."""
        variable = cells.variables[at]
        if variable.cuts is None:
            return np.asarray(variable.typical[vertices])
        edges = np.r_[self.ends[at, 0], variable.cuts, self.ends[at, 1]]
        return np.asarray(edges[vertices + 1] - rng.random(len(vertices)) * np.diff(edges)[vertices])

    def believe(self, cells: Cells, classes: Array, at: int, rows: Array, rng: np.random.Generator) -> Belief:
        scores = self.scores(cells.vertices(rows), classes[rows], at)
        share = scores.max(axis=1) / scores.sum(axis=1)
        spread = np.ones(len(rows)) if cells.variables[at].is_measure else 1 - share
        return Belief(self.drawn(cells, at, scores.argmax(axis=1), rng), spread, share)

    def votes(self, cells: Cells, classes: Array, hidden: Array, at: int) -> Array:
        """The best vertex for each `hidden` cell of `at`, from the cells that are not hidden."""
        rows = np.flatnonzero(hidden[:, at])
        return np.asarray(self.scores(np.where(hidden[rows], -1, cells.vertices(rows)), classes[rows], at).argmax(1))

    @property
    def _starts(self) -> Array:
        return self.graph.vertices.starts


def fill_as_published(cells: Cells, holes: Mapping[int, Array], labels: Target, seed: int) -> list[Filling]:
    """Errors are measured on a fifth of the rows, by a graph of the others."""
    rng, model = np.random.default_rng(seed), PublishedRepair.fit(cells, labels)
    classes, order = model.classes(cells, labels.codes), rng.permutation(len(cells))
    fillings, rest = [], np.flatnonzero(order % PARTS)
    tester = PublishedRepair.fit(cells.take(rest), labels.take(rest)) if len(labels.take(rest).known) else model
    for at, rows in holes.items():
        tested = np.flatnonzero(cells.known(at) & (order % PARTS == 0))
        tested = tested if len(tested) else np.flatnonzero(cells.known(at))
        belief, held_out = model.believe(cells, classes, at, rows, rng), tester.believe(cells, classes, at, tested, rng)
        truth = cells.values[tested, at]
        fillings.append(checked_filling(cells, at, rows, belief, truth, held_out, Grounds(by_class=True)))
    return fillings


def mend_as_published(
    cells: Cells,
    wanted: Sequence[int],
    labels: Target,
    seed: int,
    parts: int = PARTS,
    runs: int = RUNS,
    fitted: PublishedRepair | None = None,
) -> list[Mending]:
    """Each of `parts` of the cells is inferred from the graph of the rest, or from a `fitted` one, `runs` times.

    A value outside its modal interval is drawn anew.
    """
    rng, model = np.random.default_rng(seed), fitted or PublishedRepair.fit(cells, labels)
    classes, lit = model.classes(cells, labels.codes), cells.vertices()
    tallies = {at: np.zeros((len(cells), cells.variables[at].size), np.int16) for at in wanted}
    for _ in range(runs):
        dealt = rng.integers(parts, size=lit.shape)
        for part in range(parts):
            hidden = dealt == part
            rest = fitted or PublishedRepair.fit(cells.without(hidden), labels)
            for at, tally in tallies.items():
                tally[hidden[:, at], rest.votes(cells, classes, hidden, at)] += 1
    mendings = []
    for at, tally in tallies.items():
        own, known = tally[np.arange(len(cells)), lit[:, at]], lit[:, at] >= 0
        rows, suspicion = np.flatnonzero(known & (own < tally.max(axis=1))), known * (1 - own / runs)
        values, slips = model.drawn(cells, at, tally[rows].argmax(axis=1), rng), np.full(len(rows), "", object)
        mendings.append(Mending(at, rows, values, suspicion[rows], slips, suspicion, Grounds(by_class=True)))
    return mendings
