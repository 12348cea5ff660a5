"""Learners that score every labelled row by all the other labels, as the search for wrong labels needs.

The priors and the classes' compatibilities are counted once, over all the labels, so each row has a small part in them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.graphs.knn import neighbour_weights, without_own
from likewise.graphs.operators import degrees, reciprocal
from likewise.graphs.search import Index, Neighbours
from likewise.graphs.views import Views
from likewise.methods.base import Fit, FittedLearner, Learner, Transduction, centred
from likewise.methods.learners.links import LinkRidge
from likewise.methods.learners.relaxation import compatibility
from likewise.methods.learners.trees import ExtraTrees
from likewise.methods.validation import Folds
from likewise.table.target import Target

# From this many labels on, one round of folds is enough, and a tree is grown on no more.
MANY_LABELS = 8000
# A neighbour weighs exp(-DECAY · d² / d²ₖ).
DECAY = 3.0


def log_lift(scores: Array, priors: Array, floor: float) -> Array:
    """Centred scores as the log of a class's probability over its prior. It tells the unlikely from the impossible."""
    priors = priors[:, None] if scores.ndim == 3 else priors
    return np.asarray(np.log(((scores + priors).clip(0) + 1e-3) / (priors + 1e-3) + floor))


@stored("model", "priors", "floor", "keep_scores", tag="log lift")
@dataclass(frozen=True, eq=False)
class LogLiftModel(FittedLearner):
    model: FittedLearner
    priors: Array
    floor: float
    keep_scores: bool

    def transform(self, scores: Array) -> Array:
        lift = log_lift(scores, self.priors, self.floor)
        return np.dstack([scores, lift]) if self.keep_scores else lift

    def scores(self, views: Views) -> Array:
        return self.transform(self.model.scores(views))


@dataclass(frozen=True)
class LogLift(Learner):
    """Another learner's scores as log lifts; with `keep_scores`, as a second term beside them."""

    learner: Learner
    floor: float = 0.05
    keep_scores: bool = False

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit | None:
        fit = self.learner.fit(views, target, folds)
        if not (fit and fit.model):
            return None
        model = LogLiftModel(fit.model, target.priors, self.floor, self.keep_scores)
        return Fit(model, model.transform(fit.out_of_fold))


@dataclass(frozen=True)
class RepeatedExtraTrees(Learner):
    """Extra trees under repeated three-fold cross-validation. Leaves of two rows are robust to a lone wrong label."""

    n_repeats: int = 3
    n_estimators: int = 16

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        trees, repeats = ExtraTrees(self.n_estimators, 2, MANY_LABELS), self.n_repeats
        seeds = range(views.seed, views.seed + (repeats if len(target.known) < MANY_LABELS else 1))
        total = np.zeros((views.size, target.n_classes), np.float32)
        for seed in seeds:
            own = Folds.of(target, seed, 3, enough=views.size)
            model, out_of_fold = trees.fit_points(views.points, own, seed)
            total[own.rows] += out_of_fold + own.priors - target.priors
        return Fit(model, total[folds.rows] / len(seeds))


@stored("coordinates", "labels", "n_neighbors", tag="neighbour vote")
@dataclass(frozen=True, eq=False)
class NeighbourVoteModel(FittedLearner):
    """The labelled rows' coordinates and one-hot `labels`. It gives a term for each of `n_neighbors`."""

    coordinates: Array
    labels: Array
    n_neighbors: tuple[int, ...]

    @cached_property
    def index(self) -> Index:
        return Index(self.coordinates, len(self.coordinates))

    def votes(self, found: Neighbours) -> Array:
        weights = (neighbour_weights(found, k, DECAY, len(self.labels)) for k in self.n_neighbors)
        return np.dstack([centred(one @ self.labels, self.labels.mean(axis=0)) for one in weights])

    def scores(self, views: Views) -> Array:
        return self.votes(self.index.search(views.coordinates, max(self.n_neighbors)))


@dataclass(frozen=True)
class NeighbourVote(Learner):
    """Distance-weighted k-nearest neighbours, close by and further out."""

    n_neighbors: tuple[int, ...] = (8, 40)

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        model = NeighbourVoteModel(views.coordinates[target.known], target.one_hot(target.known), self.n_neighbors)
        found = model.index.search(views.coordinates[folds.rows], max(self.n_neighbors) + 1)
        return Fit(model, model.votes(without_own(found, np.searchsorted(target.known, folds.rows))))


@dataclass(frozen=True)
class LinkVote(Learner):
    """The labels one link away, by their compatibility with each class; and those two links away, but the row's own."""

    whole_table: ClassVar[bool] = True

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        links, labels, priors = views.links, target.one_hot(), target.priors
        assert links is not None
        scale, beside = reciprocal(degrees(links)), links @ labels
        one_step = beside @ np.log(compatibility(links, target) / (priors[:, None] + 1e-9) + 1e-9).T * np.sqrt(scale)
        two_steps = links @ (scale * beside) - (links.power(2) @ scale) * labels
        scores = np.dstack([one_step, log_lift(centred(two_steps * (two_steps > 1e-5), priors), priors, 0.3)])
        return Fit(None, scores[folds.rows], Transduction(scores, views.linked, scores))


@dataclass(frozen=True)
class LeaveOneOutLinkRidge(LinkRidge):
    """Also the labelled rows that no fold holds are scored without their own label."""

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        fit = super().fit(views, target, Folds(target, (target.known,)))
        assert fit.transduction
        scores = fit.transduction.scores
        scores[target.known] = fit.out_of_fold
        return self.fit_from(scores[folds.rows], scores)
