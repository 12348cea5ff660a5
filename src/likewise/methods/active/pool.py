"""The pool of unlabelled rows from which a query strategy selects (Settles, "Active learning literature survey")."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from likewise import progress
from likewise.arrays import Array
from likewise.graphs.centrality import shared_hyperedges
from likewise.graphs.knn_graph import point_hashes
from likewise.graphs.operators import Graph
from likewise.graphs.views import Views
from likewise.methods.ensemble.stacking import fit_predict
from likewise.methods.registry import Setting
from likewise.methods.validation import Sample
from likewise.table.target import Target


@dataclass(frozen=True)
class Query:
    """A row to label, and the `strategy` that selected it, or "outlier".

    `score` is its centrality or margin, or for "auto" the number of rows that it represents. `classes` are its
    likeliest.
    """

    row: int
    strategy: str
    score: float = 0.0
    classes: tuple[int, ...] = ()


@dataclass(frozen=True)
class Pool:
    """A table's rows, with what the strategies share. Each part is computed on first use."""

    views: Views
    target: Target
    graph: str = "auto"
    seed: int = 0
    # Every row's class probabilities, if a model has been fitted already.
    probabilities: Array | None = None
    # The true classes, which the published form of the scarcity strategies reads.
    oracle: Target | None = None
    # Rows that must not be selected, such as those that a user has skipped.
    excluded: Array = field(default_factory=lambda: np.zeros(0, int))
    # If given, only these rows may be selected.
    candidates: Array | None = None

    @cached_property
    def sample(self) -> Sample:
        return Sample.of(self.views, self.target)

    @cached_property
    def _hashes_and_coordinates(self) -> tuple[Array, Array]:
        views = self.views.placed_in(self.sample.views.space)
        blocks = views.map(lambda block: (point_hashes(block.points), block.coordinates))
        hashes, coordinates = zip(*blocks, strict=True)
        return np.concatenate(hashes), np.concatenate(coordinates)

    @property
    def coordinates(self) -> Array:
        return self._hashes_and_coordinates[1]

    @cached_property
    def groups(self) -> Array:
        """A number for each row, equal for duplicates: rows with the same features and the same links."""
        hashes, links = self._hashes_and_coordinates[0], self.views.links
        if links is not None:
            hashes = hashes + (links @ np.random.default_rng(0).random(self.views.size)).view(np.uint64)
        return np.asarray(pd.factorize(hashes)[0])

    @cached_property
    def eligible(self) -> Array:
        """A mask of the rows that are not empty, and no duplicate of a labelled or excluded row."""
        eligible = ~self.views.empty | self.views.linked
        if self.candidates is not None:
            eligible &= np.isin(np.arange(self.views.size), self.candidates)
        return np.asarray(eligible & ~np.isin(self.groups, self.groups[np.r_[self.target.known, self.excluded]]))

    def top(self, ranking: Array, count: int) -> Array:
        """The first eligible rows of a ranking, without duplicates."""
        ranking = ranking[self.eligible[ranking]]
        return np.asarray(ranking[~pd.Series(self.groups[ranking]).duplicated().to_numpy()][:count])

    def predict_proba(self, rows: Array) -> Array | None:
        """For these rows, which are sorted. None until two classes have a label."""
        if np.count_nonzero(self.target.counts) < 2:
            return None
        if self.probabilities is not None:
            return np.asarray(self.probabilities[rows])
        progress.report("Labelling with what is known", 0.2)
        views, target, sample = self.views, self.target, self.sample
        if views.links is None and np.isin(rows, sample.rows).all():
            views, target, rows = sample.views, sample.target, np.searchsorted(sample.rows, rows)
        with progress.listening(None):
            return np.asarray(fit_predict(views, target, Setting(graph=self.graph))[1].probabilities[rows])

    def rng(self) -> np.random.Generator:
        """Seeded by the number of labels too, so that each batch draws afresh."""
        return np.random.default_rng([self.seed, len(self.target.known)])


def centrality_graph(views: Views, name: str) -> Graph:
    """The graph whose centralities rank the rows."""
    if name == "auto":
        name = "hypergraph" if len(views.items) else "neighbours" if views.columns else "links"
    return shared_hyperedges(views.incidence) if name == "hypergraph" else views.graph(name)


def top_two(probabilities: Array) -> tuple[Array, Array]:
    """Each row's margin, by which its likeliest class leads the next, and those two classes."""
    classes = np.argsort(-probabilities, axis=1, kind="stable")[:, :2]
    best = np.take_along_axis(probabilities, classes, axis=1)
    return best[:, 0] - best[:, 1], classes
