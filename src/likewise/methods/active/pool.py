"""What every strategy of `pick` works from: the rows worth asking about, and what is known of them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from likewise import progress
from likewise.arrays import Array
from likewise.graphs.centrality import shared_hyperedges
from likewise.graphs.operators import Graph
from likewise.graphs.places import point_hashes
from likewise.graphs.views import Views
from likewise.methods.base import Setting
from likewise.methods.labellers import graph_named
from likewise.methods.labelling import Labelling, label_rows
from likewise.methods.validation import Sample
from likewise.table.target import Target


@dataclass(frozen=True)
class Query:
    """A chosen row, on the ground of a strategy's name or "remote".

    `score` is its centrality or margin, or for "auto" the rows that it stands for. `classes` are its likeliest.
    """

    row: int
    strategy: str
    score: float = 0.0
    classes: tuple[int, ...] = ()


@dataclass(frozen=True)
class Pool:
    """`labelling` saves labelling the table again. `answers` are true classes, for the paper's form of scarcity."""

    views: Views
    labels: Target
    graph: str = "auto"
    seed: int = 0
    labelling: Labelling | None = None
    answers: Target | None = None
    # Rows that must not be chosen, such as those that a user has skipped.
    barred: Array = field(default_factory=lambda: np.zeros(0, int))
    # If given, only these rows may be chosen.
    among: Array | None = None

    @cached_property
    def sample(self) -> Sample:
        return Sample.of(self.views, self.labels)

    @cached_property
    def _hashes_and_coordinates(self) -> tuple[Array, Array]:
        parts = self.sample.views.map(lambda seen: (point_hashes(seen.points), seen.coordinates), self.views)
        hashes, coordinates = zip(*parts, strict=True)
        return np.concatenate(hashes), np.concatenate(coordinates)

    @property
    def coordinates(self) -> Array:
        return self._hashes_and_coordinates[1]

    @cached_property
    def twins(self) -> Array:
        """A number for each row, equal for rows with the same evidence and the same links."""
        hashes, links = self._hashes_and_coordinates[0], self.views.links
        if links is not None:
            hashes = hashes + (links @ np.random.default_rng(0).random(self.views.size)).view(np.uint64)
        return np.asarray(pd.factorize(hashes)[0])

    @cached_property
    def open(self) -> Array:
        """The rows worth asking about: not empty, and no twin of a labelled or barred row."""
        blank = self.views.empty & ~self.views.linked
        if self.among is not None:
            blank |= ~np.isin(np.arange(self.views.size), self.among)
        return np.asarray(~np.isin(self.twins, self.twins[np.r_[self.labels.known, self.barred]]) & ~blank)

    def first_of(self, ranking: Array, count: int) -> Array:
        """The first open rows of a ranking, one of each set of twins."""
        ranking = ranking[self.open[ranking]]
        return np.asarray(ranking[~pd.Series(self.twins[ranking]).duplicated().to_numpy()][:count])

    @cached_property
    def central_graph(self) -> Graph:
        name = self.graph
        if name == "auto":
            name = "hypergraph" if self.views.items.count else "neighbours" if self.views.columns else "links"
        return shared_hyperedges(self.views.incidence) if name == "hypergraph" else graph_named(self.views, name)

    def probabilities(self, rows: Array) -> Array | None:
        """For these rows, which come in order. None until two classes are known."""
        if np.count_nonzero(self.labels.counts) < 2:
            return None
        if self.labelling:
            return np.asarray(self.labelling.probabilities[rows])
        progress.report("Labelling with what is known", 0.2)
        with progress.listening(None):
            if self.views.links is None and np.isin(rows, self.sample.rows).all():
                labelling = label_rows(self.sample.views, self.sample.labels, Setting(graph=self.graph))
                return np.asarray(labelling.probabilities[np.searchsorted(self.sample.rows, rows)])
            return np.asarray(label_rows(self.views, self.labels, Setting(graph=self.graph)).probabilities[rows])

    def random(self) -> np.random.Generator:
        """Each batch draws afresh."""
        return np.random.default_rng([self.seed, len(self.labels.known)])


def margins_of(chances: Array) -> tuple[Array, Array]:
    """How far the likeliest class leads the next, and those two."""
    likeliest = np.argsort(-chances, axis=1, kind="stable")[:, :2]
    best = np.take_along_axis(chances, likeliest, axis=1)
    return best[:, 0] - best[:, 1], likeliest
