"""Poisson learning (Calder, Cook, Thorpe and Slepčev, 2020): labels are sources and sinks, not fixed values."""

import numpy as np

from likewise.arrays import Array
from likewise.graphs.operators import Graph, degrees, reciprocal
from likewise.table.target import Target

# Enough for a walk to cross a neighbour graph; more steps change next to no label.
STEPS = 100


def poisson(graph: Graph, labels: Target, steps: int = STEPS) -> Array:
    """Solves L·u = Y - mean(Y) at the labelled rows, and 0 elsewhere, by damped Jacobi steps.

    Undamped steps would swing for ever on a bipartite graph, such as a tree of links.
    """
    sources = labels.one_hot()
    sources[labels.known] -= labels.priors
    scale, potential = reciprocal(degrees(graph)), np.zeros_like(sources)
    for _ in range(steps):
        potential = 0.1 * potential + 0.9 * scale * (graph @ potential + sources)
    return potential
