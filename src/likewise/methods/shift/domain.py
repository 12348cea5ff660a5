"""Domain classifiers, which tell labelled rows from the others by all their cells together, text included."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.graphs.knn import nearest, nearest_others
from likewise.graphs.views import Views
from likewise.methods.learners.ridge import LinearModel, fit_ridge
from likewise.methods.shift.regions import Remote
from likewise.methods.validation import Folds
from likewise.table.target import Target

# They see at most so many labelled rows and others. Ridge has a strong penalty, since the difference may be slight.
LABELLED_ROWS, OTHER_ROWS, ALPHA = 400, 800, 3.0
# A row is unlike the labelled ones if it scores lower than all but this share of them.
TAIL = 0.1
ANY_DISTANCE = 1e15


@stored("model", "limit", tag="unlike")
@dataclass(frozen=True, eq=False)
class Unlike:
    """The rows that the `model` scores below the `limit`."""

    model: LinearModel
    limit: float

    def contains(self, views: Views) -> Array:
        return np.asarray(self.model.scores(views)[:, 1] < self.limit)


@dataclass(frozen=True, eq=False)
class Domain:
    """The scores of some `labelled` rows, each left out, and of some `others`. Higher is more like a labelled row."""

    region: Unlike | Remote
    labelled: Array
    others: Array

    @classmethod
    def by_ridge(cls, views: Views, known: Array, others: Array) -> Self:
        """It finds other words, and a difference that is spread thinly over many columns."""
        known, others = np.random.default_rng(views.seed).permutation(known)[:LABELLED_ROWS], others[:OTHER_ROWS]
        domains = Target.numbered(np.repeat([1, 0], [len(known), len(others)]), 2)
        model, left_out = fit_ridge(views.points.take(np.r_[known, others]), Folds(domains, (domains.known,)), ALPHA)
        labelled, unlabelled = np.split(left_out[:, 1], [len(known)])
        return cls(Unlike(model, float(np.quantile(labelled, TAIL))), labelled, unlabelled)

    @classmethod
    def by_distance(cls, views: Views, known: Array, others: Array) -> Self:
        """By the nearest labelled row. It finds clusters on all sides of the labels, which no line can part."""
        points = views.coordinates[np.random.default_rng(views.seed).permutation(known)[:LABELLED_ROWS]]
        labelled, by_node = (
            nearest_others(points, 1).distances[:, 0],
            nearest(points, views.space.nodes, 1).distances[:, 0],
        )
        region = Remote(by_node <= np.quantile(labelled, 1 - TAIL), ANY_DISTANCE)
        return cls(region, -labelled, -by_node[views.knn.node_of[others]])

    def below(self, scores: Array) -> int:
        """How many of these scores lie in the labelled rows' lowest tail."""
        return int(np.count_nonzero(scores < np.quantile(self.labelled, TAIL)))

    @property
    def foreign_share(self) -> float:
        """The share of the others that come from another distribution than the labelled rows.

        None of those scores as high as the labelled rows' median, it is assumed (Blanchard, Lee and Scott, 2010).
        """
        median = np.median(self.labelled)
        return float(max(1 - np.mean(self.others >= median) / np.mean(self.labelled >= median), 0))
