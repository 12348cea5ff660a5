"""KAOGINC, the incremental K-associated optimal graph (Bertini, Zhao and Lopes, Information Sciences 246, 2013).

Each chunk's optimal graph joins the kept one, and a component that has long had no part in a winning vote is dropped.
KAOGINCSSL (Bertini, Lopes and Zhao, 2012) first gives a chunk's unlabelled rows pseudo-labels by KAOGSS.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from likewise.arrays import Array
from likewise.features.hashing import hashed_points
from likewise.graphs.kassociated import MAX_K, class_votes, optimal_graph, vote_weights
from likewise.graphs.knn import without_own
from likewise.graphs.search import Neighbours
from likewise.methods.learners.kaogss import spread_labels
from likewise.methods.online.window import MEMORY, QueryCache, Window, prepend, smallest, unpack
from likewise.table.columns import Column
from likewise.table.target import Target

# A component is dropped after this many rows, 20 chunks of 50, with no part in a winning vote.
MAX_AGE = 1000
# The keys under which a state holds the fields of `KeptRows`.
_KEYS = ("rows", "codes", "component", "k", "purity", "idle")


class KeptRows(NamedTuple):
    """The graph's rows, newest first, each with its class, and its component's number, K, purity and age."""

    points: Array
    codes: Array
    component: Array
    k: Array
    purity: Array
    age: Array


@dataclass(frozen=True, eq=False)
class IncrementalKAOG:
    """The parameters of `KAOGINC`, and the graph."""

    needs_refits: ClassVar[bool] = False
    semi_supervised: bool = False
    memory: int = MEMORY
    max_age: int = MAX_AGE
    max_k: int = MAX_K
    kept: KeptRows = field(default_factory=lambda: KeptRows(np.zeros((0, 0)), *np.zeros((5, 0), np.int64)))

    def start(self, columns: Sequence[Column], target: Target) -> Self:
        return self

    def scores(self, columns: Sequence[Column], n_classes: int) -> Array:
        return self._vote(*hashed_points(columns), n_classes)[0]

    def update(self, columns: Sequence[Column], target: Target) -> tuple[Self, Array | None]:
        points, column_of = hashed_points(columns)
        kept, scores = self.kept._replace(age=self.kept.age + len(points)), None
        if len(kept.points):
            votes, winners = self._cache.get(points, target.n_classes) or self._vote(
                points, column_of, target.n_classes
            )
            kept.age[np.isin(kept.component, winners)] = 0
            scores = votes[target.known]
        if not len(target.known):  # nothing is dropped until something can take its place
            return replace(self, kept=kept), None

        codes = _pseudo_labels(points, column_of, target) if self.semi_supervised else target.codes
        points, codes = points[codes >= 0], codes[codes >= 0]
        graph = optimal_graph(_nearest_others(points, column_of, self.max_k).rows, codes)
        component = graph.component + kept.component.max(initial=-1) + 1
        new = KeptRows(points, codes, component, graph.k, graph.purity, np.zeros(len(codes), np.int64))
        joined = (
            prepend(added, old[kept.age < self.max_age], self.memory) for added, old in zip(new, kept, strict=True)
        )
        return replace(self, kept=KeptRows(*joined)), scores

    def _vote(self, points: Array, column_of: Array, n_classes: int) -> tuple[Array, Array]:
        """The scores by the KAOG rule, and the components that had a part in a winning vote."""
        kept, width = self.kept, self.kept.points.shape[1]
        near = _nearest(self._window, points[:, :width], column_of[:width], int(kept.k.max())).rows
        weights = vote_weights(kept.k[near], kept.purity[near])
        votes = class_votes(kept.codes[near], weights, n_classes)
        won = (weights > 0) & (kept.codes[near] == votes.argmax(axis=1)[:, None])
        result = votes / votes.sum(axis=1, keepdims=True), kept.component[near[won]]
        self._cache.put(points, n_classes, result)
        return result

    @cached_property
    def _cache(self) -> QueryCache[tuple[Array, Array]]:
        return QueryCache()

    @cached_property
    def _window(self) -> Window:
        return Window.fit(self.kept.points)

    def to_json(self) -> dict[str, Any]:
        return dict(zip(_KEYS, self.kept, strict=True))

    def with_json(self, saved: dict[str, Any]) -> Self:
        return replace(self, kept=KeptRows(*(saved[key] for key in _KEYS)))


def _pseudo_labels(points: Array, column_of: Array, target: Target) -> Array:
    """The chunk's codes, with KAOGSS's class for each unlabelled row that a label reaches."""
    if len(target.known) == len(points):
        return target.codes
    mass = spread_labels(_nearest_others(points, column_of, MAX_K), target.codes, target.one_hot())
    reached = (target.codes < 0) & mass.any(axis=1) & ~np.isnan(points).all(axis=1)
    return np.where(reached, mass.argmax(axis=1), target.codes)


def _nearest(window: Window, points: Array, column_of: Array, k: int) -> Neighbours:
    return unpack(np.sort(smallest(window.keys(points, window.standard_weights(column_of)[None])[0], k)))


def _nearest_others(points: Array, column_of: Array, k: int) -> Neighbours:
    return without_own(_nearest(Window.fit(points), points, column_of, k + 1), np.arange(len(points)))
