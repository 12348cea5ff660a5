"""Relaxation labelling (Rosenfeld, Hummel and Zucker, 1976): beliefs follow which classes lie beside which.

φ(d, c) ∝ π(d, c) · Π over neighbours d′ of Σ φ(d′, c′)·χ(c, c′), where χ(c, c′) is the probability of class c beside a
neighbour of class c′. Aishwarya, Dhivya and Ramnandan call it graph diffusion.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from likewise.arrays import Array
from likewise.graphs.operators import Graph
from likewise.graphs.views import Views
from likewise.methods.base import Fit, GraphLearner, log_priors, transductive_fit
from likewise.methods.learners.naive_bayes import NaiveBayesModel
from likewise.methods.learners.propagation import propagate
from likewise.methods.validation import Folds
from likewise.table.target import Target

ROUNDS, DAMPING = 3, 0.5
# A pseudo-count of links for each class, half to itself and half by the priors, steadies χ where pairs are few.
PSEUDO_LINKS = 5.0
PUBLISHED_ROUNDS = 20
# Without it, a trace of belief in a class that has few labels or none would be a huge ratio, and feed on itself.
FLOOR = 0.01
# Columns are never independent, so naive Bayes overstates; as a prior it is tempered to the weight of this many.
PRIOR_COLUMNS = 8.0


def compatibility(graph: Graph, target: Target) -> Array:
    """χ from the pairs of labelled neighbours; each column sums to 1."""
    given = target.one_hot()
    pairs = given.T @ (graph @ given) + PSEUDO_LINKS / 2 * (np.eye(target.n_classes) + target.priors[:, None])
    return np.asarray(pairs / pairs.sum(axis=0), np.float32)


def relax(graph: Graph, target: Target, log_prior: Array, rounds: int = ROUNDS, damping: float = DAMPING) -> Array:
    """What the neighbours add to each row's log prior.

    Each message is divided by that of a neighbour who holds just the priors, so that a common class is not
    counted again for every neighbour.
    """
    chi, given = compatibility(graph, target), target.one_hot()
    is_given, baseline = given.any(axis=1, keepdims=True), chi @ target.priors + FLOOR
    belief = np.where(is_given, given, softmax(log_prior, axis=1))
    for _ in range(rounds):
        gain = graph @ np.log((belief @ chi.T + FLOOR) / baseline)
        belief = np.where(is_given, given, damping * belief + (1 - damping) * softmax(log_prior + gain, axis=1))
    return np.asarray(gain)


def relax_as_published(graph: Graph, target: Target, log_prior: Array) -> Array:
    """The same with plain messages, and χ counted anew each round from the tentative labels (Laplace smoothing)."""
    given = target.one_hot()
    is_given = given.any(axis=1, keepdims=True)
    belief = np.where(is_given, given, softmax(log_prior, axis=1))
    for _ in range(PUBLISHED_ROUNDS):
        tentative = Target.numbered(belief.argmax(axis=1), target.n_classes).one_hot()
        pairs = tentative.T @ (graph @ tentative) + 1
        gain = graph @ np.log(belief @ (pairs / pairs.sum(axis=0)).T)
        belief = np.where(is_given, given, softmax(log_prior + gain, axis=1))
    return np.asarray(gain)


@dataclass(frozen=True)
class Relaxation(GraphLearner):
    """Naive Bayes on the columns is the prior, which the neighbours then adjust."""

    form: str = "default"
    rounds: int = ROUNDS
    damping: float = DAMPING

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        graph, _, linked = self.chosen_graph(views, "neighbours" if views.links is None else "links", self.form)
        bayes, logits, gain = self._relaxed(views, graph, target)
        out_of_fold = folds.map(lambda rest, rows: self._relaxed(views, graph, rest)[1][rows])
        return transductive_fit(bayes, out_of_fold, logits, gain if linked else None)

    def _relaxed(self, views: Views, graph: Graph, target: Target) -> tuple[NaiveBayesModel, Array, Array]:
        """The prior's model, every row's logits, and the neighbours' part of them."""
        bayes, baseline = NaiveBayesModel.fit(views, target), log_priors(target.priors)
        weight = min(1.0, PRIOR_COLUMNS * views.size / max(views.incidence.nnz, 1)) ** 0.5
        prior = (baseline + weight * (bayes.scores(views) - baseline)).astype(np.float32)
        if self.form == "published":
            gain = relax_as_published(graph, target, prior)
        else:
            gain = relax(graph, target, prior, self.rounds, self.damping)
        reached = bayes.reaches(views)[:, None] | (propagate(graph, target.one_hot().sum(axis=1, keepdims=True)) > 0)
        return bayes, np.where(reached, prior + gain, np.nan), gain
