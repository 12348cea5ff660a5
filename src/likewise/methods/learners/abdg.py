"""AbDG: a row's class from attribute graphs of the labelled rows (Bertini, Nicoletti and Zhao, 2017).

Published, one graph of eight intervals a number decides by its vertex and edge weights. By default the same counts
are read as averaged one-dependence estimators, and averaged over three discretisations of the numbers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np

from likewise.arrays import Array
from likewise.features.binning import entropy_cuts, frequency_cuts
from likewise.features.encoders import without_vectors
from likewise.features.items import Items, flattened
from likewise.files.codec import stored
from likewise.graphs.attribute import MAX_JOINED, AttributeGraph
from likewise.graphs.views import Views
from likewise.methods.base import Fit, Learner, Model, refitted
from likewise.methods.learners.aode import AODE, class_prior, published_scores
from likewise.methods.validation import Folds
from likewise.parallel import in_parallel, map_blocks
from likewise.table.columns import Column, Numbers, take
from likewise.table.target import Target

FINE, COARSE = 8, 5
# So many rows place a cut as well as all would.
CUTTING_ROWS = 20_000
# A block's rows × attributes × classes stay in the cache.
BLOCK_VALUES = 1 << 20
# For each form, the weights of its terms before any label is seen: AODE, the vertices without edges, the priors.
PRIOR_WEIGHTS = {"default": (0.7, 0.5, 1.0), "published": (1.0,)}
# In a stack it runs from this many labels on, and its log lifts are scaled to the size of the other learners' scores.
STACK_LABELS, STACK_SCALE = 150, 0.2


def discretisations(columns: Sequence[Column], target: Target, form: str, intervals: int) -> list[Items]:
    """The vertices of each graph. The first has `intervals` equal-frequency intervals of every number."""
    rows = target.known
    if len(rows) > CUTTING_ROWS:
        rows = np.random.default_rng(0).choice(rows, CUTTING_ROWS, replace=False)
    sample, codes = flattened(take(columns, rows)), target.codes[rows]

    def by_entropy(values: Array) -> Array:
        few = len(np.unique(values[~np.isnan(values)])) <= COARSE
        return frequency_cuts(values, COARSE) if few else entropy_cuts(values, codes)

    cuts: list[Callable[[Array], Array]] = [partial(frequency_cuts, intervals=intervals)]
    if form == "default" and any(isinstance(column, Numbers) for column in sample):
        cuts += [partial(frequency_cuts, intervals=max(2, round(intervals * COARSE / FINE))), by_entropy]
    return [Items.fit(sample, cut) for cut in cuts]


@stored("graphs", "form", "shape", tag="abdg")
@dataclass(frozen=True, eq=False)
class Abdg(Model):
    """Counts add over rows: `emptied().counted(...)` of a table's partitions sum to the model of the whole."""

    graphs: tuple[AttributeGraph, ...]
    form: str = "default"
    shape: str = "complete"

    @classmethod
    def fit(
        cls,
        columns: Sequence[Column],
        target: Target,
        form: str = "default",
        shape: str = "complete",
        intervals: int = FINE,
    ) -> Self:
        count = partial(AttributeGraph.fit, columns=columns, labels=target.codes, classes=target.n_classes)
        return cls(tuple(in_parallel(count, discretisations(columns, target, form, intervals))), form, shape)

    def counted(self, columns: Sequence[Column], target: Target) -> Self:
        """With more rows. The cuts stay."""
        return replace(self, graphs=tuple(graph.counted(columns, target.codes) for graph in self.graphs))

    def grown(self, columns: Sequence[Column], classes: int, old_classes: Array | None = None) -> Self:
        return replace(self, graphs=tuple(graph.grown(columns, classes, old_classes) for graph in self.graphs))

    def emptied(self) -> Self:
        return replace(self, graphs=tuple(graph.faded(0) for graph in self.graphs))

    def __add__(self, other: Self) -> Self:
        return replace(self, graphs=tuple(map(AttributeGraph.__add__, self.graphs, other.graphs)))

    @cached_property
    def _estimators(self) -> list[AODE]:
        return [AODE(graph, self.shape) for graph in self.graphs]

    def scores(self, views: Views) -> Array:
        graph = self.graphs[0]
        step = max(BLOCK_VALUES // (len(graph.vertices.sizes) * graph.classes), 256)
        return np.concatenate(list(map_blocks(lambda rows: self._scores(take(views.columns, rows)), views.size, step)))

    def _scores(self, columns: Sequence[Column]) -> Array:
        if self.form == "published":
            graph = self.graphs[0]
            codes = graph.vertices.codes(columns)
            scores = published_scores(graph, codes, graph.vertices.incidence(columns, codes), self.shape)
            return np.atleast_3d(np.log(scores + 1e-9))
        joined, alone = zip(*(_terms(aode, columns) for aode in self._estimators), strict=True)
        prior = np.broadcast_to(np.log(class_prior(self.graphs[0])), joined[0].shape)
        lift = np.log(np.mean(joined, axis=0) + 1e-12) - prior
        return np.stack([lift, np.mean(alone, axis=0), prior], axis=-1, dtype=np.float32)


def _terms(aode: AODE, columns: Sequence[Column]) -> tuple[Array, Array]:
    """The probabilities by the joined attributes, and the log lifts of the others."""
    vertices = aode.graph.vertices
    codes = vertices.codes(columns)
    joined = aode.joined(codes)
    if len(aode.graph.joined) == len(vertices.sizes):
        return joined, np.zeros_like(joined)
    return joined, aode.alone(vertices.incidence(columns, codes))


@dataclass(frozen=True)
class AbdgLearner(Learner):
    form: str = "default"
    shape: str = "complete"
    intervals: int = FINE

    whole_table: ClassVar[bool] = True

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        model = partial(Abdg.fit, views.columns, form=self.form, shape=self.shape, intervals=self.intervals)
        return refitted(model, views, folds, PRIOR_WEIGHTS[self.form])


@stored("abdg", tag="aode")
@dataclass(frozen=True, eq=False)
class AodeModel(Model):
    abdg: Abdg

    def scores(self, views: Views) -> Array:
        """AbDG's terms but the priors."""
        return np.asarray(STACK_SCALE * self.abdg.scores(Views(without_vectors(views.columns), views.size))[:, :, :2])


@dataclass(frozen=True)
class AodeLearner(Learner):
    """One attribute graph on the hypergraph's items, for a stack. It pays once the labels can fill its pairs."""

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit | None:
        columns = without_vectors(views.columns)
        if len(target.known) < STACK_LABELS or not 0 < len(columns) <= MAX_JOINED:
            return None

        def model(labels: Target) -> Model:
            return AodeModel(Abdg((AttributeGraph.fit(views.items, columns, labels.codes, labels.n_classes),)))

        return refitted(model, views, folds, None)
