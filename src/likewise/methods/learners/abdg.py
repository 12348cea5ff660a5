"""AbDG: a row's class from attribute graphs of the labelled rows.

Published, one graph of eight intervals a number decides by its vertex and edge weights. By default the same counts
are read as stars, and averaged over three ways to cut the numbers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from likewise.arrays import Array
from likewise.features.binning import entropy_cuts, frequency_cuts
from likewise.graphs.attribute import AttributeGraph
from likewise.graphs.vertices import Vertices, flattened
from likewise.methods.classifier import over_blocks
from likewise.methods.learners.aode import AODE, class_prior, published_scores
from likewise.parallel import in_parallel
from likewise.table.columns import Column, Numbers, take
from likewise.table.target import Target

FINE, COARSE = 8, 5
# So many rows place a cut as well as all would.
CUTTING_ROWS = 20_000
# A block's stars, rows × attributes × classes, stay in the cache.
STAR_VALUES = 1 << 20
# The weights of the stars, the vertices without edges and the class shares, before any label is seen.
USUAL_WEIGHTS = {"default": (0.7, 0.5, 1.0), "published": (1.0,)}


def cuttings(columns: Sequence[Column], labels: Target, form: str, intervals: int = FINE) -> list[Vertices]:
    """The vertices of each graph. The first has `intervals` equal shares of every number."""
    rows = labels.known
    if len(rows) > CUTTING_ROWS:
        rows = np.random.default_rng(0).choice(rows, CUTTING_ROWS, replace=False)
    sample, codes = flattened(take(columns, rows)), labels.codes[rows]

    def by_entropy(values: Array) -> Array:
        few = len(np.unique(values[~np.isnan(values)])) <= COARSE
        return frequency_cuts(values, COARSE) if few else entropy_cuts(values, codes)

    cuts: list[Callable[[Array], Array]] = [partial(frequency_cuts, intervals=intervals)]
    if form == "default" and any(isinstance(column, Numbers) for column in sample):
        cuts += [partial(frequency_cuts, intervals=max(2, round(intervals * COARSE / FINE))), by_entropy]
    return [Vertices.fit(sample, cut) for cut in cuts]


@dataclass(frozen=True, eq=False)
class Abdg:
    """Counts add over rows: `emptied().counted(part)` of each part of a table sum to the model of the whole."""

    graphs: tuple[AttributeGraph, ...]
    form: str = "default"
    shape: str = "complete"

    @classmethod
    def fit(
        cls,
        columns: Sequence[Column],
        labels: Target,
        form: str = "default",
        shape: str = "complete",
        intervals: int = FINE,
    ) -> "Abdg":
        count = partial(AttributeGraph.fit, columns=columns, labels=labels.codes, classes=labels.n_classes)
        return cls(tuple(in_parallel(count, cuttings(columns, labels, form, intervals))), form, shape)

    def counted(self, columns: Sequence[Column], codes: Array) -> "Abdg":
        """With more rows, whose classes are `codes`. The cuts stay."""
        return replace(self, graphs=tuple(graph.counted(columns, codes) for graph in self.graphs))

    @property
    def class_counts(self) -> Array:
        return self.graphs[0].class_counts

    def grown(self, columns: Sequence[Column], classes: int, old_classes: Array | None = None) -> "Abdg":
        return replace(self, graphs=tuple(graph.grown(columns, classes, old_classes) for graph in self.graphs))

    def emptied(self) -> "Abdg":
        return replace(self, graphs=tuple(graph.faded(0) for graph in self.graphs))

    def __add__(self, other: "Abdg") -> "Abdg":
        return replace(
            self, graphs=tuple(mine + theirs for mine, theirs in zip(self.graphs, other.graphs, strict=True))
        )

    @cached_property
    def stars(self) -> list[AODE]:
        return [AODE(graph, self.shape) for graph in self.graphs]

    def evidence(self, columns: Sequence[Column]) -> Array:
        graph = self.graphs[0]
        step = max(STAR_VALUES // (len(graph.vertices.sizes) * graph.classes), 256)
        return over_blocks(lambda rows: self._evidence(take(columns, rows)), len(columns[0].empty), step)

    def _evidence(self, columns: Sequence[Column]) -> Array:
        if self.form == "published":
            graph = self.graphs[0]
            codes = graph.vertices.codes(columns)
            return np.log(published_scores(graph, codes, graph.vertices.lit(columns, codes), self.shape) + 1e-9)[
                ..., None
            ]
        joined, alone = zip(*(self._read(stars, columns) for stars in self.stars), strict=True)
        prior = np.broadcast_to(np.log(class_prior(self.graphs[0])), joined[0].shape)
        by_stars = np.log(np.mean(joined, axis=0) + 1e-12) - prior
        return np.stack([by_stars, np.mean(alone, axis=0), prior], axis=-1, dtype=np.float32)

    def _read(self, stars: AODE, columns: Sequence[Column]) -> tuple[Array, Array]:
        vertices = stars.graph.vertices
        codes = vertices.codes(columns)
        joined = stars.joined(codes)
        if len(stars.graph.joined) == len(vertices.sizes):
            return joined, np.zeros_like(joined)
        return joined, stars.alone(vertices.lit(columns, codes))

    def to_json(self) -> dict[str, Any]:
        return {"graphs": [graph.to_json() for graph in self.graphs], "form": self.form, "shape": self.shape}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Abdg":
        return cls(tuple(map(AttributeGraph.from_json, saved["graphs"])), saved["form"], saved["shape"])
