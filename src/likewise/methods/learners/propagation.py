"""Label propagation (Aishwarya, Dhivya and Ramnandan) and label spreading (Zhou et al., 2004)."""

from dataclasses import dataclass

import numpy as np

from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.graphs.hypergraph import Hypergraph
from likewise.graphs.operators import Graph, degrees, normalise_rows, reciprocal
from likewise.graphs.views import Views
from likewise.methods.base import (
    Fit,
    FittedLearner,
    GraphLearner,
    Learner,
    NodeScores,
    centred,
    link_scores,
    log_distribution,
    or_priors,
    transductive_fit,
)
from likewise.methods.learners.naive_bayes import item_counts
from likewise.methods.validation import Folds
from likewise.table.target import Target

# A few strongly damped steps keep the labels local.
STEPS, DAMPING = 5, 0.5
# So many classes are spread together, and their mass stays in the cache.
SPREAD_CLASSES = 32
# A mass that decides only where there is no other.
TRACE = 1e-12
# The published form takes half a step at a time, and has converged when no score moves further than this.
STEP_LENGTH, TOLERANCE, MAX_ROUNDS = 0.5, 1e-4, 200


def propagate(graph: Graph, seeds: Array, steps: int = STEPS, damping: float = DAMPING) -> Array:
    """F ← damping·P·F + Y, with P the random walk.

    >>> path = np.array([[0.0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> propagate(path, np.array([[1.0], [0], [0]]), steps=1).ravel()
    array([1.  , 0.25, 0.  ])
    """
    scale, mass = damping * reciprocal(degrees(graph)), seeds
    for _ in range(steps):
        mass = scale * (graph @ mass) + seeds
    return mass


def propagate_as_published(graph: Graph, seeds: Array) -> Array:
    """F ← normalised W·F with the given labels clamped, until it converges."""
    given, mass = seeds.any(axis=1, keepdims=True), seeds
    for _ in range(MAX_ROUNDS):
        moved = np.where(given, seeds, normalise_rows(mass + STEP_LENGTH * (normalise_rows(graph @ mass) - mass)))
        if np.abs(moved - mass).max() < TOLERANCE:
            return moved
        mass = moved
    return mass


def spread(graph: Graph, seeds: Array, steps: int, damping: float) -> Array:
    """F ← damping·S·F + Y, with S = D^-½·W·D^-½."""
    scale = np.sqrt(damping * reciprocal(degrees(graph)))
    mass = seeds
    for _ in range(steps):
        mass = graph @ (scale * mass)
        mass *= scale
        mass += seeds
    return mass


def mass_normalised(mass: Array, priors: Array) -> Array:
    """Class mass normalisation (Zhu, Ghahramani and Lafferty, 2003) to √prior, or the commonest class takes all."""
    return np.asarray(mass * reciprocal(mass.sum(axis=0)) * np.sqrt(priors))


@stored("mass", "priors", "logits", tag="hyperedge mass")
@dataclass(frozen=True, eq=False)
class HyperedgeMass(FittedLearner):
    """Each hyperedge's label mass. One more step leads from there to any row, scored as `logits` or else centred."""

    mass: Array
    priors: Array
    logits: bool = False

    def scores(self, views: Views) -> Array:
        mass = views.incidence @ self.mass
        return or_priors(log_distribution(mass), self.priors) if self.logits else centred(mass, self.priors)

    def reaches(self, views: Views) -> Array:
        if views.continuous.all():
            return views.continuous
        return np.asarray(views.continuous | (views.incidence @ self.mass.sum(axis=1) > 0))


@dataclass(frozen=True)
class HyperedgePropagation(Learner):
    """Propagation on the attribute hypergraph of the fitted rows, centred, for a stack."""

    steps: int = STEPS
    damping: float = DAMPING

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        graph = Hypergraph.by_rarity(views.incidence)

        def gathered(labels: Target) -> Array:
            # A value of one row joins it to no other, so its hyperedge weighs 0. A later row may still have it.
            own = TRACE * item_counts(views.incidence, labels)
            return np.asarray(graph.gather(propagate(graph, labels.one_hot(), self.steps - 1, self.damping)) + own)

        out_of_fold = folds.map(lambda rest, rows: centred(views.incidence[rows] @ gathered(rest), rest.priors))
        return Fit(HyperedgeMass(gathered(target), target.priors), out_of_fold)


@dataclass(frozen=True)
class NeighbourSpreading(Learner):
    """Label spreading far over the neighbour graph of the fitted rows, centred, for a stack."""

    n_neighbors: int = 5
    steps: int = 40
    damping: float = 0.97

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        knn, graph = views.knn, views.knn.adjacency(self.n_neighbors)

        def by_node(labels: Target) -> Array:
            seeds = knn.membership.T @ labels.one_hot()
            by_classes = np.split(seeds, range(SPREAD_CLASSES, labels.n_classes, SPREAD_CLASSES), axis=1)
            mass = np.hstack(
                [spread(graph, one.copy(), self.steps, self.damping) for one in by_classes], dtype=np.float32
            )
            return centred(mass_normalised(mass, labels.priors), labels.priors)

        return Fit(NodeScores(by_node(target)), folds.map(lambda rest, rows: by_node(rest)[knn.node_of[rows]]))


@dataclass(frozen=True)
class Propagation(GraphLearner):
    form: str = "default"
    steps: int = STEPS
    damping: float = DAMPING

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        graph, name, linked = self.chosen_graph(views, "hypergraph" if len(views.items) else "neighbours", self.form)
        mass = self.mass(graph, target.one_hot())
        model: FittedLearner | None = None
        if name == "hypergraph":
            model = HyperedgeMass(Hypergraph.by_rarity(views.incidence).gather(mass), target.priors, logits=True)
        elif name == "neighbours":
            model = NodeScores(or_priors(log_distribution(views.node_means(mass)), target.priors))
        out_of_fold = folds.map(lambda rest, rows: log_distribution(self.mass(graph, rest.one_hot())[rows]))
        by_links = link_scores(views.graph("links"), mass, log_distribution) if linked else None
        return transductive_fit(model, out_of_fold, log_distribution(mass), by_links)

    def mass(self, graph: Graph, seeds: Array) -> Array:
        if self.form == "published":
            return propagate_as_published(graph, seeds)
        return propagate(graph, seeds, self.steps, self.damping)
