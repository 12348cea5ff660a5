"""The attribute graph with fading counts. One graph forgets fast and one slowly, mixed by their recent loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from likewise.arrays import Array
from likewise.features.binning import frequency_cuts
from likewise.graphs.attribute import AttributeGraph
from likewise.graphs.vertices import Vertices
from likewise.methods.learners.aode import AODE
from likewise.methods.streams.mixing import charged, mixed
from likewise.table.columns import Column
from likewise.table.target import Target

# After this many labels a row counts half: the first graph follows a sudden change, the second a steady concept.
HALF_LIVES = (40, 400)
INTERVALS = 8


@dataclass(frozen=True, eq=False)
class Fading:
    graphs: tuple[AttributeGraph, ...]
    loss: Array

    @classmethod
    def start(cls, columns: Sequence[Column], labels: Target) -> Self:
        """No rows yet, but intervals and edges that suit these."""
        vertices = Vertices.fit(columns, partial(frequency_cuts, intervals=INTERVALS))
        graph = AttributeGraph.fit(vertices, columns, labels.codes, labels.n_classes).faded(0)
        return cls((graph,) * len(HALF_LIVES), np.zeros(len(HALF_LIVES)))

    @property
    def graph(self) -> AttributeGraph:
        """The one that has lately been more often right."""
        return self.graphs[int(self.loss.argmin())]

    def shares(self, columns: Sequence[Column], classes: int) -> Array:
        return mixed(self._votes(columns, classes), self.loss)

    def learned(self, columns: Sequence[Column], labels: Target) -> tuple[Self, Array | None]:
        """The graphs after a chunk, and what they would have said of its labelled rows."""
        if not len(labels.known):
            return self, None
        votes = self._votes(columns, labels.n_classes)[:, labels.known]
        grown = [graph.grown(columns, labels.n_classes) for graph in self.graphs]
        chunk = grown[0].faded(0).counted(columns, labels.codes)
        kept = [graph.faded(0.5 ** (len(labels.known) / half)) for graph, half in zip(grown, HALF_LIVES, strict=True)]
        graphs = tuple(graph + chunk for graph in kept)
        return type(self)(graphs, charged(self.loss, votes, labels)), mixed(votes, self.loss)

    def _votes(self, columns: Sequence[Column], classes: int) -> Array:
        """Graphs × rows × classes."""
        vertices = self.graphs[0].vertices
        codes = vertices.codes(columns)
        lit = vertices.lit(columns, codes)
        scores = np.array([np.log(stars.joined(codes), dtype=float) + stars.alone(lit) for stars in self._stars])
        return np.pad(softmax(scores, axis=2), ((0, 0), (0, 0), (0, classes - scores.shape[2])))

    @cached_property
    def _stars(self) -> list[AODE]:
        return [AODE(graph) for graph in self.graphs]

    def to_json(self) -> dict[str, Any]:
        return {"graphs": [graph.to_json() for graph in self.graphs], "loss": self.loss}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(tuple(map(AttributeGraph.from_json, saved["graphs"])), saved["loss"])
