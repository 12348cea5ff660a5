"""Novelty detection, and the doubts that calibration cannot see. Far from every label, no confidence can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.arrays import Array
from likewise.features.encoders import LARGEST
from likewise.files.codec import stored
from likewise.graphs.knn import nearest, without_own
from likewise.graphs.views import Views
from likewise.methods.metrics import MIN_LABELS
from likewise.methods.validation import Folds
from likewise.table.columns import Column, Numbers
from likewise.table.kinds import KINDS
from likewise.table.target import Target

# A cluster is novel from this many times the labelled rows' median distance to each other, and a lone row from this
# many times the distance of their most remote tenth.
NOVEL_DISTANCE = 2.5
# A row is out of range once its numbers lie, in the root mean square, this many ranges outside the fitted rows'.
RANGE_MARGIN = 0.25
# The range of n rows falls short of the column's by about this / n of itself.
RANGE_SHORTFALL = 5.0
# Fitting a handful of weights to pure noise gains less than this many nats, 19 times in 20.
CHANCE_GAIN = 4.0


@stored("node_distance", "radius")
@dataclass(frozen=True, eq=False)
class Novelty:
    """Each node's distance from the labelled rows, where 1 begins to be novel. For a lone row that is `radius`."""

    node_distance: Array
    radius: float

    @classmethod
    def fit(cls, views: Views, target: Target) -> Self | None:
        """None where all the labelled rows are identical, and so set no scale."""
        knn = views.knn
        labelled = np.unique(knn.node_of[target.known])
        if len(labelled) < 2:
            return None
        smoothed, plain = (_distances_to(points, labelled) for points in (knn.smoothed, knn.coordinates))
        epsilon = 0.01 * np.sqrt(knn.coordinates.var(axis=0).sum()) + 1e-12
        cluster = np.median(smoothed[knn.neighbours.rows], axis=1) / (np.median(smoothed[labelled]) + epsilon)
        radius = NOVEL_DISTANCE * float(np.quantile(plain[labelled], 0.9) + epsilon)
        distance = np.maximum(cluster / NOVEL_DISTANCE, plain / radius)
        distance[labelled] = 0
        return cls(distance, radius)

    def familiarity(self, views: Views) -> Array:
        """1 for a row near the labels, and falling with the square of the distance beyond."""
        lone = np.sqrt(views.nearest_nodes.distances[:, 0]) / self.radius
        return np.asarray(np.maximum(views.node_weights @ self.node_distance, lone).clip(1) ** -2)


def _distances_to(points: Array, labelled: Array) -> Array:
    """Each point's distance to the nearest other labelled one."""
    own = np.full(len(points), -1)
    own[labelled] = np.arange(len(labelled))
    return np.asarray(np.sqrt(without_own(nearest(points[labelled], points, 2), own).distances[:, 0]))


@stored("numbers", "low", "high")
@dataclass(frozen=True, eq=False)
class RangeCheck:
    """The `low` and `high` ends of the number columns at the positions `numbers`. It catches a change of units."""

    numbers: Array
    low: Array
    high: Array

    @classmethod
    def fit(cls, columns: Sequence[Column]) -> Self:
        """Dates are left out, since later rows always lie beyond them."""
        ends = []
        for at, column in enumerate(columns):
            if isinstance(column, Numbers) and not KINDS[column.kind].drifts and not column.empty.all():
                known = column.values[~column.empty].clip(-LARGEST, LARGEST)
                if margin := RANGE_SHORTFALL * np.ptp(known) / len(known):
                    ends.append((at, known.min() - margin, known.max() + margin))
        numbers, low, high = np.array(ends, float).reshape(-1, 3).T
        return cls(numbers.astype(int), low, high)

    def familiarity(self, views: Views) -> tuple[Array, Array]:
        """1 within range and falling with the square of the distance beyond; and then the farthest column, else -1."""
        total, worst = np.zeros((2, views.size))
        farthest = np.zeros(views.size, int)
        for at, low, high in zip(self.numbers, self.low, self.high, strict=True):
            values = views.columns[at].values.clip(-LARGEST, LARGEST)
            if ((values < low) | (values > high)).any():
                beyond = np.fmax(np.fmax(low - values, values - high), 0) / (high - low)
                farthest[beyond > worst] = at
                total, worst = total + beyond.clip(max=1e6) ** 2, np.maximum(worst, beyond)
        familiarity = 1 / (total / max(len(self.numbers), 1) / RANGE_MARGIN**2).clip(1)
        return familiarity, np.where(familiarity < 1, farthest, -1)


@stored("unseen", "informative", "coherent")
@dataclass(frozen=True)
class ConfidenceDiscount:
    """`unseen` is the expected share of rows in classes that have no label.

    The evidence is `informative` unless the held-out labels show that it does no better than the priors. Confidence
    is the likeliest class's probability if `coherent`; a model of format 1 may state less.
    """

    unseen: float = 0.0
    informative: bool = True
    coherent: bool = True

    @classmethod
    def fit(cls, folds: Folds, probabilities: Array) -> Self:
        """From the calibrated out-of-fold probabilities."""
        held = folds.held_out.take(folds.learnable)
        labels = held.one_hot().astype(bool)
        by_priors = -np.log(np.broadcast_to(held.priors, labels.shape)[labels]).sum()
        gain = by_priors + np.log(probabilities[folds.learnable][labels] + 1e-9).sum()
        too_few_to_tell = len(labels) < MIN_LABELS or by_priors < 2 * CHANCE_GAIN
        # Half of Good and Turing's estimate: classes seen once hint at classes not seen at all.
        unseen = np.count_nonzero(folds.target.counts == 1) / (2 * len(folds.target.known))
        return cls(float(unseen), bool(too_few_to_tell or gain > CHANCE_GAIN))

    def apply(self, probabilities: Array, familiarity: Array, priors: Array) -> tuple[Array, Array]:
        """The probabilities, shrunk towards the uniform distribution but still in order, and each row's confidence."""
        best, uniform = probabilities.max(axis=1), 1 / len(priors)
        confidence = (best * (1 - self.unseen)).clip(max=1 if self.informative else priors.max())
        floor = confidence.clip(max=1 / (len(priors) + 1))  # a novel row may as well belong to one more class
        confidence = floor + (confidence - floor) * familiarity
        kept = ((confidence - uniform) / (best - uniform).clip(1e-9)).clip(0.01, 1).astype(probabilities.dtype)
        shrunk = uniform + kept[:, None] * (probabilities - uniform)
        return shrunk, shrunk.max(axis=1) if self.coherent else confidence
