"""Poisson learning (Calder, Cook, Thorpe and Slepčev, 2020): labels are sources and sinks, not fixed values."""

from dataclasses import dataclass

import numpy as np

from likewise.arrays import Array
from likewise.graphs.operators import Graph, degrees, reciprocal
from likewise.graphs.views import Views
from likewise.methods.base import Fit, GraphLearner, NodeScores, link_scores, transductive_fit
from likewise.methods.validation import Folds
from likewise.table.target import Target

# Enough for a walk to cross a neighbour graph; more steps change next to no label.
STEPS = 100


def poisson(graph: Graph, target: Target, steps: int = STEPS) -> Array:
    """Solves L·u = Y - mean(Y) at the labelled rows, and 0 elsewhere, by damped Jacobi steps.

    Undamped steps would oscillate on a bipartite graph, such as a tree of links.
    """
    sources = target.one_hot()
    sources[target.known] -= target.priors
    scale, potential = reciprocal(degrees(graph)), np.zeros_like(sources)
    for _ in range(steps):
        potential = 0.1 * potential + 0.9 * scale * (graph @ potential + sources)
    return potential


def _logits(potential: Array) -> Array:
    """The potential falls steeply away from a label, so only the root of its size is kept."""
    size = potential.std(axis=1, keepdims=True)
    return np.where(size > 0, potential / np.sqrt(size.clip(1e-30)), np.float32(np.nan))


@dataclass(frozen=True)
class Poisson(GraphLearner):
    steps: int = STEPS

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        graph, name, linked = self.chosen_graph(views, "neighbours")
        potential = poisson(graph, target, self.steps)
        model = None if name == "links" else NodeScores(np.nan_to_num(_logits(views.node_means(potential))))
        out_of_fold = folds.map(lambda rest, rows: _logits(poisson(graph, rest, self.steps)[rows]))
        by_links = link_scores(views.graph("links"), potential, _logits) if linked else None
        return transductive_fit(model, out_of_fold, _logits(potential), by_links)
