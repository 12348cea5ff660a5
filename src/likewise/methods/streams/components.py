"""KAOGINC (Bertini, Zhao and Lopes, 2013): each chunk's optimal graph joins the kept one, and idle components go."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from likewise.arrays import Array
from likewise.features.hashed import hashed_points
from likewise.graphs.kassociated import MOST_K, class_votes, optimal_graph, vote_weights
from likewise.graphs.knn import Neighbours, without_own
from likewise.methods.learners.kaogss import spread_labels
from likewise.methods.streams.space import Recent, Space, newest_first, smallest, unpacked
from likewise.table.columns import Column
from likewise.table.target import Target

# A component goes after this many rows, 20 chunks of 50, with no part in a winning vote.
PATIENCE = 1000
MOST_ROWS = 3200


def _no_rows() -> Array:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Components:
    """The kept `rows`, newest first, each with its class, and its component's number, K, purity and `idle` rows."""

    rows: Array = field(default_factory=lambda: np.zeros((0, 0)))
    codes: Array = field(default_factory=_no_rows)
    component: Array = field(default_factory=_no_rows)
    k: Array = field(default_factory=_no_rows)
    purity: Array = field(default_factory=_no_rows)
    idle: Array = field(default_factory=_no_rows)

    @classmethod
    def start(cls, columns: Sequence[Column], labels: Target) -> Self:
        return cls()

    def shares(self, columns: Sequence[Column], classes: int) -> Array:
        """Rows × classes, by the KAOG rule."""
        return self._vote(*hashed_points(columns), classes)[0]

    def learned(self, columns: Sequence[Column], labels: Target) -> tuple[Self, Array | None]:
        """The graph after a chunk, and what it would have said of the chunk's labelled rows."""
        points, owners = hashed_points(columns)
        idle, held_out = self.idle + len(points), None
        if len(self.rows):
            shares, winners = self._recent.recalled(points, labels.n_classes) or self._vote(
                points, owners, labels.n_classes
            )
            idle[np.isin(self.component, winners)] = 0
            held_out = shares[labels.known]
        if not len(labels.known):  # nothing is dropped until something can take its place
            return type(self)(**self.to_json() | {"idle": idle}), None

        codes = self._codes_to_store(points, owners, labels)
        points, codes = points[codes >= 0], codes[codes >= 0]
        graph = optimal_graph(_nearest_others(points, owners).rows, codes)
        component = graph.component + self.component.max(initial=-1) + 1
        new = points, codes, component, graph.k, graph.purity, np.zeros(len(codes), np.int64)
        old = self.rows, self.codes, self.component, self.k, self.purity, idle
        joined = (newest_first(added, kept[idle < PATIENCE], MOST_ROWS) for added, kept in zip(new, old, strict=True))
        return type(self)(*joined), held_out

    def _codes_to_store(self, points: Array, owners: Array, labels: Target) -> Array:
        return labels.codes

    def _vote(self, points: Array, owners: Array, classes: int) -> tuple[Array, Array]:
        """The class shares, and the components that had a part in a winning vote."""
        width = self.rows.shape[1]
        near = _nearest(self._space, points[:, :width], owners[:width], int(self.k.max())).rows
        weights = vote_weights(self.k[near], self.purity[near])
        votes = class_votes(self.codes[near], weights, classes)
        won = (weights > 0) & (self.codes[near] == votes.argmax(axis=1)[:, None])
        found = votes / votes.sum(axis=1, keepdims=True), self.component[near[won]]
        self._recent.keep(points, classes, found)
        return found

    @cached_property
    def _recent(self) -> Recent[tuple[Array, Array]]:
        return Recent()

    @cached_property
    def _space(self) -> Space:
        return Space.of(self.rows)

    def to_json(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(self)}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(**saved)


class GuessingComponents(Components):
    """KAOGINCSSL: a chunk's unlabelled rows are first labelled by KAOGSS, and those that a label reaches are kept."""

    def _codes_to_store(self, points: Array, owners: Array, labels: Target) -> Array:
        if len(labels.known) == len(points):
            return labels.codes
        reached = spread_labels(_nearest_others(points, owners), labels.codes, labels.one_hot())
        guessed = (labels.codes < 0) & reached.any(axis=1) & ~np.isnan(points).all(axis=1)
        return np.where(guessed, reached.argmax(axis=1), labels.codes)


def _nearest(space: Space, points: Array, owners: Array, k: int) -> Neighbours:
    return unpacked(np.sort(smallest(space.keys(points, space.standard_weights(owners)[None])[0], k)))


def _nearest_others(points: Array, owners: Array) -> Neighbours:
    return without_own(_nearest(Space.of(points), points, owners, MOST_K + 1), np.arange(len(points)))
