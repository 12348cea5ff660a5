"""Naive Bayes on the items that a row has. An empty cell casts no vote."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.graphs.views import Views
from likewise.methods.base import Fit, FittedLearner, Learner, log_priors
from likewise.methods.validation import Folds
from likewise.table.target import Target


def item_counts(incidence: csr_array, target: Target) -> Array:
    """Items × classes: how many labelled rows of each class have each item."""
    return np.asarray(incidence[target.known].T @ target.one_hot(target.known))


def item_log_ratios(counts: Array, owners: Array) -> Array:
    """log P(item | class) - log P(item) within each item's attribute, which `owners` gives.

    Each class gets a pseudo-count of √(the attribute's items in use), spread over them as all the labelled rows are.
    """
    if not len(counts):
        return counts
    attributes = csr_array((np.ones(len(counts), np.float32), (owners, np.arange(len(counts)))))
    overall = counts.sum(axis=1, keepdims=True)
    totals = (attributes @ counts)[owners]
    pseudo_count = np.sqrt(attributes @ np.sign(overall))[owners].clip(1)
    marginal = overall / totals.sum(axis=1, keepdims=True).clip(1)
    given_class = (counts + pseudo_count * marginal) / (totals + pseudo_count)
    return np.asarray(np.log((given_class + 1e-9) / (marginal + 1e-9)), np.float32)


@stored("log_ratios", "log_prior", "seen", tag="naive bayes")
@dataclass(frozen=True, eq=False)
class NaiveBayesModel(FittedLearner):
    """`seen` is true for the items that some labelled row has."""

    log_ratios: Array
    log_prior: Array
    seen: Array

    @classmethod
    def fit(cls, views: Views, target: Target) -> Self:
        counts = item_counts(views.incidence, target)
        return cls(item_log_ratios(counts, views.items.owners), log_priors(target.priors), counts.sum(axis=1) > 0)

    def scores(self, views: Views) -> Array:
        return np.asarray(views.incidence @ self.log_ratios + self.log_prior)

    def reaches(self, views: Views) -> Array:
        return np.asarray(views.incidence @ self.seen.astype(np.float32) > 0)


@dataclass(frozen=True)
class NaiveBayes(Learner):
    whole_table: ClassVar[bool] = True

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        def held_out(rest: Target, rows: Array) -> Array:
            model, held = NaiveBayesModel.fit(views, rest), views.take(rows).placed_in(views.space)
            return np.where(model.reaches(held)[:, None], model.scores(held), np.nan)

        return Fit(NaiveBayesModel.fit(views, target), folds.map(held_out), prior_weights=(1.0,))
