"""The attribute-based decision graph with fading counts: two graphs, read as AODE and combined by Hedge."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax

from likewise.arrays import Array
from likewise.features.binning import frequency_cuts
from likewise.features.items import Items
from likewise.files.codec import decode, encode
from likewise.graphs.attribute import AttributeGraph
from likewise.methods.learners.abdg import AODE
from likewise.methods.online.classifier import updated_loss, weighted_average
from likewise.table.columns import Column
from likewise.table.target import Target

# After this many labels a row counts half: the first graph follows a sudden change, the second a steady concept.
HALF_LIVES = (40, 400)
INTERVALS = 8


@dataclass(frozen=True, eq=False)
class FadingAbDG:
    """A graph for each half-life, and its loss."""

    needs_refits: ClassVar[bool] = True
    graphs: tuple[AttributeGraph, ...] = ()
    loss: Array = field(default_factory=lambda: np.zeros(len(HALF_LIVES)))

    def start(self, columns: Sequence[Column], target: Target) -> Self:
        """No rows yet, but intervals and edges that suit these."""
        vertices = Items.fit(columns, partial(frequency_cuts, intervals=INTERVALS))
        graph = AttributeGraph.fit(vertices, columns, target.codes, target.n_classes).faded(0)
        return replace(self, graphs=(graph,) * len(HALF_LIVES))

    @property
    def graph(self) -> AttributeGraph:
        """The one that has lately been more often right."""
        return self.graphs[int(self.loss.argmin())]

    def scores(self, columns: Sequence[Column], n_classes: int) -> Array:
        return weighted_average(self._experts(columns, n_classes), self.loss)

    def update(self, columns: Sequence[Column], target: Target) -> tuple[Self, Array | None]:
        if not len(target.known):
            return self, None
        experts = self._experts(columns, target.n_classes)[:, target.known]
        grown = [graph.grown(columns, target.n_classes) for graph in self.graphs]
        chunk = grown[0].faded(0).counted(columns, target.codes)
        kept = [graph.faded(0.5 ** (len(target.known) / half)) for graph, half in zip(grown, HALF_LIVES, strict=True)]
        graphs = tuple(graph + chunk for graph in kept)
        return type(self)(graphs, updated_loss(self.loss, experts, target)), weighted_average(experts, self.loss)

    def _experts(self, columns: Sequence[Column], n_classes: int) -> Array:
        """Graphs × rows × classes."""
        vertices = self.graphs[0].vertices
        codes = vertices.codes(columns)
        incidence = vertices.incidence(columns, codes)
        logits = np.array([np.log(aode.joined(codes), dtype=float) + aode.alone(incidence) for aode in self._aodes])
        return np.pad(softmax(logits, axis=2), ((0, 0), (0, 0), (0, n_classes - logits.shape[2])))

    @cached_property
    def _aodes(self) -> list[AODE]:
        return [AODE(graph) for graph in self.graphs]

    def to_json(self) -> dict[str, Any]:
        return {"graphs": encode(self.graphs), "loss": self.loss}

    def with_json(self, saved: dict[str, Any]) -> Self:
        return type(self)(decode(tuple[AttributeGraph, ...], saved["graphs"]), saved["loss"])
