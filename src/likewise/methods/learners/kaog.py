"""KAOG: a row's class from the K-associated optimal graph of the labelled rows.

Published, the graph's vote decides. By default identical rows of a class are one vertex, so that they cannot crowd
each other, rows that are equally far share a rank, and a vote by distance stands beside the graph's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.features.distances import Metric, Placed
from likewise.graphs.kassociated import MOST_K, OptimalGraph, class_votes, optimal_graph, vote_weights
from likewise.graphs.knn import Neighbours, without_own
from likewise.graphs.mixed import MixedIndex, tied_ranks
from likewise.methods.classifier import over_blocks
from likewise.table.columns import Column, take
from likewise.table.target import Target

# K seldom rises past this, so more neighbours are sought only if it does.
USUAL_K = 7
# The vote by distance falls in a straight line to nothing at the last of this many neighbours (Dudani, 1976).
VOTERS = 16
# Beside the votes stands this much of an imagined one, split by the class shares.
DOUBT = 0.05
SEARCHED_ROWS = 4096
# The weights of the graph's vote, the vote by distance and the class shares, before any label is seen.
USUAL_WEIGHTS = {"default": (0.1, 0.9, 1.0), "published": (1.0,)}


@dataclass(frozen=True, eq=False)
class Kaog:
    """The `vertices` with their classes `codes`, and `vertex_of` each fitted row, -1 where it had no label."""

    form: str
    metric: Metric
    index: MixedIndex
    codes: Array
    copies: Array
    vertex_of: Array
    graph: OptimalGraph
    shares: Array

    @classmethod
    def fit(cls, columns: Sequence[Column], labels: Target, metric: str = "hvdm", form: str = "default") -> "Kaog":
        distance = Metric.fit(metric, columns, labels.codes, labels.n_classes)
        rows, codes = distance.place(take(columns, labels.known)), labels.codes[labels.known]
        places = np.arange(len(rows)) if form == "published" else _places(rows)
        vertex = pd.factorize(places * labels.n_classes + codes)[0]
        _, first, copies = np.unique(vertex, return_index=True, return_counts=True)
        index = MixedIndex(rows if len(first) == len(rows) else rows.take(first))
        graph = _optimal_graph(index, codes[first], USUAL_K)
        if graph.last_k == USUAL_K:
            graph = _optimal_graph(index, codes[first], MOST_K)
        vertex_of = np.full(len(labels.codes), -1)
        vertex_of[labels.known] = vertex
        weights = copies / np.sqrt(np.bincount(places)[places[first]])
        return cls(form, distance, index, codes[first], weights, vertex_of, graph, labels.priors.clip(1e-6))

    @cached_property
    def _reach(self) -> int:
        return max(int(self.graph.k.max()), VOTERS if self.form == "default" else 1)

    def neighbours(self, columns: Sequence[Column]) -> Neighbours:
        return self.index.search(self.metric.place(columns), self._reach)

    def votes(self, found: Neighbours) -> list[Array]:
        """The weight of each neighbour in the graph's vote, and by default in the vote by distance."""
        k, purity = self.graph.k[found.rows], self.graph.purity[found.rows]
        if self.form == "published":
            return [vote_weights(k, purity)]
        ranks, copies = tied_ranks(found.distances), self.copies[found.rows]
        distances = np.sqrt(found.distances[:, :VOTERS])
        nearness = np.zeros(found.rows.shape)
        nearness[:, :VOTERS] = distances[:, -1:] - distances + 1e-9
        return [copies * vote_weights(k, purity, ranks), copies * nearness / nearness[:, :1]]

    def evidence(self, columns: Sequence[Column]) -> Array:
        return over_blocks(lambda rows: self._evidence(take(columns, rows)), len(columns[0].empty), SEARCHED_ROWS)

    def _evidence(self, columns: Sequence[Column]) -> Array:
        found, classes = self.neighbours(columns), len(self.shares)
        votes = [class_votes(self.codes[found.rows], weights, classes) for weights in self.votes(found)]
        blank = np.all([column.empty for column in columns], axis=0)[:, None]
        if self.form == "published":
            return np.log(np.where(blank, self.shares, votes[0] + DOUBT))[:, :, None]
        lifts = [np.log(~blank * vote / self.shares / DOUBT + 1) for vote in votes]
        return np.stack([*lifts, np.broadcast_to(np.log(self.shares), votes[0].shape)], axis=-1, dtype=np.float32)

    def to_json(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("form", "codes", "copies", "vertex_of", "shares")}
        return plain | {"metric": self.metric.to_json(), "index": vars(self.index.rows), "graph": vars(self.graph)}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Kaog":
        index, graph = MixedIndex(Placed(**saved["index"])), OptimalGraph(**saved["graph"])
        parts: dict[str, Any] = {"metric": Metric(saved["metric"]), "index": index, "graph": graph}
        return cls(**saved | parts)


def _places(rows: Placed) -> Array:
    """A number for each row, equal for identical rows."""
    cells = np.hstack([rows.coordinates.view(np.uint8), rows.empty.view(np.uint8)])
    return np.asarray(pd.factorize(np.array([line.tobytes() for line in cells], object))[0])


def _optimal_graph(index: MixedIndex, codes: Array, most_k: int) -> OptimalGraph:
    def near(block: slice) -> Array:
        return without_own(index.search(index.rows.take(block), most_k + 1), np.arange(block.start, block.stop)).rows

    return optimal_graph(over_blocks(near, len(codes), SEARCHED_ROWS), codes)
