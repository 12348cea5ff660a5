"""Novelty detection, and the doubts that calibration cannot see. Far from every label, no confidence can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.arrays import Array, blocks
from likewise.features.encoders import LARGEST
from likewise.files.codec import stored
from likewise.graphs.knn import nearest, without_own
from likewise.graphs.operators import normalise_rows
from likewise.graphs.views import Views
from likewise.methods.platt import Platt
from likewise.methods.shift.periods import period_columns
from likewise.methods.shift.splits import held_out_distances
from likewise.methods.validation import Folds
from likewise.table.columns import Column, Numbers
from likewise.table.target import MIN_LABELS, Target

# A row is novel from this many times the labelled rows' distance to each other: the geometric mean of its neighbours'
# over their median, and its own over that of their most remote tenth. The second is for a row far from all.
NOVEL_DISTANCE, LONE_DISTANCE = 1.9, 2.2
# A column that tells nothing of the labelled classes keeps this weight, since a class with no label may show in it.
IRRELEVANT = 0.06
# Distances under this share of the table's spread are no sign of novelty, however close together the labels lie.
NEGLIGIBLE = 0.15
# This share of the spread is added to the labels' distance to each other, which may be 0.
SCALE_FLOOR = 0.01
# A row is out of range once its numbers lie, in the root mean square, this many ranges outside the fitted rows'.
RANGE_MARGIN = 0.25
# The range of n rows falls short of the column's by about this / n of itself.
RANGE_SHORTFALL = 5.0
# Content is familiar down to this share of the cosine that the labels' most remote tenth have to another label.
FAMILIAR_COSINE = 0.6
# It is compared with at most so many of them.
MAX_EMBEDDINGS = 2000
# The variance of the priors on the scaling: it takes hundreds of labels to move it.
SCALING_VARIANCE = 0.02
# Fitting a handful of weights to pure noise gains less than this many nats, 19 times in 20.
CHANCE_GAIN = 4.0
# The same for a stack, whose weights keep near their prior.
STACK_CHANCE_GAIN = 3.0


@stored("metric", "node_distance", "radius")
@dataclass(frozen=True, eq=False)
class Novelty:
    """Each node's distance from the labelled rows, where 1 begins to be novel. For a lone row that is `radius`.

    Distances are between coordinates @ `metric`, which weighs each column by what it tells of the class.
    """

    metric: Array
    node_distance: Array
    radius: float

    @classmethod
    def fit(cls, views: Views, target: Target, grouped: Folds | None = None) -> Self | None:
        """None where all the labelled rows are identical, and so set no scale.

        With `grouped` folds, the scale is the distance between groups and not that within them.
        """
        knn, metric = views.knn, relevance_metric(views, target)
        labelled = np.unique(knn.node_of[target.known])
        if len(labelled) < 2:
            return None
        smoothed, plain = knn.smoothed @ metric, knn.coordinates @ metric
        spread = np.sqrt(plain.var(axis=0).sum()) + 1e-12

        def relative(points: Array, quantile: float) -> tuple[Array, float]:
            distances = _distances_to(points, labelled)
            usual = held_out_distances(points[knn.node_of], grouped) if grouped else distances[labelled]
            scale = float(np.quantile(usual, quantile) + SCALE_FLOOR * spread)
            return distances / scale, scale

        (around, _), (own, radius) = relative(smoothed, 0.5), relative(plain, 0.9)
        distance = np.sqrt(np.median(around[knn.neighbours.rows], axis=1) * own) / NOVEL_DISTANCE
        distance = np.minimum(distance, own * radius / (NEGLIGIBLE * spread))
        distance[labelled] = 0
        return cls(metric, distance, max(LONE_DISTANCE * radius, NEGLIGIBLE * spread))

    def familiarity(self, views: Views) -> Array:
        """1 for a row near the labels, and falling with the cube of the distance beyond."""
        offsets = views.coordinates - views.space.nodes[views.nearest_nodes.rows[:, 0]]
        lone = np.linalg.norm(offsets @ self.metric.astype(float), axis=1) / self.radius
        return np.asarray(np.maximum(views.node_weights @ self.node_distance, lone).clip(1) ** -3)


def relevance_metric(views: Views, target: Target) -> Array:
    """Axes × axes: scales each dense column by its correlation ratio η² with the class, and leaves out periods."""
    encoders, labels = views.encoder.dense, target.one_hot(target.known)
    weights, column_of = (
        np.ones(len(views.pca.components)),
        np.repeat(np.arange(len(encoders)), [e.width for e in encoders]),
    )
    if encoders:
        features = views.points.dense[target.known]
        features = features - features.mean(axis=0)
        between = np.bincount(column_of, (np.square(features.T @ labels) / target.counts.clip(1)).sum(axis=1))
        total = np.bincount(column_of, np.square(features).sum(axis=0))
        eta_squared = (between / (total + 1e-9) - 2 * (target.n_classes - 1) / len(labels)).clip(0)
        by_column = IRRELEVANT + (1 - IRRELEVANT) * (eta_squared / (eta_squared.mean() + 1e-9)).clip(max=1)
        by_column[np.isin([one.column for one in encoders], period_columns(views.columns))] = 0
        weights[: len(column_of)] = by_column[column_of]
    components = views.pca.components
    return np.asarray((components.T * np.sqrt(weights)) @ components, np.float32)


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
        """Periods are left out, since later rows always lie beyond them."""
        ends, periods = [], period_columns(columns)
        for at, column in enumerate(columns):
            if isinstance(column, Numbers) and at not in periods and not column.empty.all():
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


@stored("labelled", "familiar", "weight")
@dataclass(frozen=True, eq=False)
class ContentCheck:
    """A text or a picture is novel if its cosine to the nearest `labelled` embedding is under `familiar`.

    Distances miss this, since in so many dimensions none is much longer than another. The `weight` is the chance that
    the content counts.
    """

    labelled: Array
    familiar: float
    weight: float

    @classmethod
    def fit(cls, views: Views, target: Target, weight: float) -> Self | None:
        embedding = views.content.dense[target.known]
        distinct = np.unique(embedding[embedding.any(axis=1)], axis=0)
        if len(labelled := np.random.default_rng(views.seed).permutation(distinct)[:MAX_EMBEDDINGS]) < MIN_LABELS:
            return None
        to_others = (labelled @ labelled.T - 2 * np.eye(len(labelled))).max(axis=1)
        familiar = FAMILIAR_COSINE * float(np.quantile(to_others, 0.1))
        return cls(labelled.astype(np.float16), familiar, weight) if familiar > 0 else None

    def familiarity(self, views: Views) -> Array:
        """A row without content is not judged."""
        embedding, labelled = views.content.dense, self.labelled.T.astype(np.float32)
        cosines = [(embedding[rows] @ labelled).max(axis=1) for rows in blocks(len(embedding), len(self.labelled))]
        lacking = 1 - (np.concatenate([[], *cosines]) / self.familiar).clip(0, 1) ** 2
        return np.asarray(1 - self.weight * lacking * embedding.any(axis=1))


@stored("unseen", "informative", "coherent", "scaling")
@dataclass(frozen=True)
class ConfidenceDiscount:
    """`unseen` is the expected share of rows in classes that have no label.

    The evidence is `informative` unless the held-out labels show that it does no better than the priors. Confidence
    is the likeliest class's probability if `coherent`; a model of format 1 may state less. The `scaling` mends what a
    fit to all the classes' probabilities leaves wrong with the largest.
    """

    unseen: float = 0.0
    informative: bool = True
    coherent: bool = True
    scaling: Platt = Platt()  # noqa: RUF009

    @classmethod
    def fit(cls, folds: Folds, probabilities: Array, embedded: float = 0.0) -> Self:
        """From the calibrated out-of-fold probabilities. `embedded` is the chance that an embedding counts in them."""
        held = folds.held_out.take(folds.learnable)
        labels = held.one_hot().astype(bool)
        by_priors = -np.log(np.broadcast_to(held.priors, labels.shape)[labels]).sum()
        among_learnable = normalise_rows(probabilities[folds.learnable] * (held.counts > 0))
        gain = by_priors + np.log(among_learnable[labels] + 1e-9).sum()
        too_few_to_tell = len(labels) < MIN_LABELS or by_priors < 2 * CHANCE_GAIN
        # Good and Turing's estimate: classes seen once hint at classes not seen at all. Plain columns are unsure of
        # such classes' rows by themselves, so half of it is enough; an embedding is as sure of them as of any.
        share = 0 if folds.zero_shot else (1 + embedded) / 2
        unseen = share * np.count_nonzero(folds.target.counts == 1) / (len(folds.target.known) + 2 * embedded)
        right = probabilities.argmax(axis=1) == folds.held_out.codes
        scaling = Platt.fit(probabilities.max(axis=1)[folds.learnable], right[folds.learnable], SCALING_VARIANCE)
        return cls(float(unseen), bool(too_few_to_tell or gain > STACK_CHANCE_GAIN), scaling=scaling)

    def confidence(self, probabilities: Array, priors: Array) -> Array:
        """The chance that a familiar row's likeliest class is right."""
        best = self.scaling.apply(probabilities.max(axis=1)) * (1 - self.unseen)
        return np.asarray(best.clip(max=1 if self.informative else priors.max()))


def discounted(confidence: Array, familiarity: Array, n_classes: int) -> Array:
    """A wholly novel row may as well belong to one more class."""
    floor = confidence.clip(max=1 / (n_classes + 1))
    return np.asarray(floor + (confidence - floor) * familiarity)


def shrunk(probabilities: Array, confidence: Array) -> tuple[Array, Array]:
    """Drawn towards uniform until the largest is the confidence, but still in order; and the factor that it took."""
    uniform = 1 / probabilities.shape[1]
    kept = ((confidence - uniform) / (probabilities.max(axis=1) - uniform).clip(1e-9)).clip(0.01, 1)
    return uniform + kept.astype(probabilities.dtype)[:, None] * (probabilities - uniform), kept
