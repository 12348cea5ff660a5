"""The default stream method: experts with short and long memories, mixed by their recent loss.

When the concept changes the short memories take over within a chunk, and while it holds the long ones win it back.
Each memory has a linear discriminant. A short one has a neighbour vote under each of three weightings of the columns,
and a long one under the weighting that does best. Each memory searches only the rows that the last one lacked.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from likewise.arrays import Array
from likewise.features.hashed import hashed_points
from likewise.graphs.kassociated import class_votes
from likewise.methods.streams.discriminants import nested_discriminants
from likewise.methods.streams.mixing import charged, mixed
from likewise.methods.streams.space import STEPS, Recent, Space, newest_first, smallest, unpacked
from likewise.table.columns import Column
from likewise.table.target import Target

# How many of the newest labelled rows each expert sees. Doubling leaves no pace of drift far from one of them.
SHORT, LONG = (12, 25, 50, 100, 200, 400), (800, 1600, 3200)
MEMORIES, WEIGHTINGS = SHORT + LONG, 3
EXPERTS = WEIGHTINGS * len(SHORT) + len(LONG) + len(MEMORIES)
# Twelve voters by 1 / distance⁴ act as one where labels are sparse, and as a crowd where they are dense.
VOTERS = 12
# A discriminant sees only this many coordinates, those that bear most on the class: its cost grows with their cube.
LINEAR_WIDTH = 32
# A column's bearing on the class is measured on this many rows: enough to be steady, few enough to follow drift.
RELEVANCE_ROWS = 800


@dataclass(frozen=True, eq=False)
class Experts:
    """The remembered `rows` and their classes, newest first, and each expert's faded Brier loss."""

    rows: Array = field(default_factory=lambda: np.zeros((0, 0)))
    codes: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    loss: Array = field(default_factory=lambda: np.zeros(EXPERTS))

    @classmethod
    def start(cls, columns: Sequence[Column], labels: Target) -> Self:
        return cls()

    def shares(self, columns: Sequence[Column], classes: int) -> Array:
        """Rows × classes: the mixed votes."""
        return mixed(self._votes(*hashed_points(columns), classes), self.loss)

    def learned(self, columns: Sequence[Column], labels: Target) -> tuple[Self, Array | None]:
        """The experts after a chunk, and what they would have said of its labelled rows."""
        known, loss, held_out = labels.known, self.loss, None
        if not len(known):
            return self, None
        points, owners = hashed_points(columns)
        if len(self.rows):
            votes = self._recent.recalled(points, labels.n_classes)
            votes = self._votes(points[known], owners, labels.n_classes) if votes is None else votes[:, known]
            held_out, loss = mixed(votes, loss), charged(loss, votes, labels)
        rows = newest_first(points[known], self.rows, MEMORIES[-1])
        return type(self)(rows, newest_first(labels.codes[known], self.codes, MEMORIES[-1]), loss), held_out

    def _votes(self, points: Array, owners: Array, classes: int) -> Array:
        """Experts × rows × classes."""
        space, width = self._space, self.rows.shape[1]
        standard = space.standard_weights(owners[:width])
        relevance = correlation_ratios(space.points[:RELEVANCE_ROWS], self.codes[:RELEVANCE_ROWS])
        weightings = np.array([standard, standard * (relevance + 1e-6) ** 2, space.variance])
        near = neighbour_votes(self._nearest(points[:, :width], weightings), self.codes, classes)
        best = np.argsort(-relevance, kind="stable")[:LINEAR_WIDTH] if width > LINEAR_WIDTH else slice(None)
        remembered, queries = space.points[:, best] / STEPS, space.placed(points[:, :width])[:, best] / STEPS
        votes = np.concatenate([near, nested_discriminants(remembered, self.codes, classes, MEMORIES, queries)])
        self._recent.keep(points, classes, votes)
        return votes

    def _nearest(self, points: Array, weightings: Array) -> Array:
        """Experts × rows × voters, as keys."""
        short = nested_nearest(self._space.keys(points, weightings, slice(SHORT[-1])), SHORT)
        best = int(self.loss[: WEIGHTINGS * len(SHORT)].reshape(-1, WEIGHTINGS)[-2:].sum(axis=0).argmin())
        older = self._space.keys(points, weightings[best : best + 1], slice(SHORT[-1], None))
        return np.concatenate([*short, *nested_nearest(older, [size - SHORT[-1] for size in LONG], short[-1][best])])

    @cached_property
    def _recent(self) -> Recent[Array]:
        return Recent()

    @cached_property
    def _space(self) -> Space:
        return Space.of(self.rows)

    def to_json(self) -> dict[str, Any]:
        return {"rows": self.rows, "codes": self.codes, "loss": self.loss}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(**saved)


def nested_nearest(keys: Array, memories: Sequence[int], found: Array | None = None) -> list[Array]:
    """For each memory, the smallest of its keys and of those `found` already."""
    nearest = [keys[..., :0] if found is None else found[None]]
    for start, stop in pairwise((0, *memories)):
        nearest.append(smallest(np.concatenate([nearest[-1], keys[..., start:stop]], axis=-1), VOTERS))
    return nearest[1:]


def neighbour_votes(keys: Array, codes: Array, classes: int) -> Array:
    """Experts × rows × classes: the class shares of the nearest rows by 1 / distance⁴."""
    near = unpacked(np.sort(keys.reshape(-1, keys.shape[-1])))
    weights = 1 / (near.distances.astype(float) + 1) ** 2
    votes = class_votes(codes[near.rows], weights / weights.sum(axis=1, keepdims=True), classes)
    return votes.reshape(-1, keys.shape[1], classes)


def correlation_ratios(points: Array, codes: Array) -> Array:
    """η²: the share of each coordinate's variance that lies between the classes.

    >>> correlation_ratios(np.array([[0.0, 1], [0, 3], [2, 1], [2, 3]]), np.array([0, 0, 1, 1]))
    array([1., 0.])
    """
    centred = points - points.mean(axis=0)
    members = (np.unique(codes)[:, None] == codes).astype(float)
    between = ((members @ centred) ** 2 / members.sum(axis=1, keepdims=True)).sum(axis=0)
    return np.asarray(between / np.einsum("ij,ij->j", centred, centred).clip(1e-12))
