"""The learners that follow links. Links cannot be sampled, so these see the whole table."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from likewise.arrays import Array
from likewise.features.encoders import Points
from likewise.graphs.operators import Graph, degrees, reciprocal
from likewise.graphs.views import Views
from likewise.methods.base import Fit, Learner, Transduction, centred
from likewise.methods.learners.propagation import spread
from likewise.methods.learners.ridge import fit_ridge
from likewise.methods.validation import Folds
from likewise.table.target import Target

# Features are averaged over walks of up to this many links.
CONVOLUTION_STEPS = 4
# With more values than this, the principal coordinates stand in for the points.
MAX_VALUES = 30_000_000


def convolved(links: Graph, features: Array) -> Array:
    """Simple spectral graph convolution (Zhu and Koniusz, 2021): features averaged over short lazy random walks."""
    scale, total = reciprocal(degrees(links) + 1), np.zeros_like(features)
    for _ in range(CONVOLUTION_STEPS):
        moved = links @ features
        moved += features
        moved *= scale
        total += (features := moved)
    total /= CONVOLUTION_STEPS
    return total


def link_axes(rows: int) -> int:
    """How many principal coordinates are carried along the links of a table of so many rows."""
    return max(2 * MAX_VALUES // rows, 16)


def linked_features(views: Views) -> Array:
    """Each row's features, averaged over the rows that its links lead to. A large table must have a `fitted` space."""
    links = views.graph("links")
    if not views.columns:  # random features, once averaged, are alike for rows that are linked closely
        return convolved(links, np.random.default_rng(0).standard_normal((views.size, 32), np.float32))
    if views.fitted is None and views.size * views.points.width <= MAX_VALUES:
        return convolved(links, views.points.array(views.points.most_frequent(views.points.width)))
    return convolved(links, leading_coordinates(views, link_axes(views.size)))


def leading_coordinates(views: Views, axes: int) -> Array:
    return np.vstack(list(views.map(lambda block: block.coordinates[:, :axes], views.space)))


@dataclass(frozen=True)
class LinkRidge(Learner):
    """Ridge on the features convolved over the links."""

    alpha: float = 0.5

    whole_table: ClassVar[bool] = True

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        points = Points.of(linked_features(views))
        model, left_out = fit_ridge(points.take(target.known), folds, self.alpha)
        return self.fit_from(left_out, model.predict(points))

    @staticmethod
    def fit_from(out_of_fold: Array, scores: Array) -> Fit:
        """Features carry no label, so this learner alone reaches no row."""
        return Fit(None, out_of_fold, Transduction(scores, np.zeros_like(scores[:, 0], bool), scores))


@dataclass(frozen=True)
class LinkSpreading(Learner):
    """Label spreading over the links."""

    steps: int = 15
    damping: float = 0.8

    whole_table: ClassVar[bool] = True

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        links = views.graph("links")
        held_out = folds.map(lambda rest, rows: self.mass(links, rest.one_hot())[rows])
        return self.fit_from(held_out, self.mass(links, target.one_hot()), folds)

    def mass(self, links: Graph, seeds: Array) -> Array:
        return spread(links, seeds, self.steps, self.damping)

    @staticmethod
    def fit_from(held_out: Array, mass: Array, folds: Folds) -> Fit:
        """From the label mass on the folds' rows while they were held out, and on every row."""
        scores = centred(mass, folds.target.priors)
        return Fit(None, centred(held_out, folds.priors), Transduction(scores, (scores != 0).any(axis=1), scores))
