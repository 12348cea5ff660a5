"""A domain classifier, which tells labelled rows from the others by all their cells together, text included."""

from dataclasses import dataclass

import numpy as np

from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.graphs.views import Views
from likewise.methods.learners.ridge import LinearModel, fit_ridge
from likewise.methods.validation import Folds
from likewise.table.target import Target

# It learns from at most so many labelled rows and others, with a strong penalty since their difference may be slight.
LABELLED_ROWS, OTHER_ROWS, ALPHA = 400, 800, 3.0
# A row is unlike the labelled ones if it scores lower than all but this share of them.
TAIL = 0.1


@stored("model", "limit", tag="unlike")
@dataclass(frozen=True, eq=False)
class Unlike:
    """The rows that the `model` scores below the `limit`."""

    model: LinearModel
    limit: float

    def contains(self, views: Views) -> Array:
        return np.asarray(self.model.scores(views)[:, 1] < self.limit)


def domain_scores(views: Views, known: Array, others: Array) -> tuple[Unlike, Array, Array]:
    """The region, and the leave-one-out scores of some labelled rows and some others. Higher is more like a label."""
    known, others = np.random.default_rng(views.seed).permutation(known)[:LABELLED_ROWS], others[:OTHER_ROWS]
    domains = Target.numbered(np.repeat([1, 0], [len(known), len(others)]), 2)
    model, left_out = fit_ridge(views.points.take(np.r_[known, others]), Folds(domains, (domains.known,)), ALPHA)
    labelled, unlabelled = np.split(left_out[:, 1], [len(known)])
    return Unlike(model, float(np.quantile(labelled, TAIL))), labelled, unlabelled


def foreign_share(labelled: Array, unlabelled: Array) -> float:
    """The share of the unlabelled rows that come from another distribution than the labelled ones.

    None of those scores above the labelled rows' median, it is assumed (Blanchard, Lee and Scott, 2010).
    """
    return float(max(1 - 2 * np.mean(unlabelled > np.median(labelled)), 0))
