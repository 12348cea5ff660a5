"""Labels spread from row to row (Aishwarya, Dhivya and Ramnandan; Zhou et al., 2004)."""

import numpy as np

from likewise.arrays import Array
from likewise.graphs.operators import Graph, degrees, reciprocal, row_shares

STEPS, KEEP = 5, 0.5
# The published form takes half a step at a time, and has settled when no score moves further than this.
STEP_LENGTH, SETTLED, MOST_ROUNDS = 0.5, 1e-4, 200


def propagate(graph: Graph, seeds: Array, steps: int = STEPS) -> Array:
    """F ← ½·P·F + Y, with P the random walk. A few steps keep the labels local.

    >>> path = np.array([[0.0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> propagate(path, np.array([[1.0], [0], [0]]), steps=1).ravel()
    array([1.  , 0.25, 0.  ])
    """
    scale, mass = KEEP * reciprocal(degrees(graph)), seeds
    for _ in range(steps):
        mass = scale * (graph @ mass) + seeds
    return mass


def propagate_as_published(graph: Graph, seeds: Array) -> Array:
    """F ← normalised W·F with the given labels held fixed, until it settles."""
    given, mass = seeds.any(axis=1, keepdims=True), seeds
    for _ in range(MOST_ROUNDS):
        moved = np.where(given, seeds, row_shares(mass + STEP_LENGTH * (row_shares(graph @ mass) - mass)))
        if np.abs(moved - mass).max() < SETTLED:
            return moved
        mass = moved
    return mass


def spread(graph: Graph, seeds: Array, keep: float, steps: int) -> Array:
    """F ← keep·S·F + Y, with S = D^-½·W·D^-½."""
    scale = np.sqrt(keep * reciprocal(degrees(graph)))
    mass = seeds
    for _ in range(steps):
        mass = graph @ (scale * mass)
        mass *= scale
        mass += seeds
    return mass
