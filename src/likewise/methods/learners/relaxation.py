"""Relaxation labelling: a row's belief follows which classes tend to lie beside which.

φ(d, c) ∝ π(d, c) · Π over neighbours d′ of Σ φ(d′, c′)·χ(c, c′), where χ(c, c′) is the chance of class c beside a
neighbour of class c′. Aishwarya, Dhivya and Ramnandan call it graph diffusion.
"""

import numpy as np
from scipy.special import softmax

from likewise.arrays import Array
from likewise.graphs.operators import Graph
from likewise.table.target import Target

ROUNDS, DAMPING = 3, 0.5
# Imagined links for each class, half to itself and half by class share, steady χ where labelled pairs are few.
PSEUDO_LINKS = 5.0
PUBLISHED_ROUNDS = 20
# Without it, a trace of belief in a class that has few labels or none would be a huge ratio, and feed on itself.
FLOOR = 0.01


def compatibility(graph: Graph, labels: Target) -> Array:
    """χ from the pairs of labelled neighbours; each column sums to 1."""
    given = labels.one_hot()
    pairs = given.T @ (graph @ given) + PSEUDO_LINKS / 2 * (np.eye(labels.n_classes) + labels.priors[:, None])
    return np.asarray(pairs / pairs.sum(axis=0), np.float32)


def relax(graph: Graph, labels: Target, log_prior: Array) -> Array:
    """What the neighbours add to each row's log prior.

    Each message is divided by that of a neighbour who holds just the class shares, so that a common class is not
    counted again for every neighbour.
    """
    chi, given = compatibility(graph, labels), labels.one_hot()
    is_given, usual = given.any(axis=1, keepdims=True), chi @ labels.priors + FLOOR
    belief = np.where(is_given, given, softmax(log_prior, axis=1))
    for _ in range(ROUNDS):
        gain = graph @ np.log((belief @ chi.T + FLOOR) / usual)
        belief = np.where(is_given, given, DAMPING * belief + (1 - DAMPING) * softmax(log_prior + gain, axis=1))
    return np.asarray(gain)


def relax_as_published(graph: Graph, labels: Target, log_prior: Array) -> Array:
    """The same with plain messages, and χ counted anew each round from the tentative labels (Laplace smoothing)."""
    given = labels.one_hot()
    is_given = given.any(axis=1, keepdims=True)
    belief = np.where(is_given, given, softmax(log_prior, axis=1))
    for _ in range(PUBLISHED_ROUNDS):
        tentative = Target.numbered(belief.argmax(axis=1), labels.n_classes).one_hot()
        pairs = tentative.T @ (graph @ tentative) + 1
        gain = graph @ np.log(belief @ (pairs / pairs.sum(axis=0)).T)
        belief = np.where(is_given, given, softmax(log_prior + gain, axis=1))
    return np.asarray(gain)
