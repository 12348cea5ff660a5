"""The attribute hypergraph: a row is a node, and each item is a hyperedge holding the rows that have it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array

# A value that few rows share says far more about them than a common one.
SIZE_POWER = -1.5


def hyperedge_sizes(incidence: csr_array) -> Array:
    return np.bincount(incidence.indices, minlength=incidence.shape[1])


def rarity_weights(sizes: Array) -> Array:
    """(size - 1)^-1.5, and 0 for a hyperedge that joins no rows."""
    return np.asarray((sizes > 1) * (sizes - 1.0).clip(1) ** SIZE_POWER, np.float32)


@dataclass(frozen=True)
class Hypergraph:
    """W[u, v] sums the weights of the hyperedges that hold both u and v.

    W is dense as soon as one hyperedge is large, so it is applied through the incidence matrix and never formed.
    """

    incidence: csr_array
    weights: Array
    loops: bool = False

    @classmethod
    def by_rarity(cls, incidence: csr_array) -> "Hypergraph":
        return cls(incidence, rarity_weights(hyperedge_sizes(incidence)))

    @classmethod
    def as_published(cls, incidence: csr_array) -> "Hypergraph":
        """W[u, v] is the share of the hyperedges that hold both, and a row is its own neighbour."""
        count = incidence.shape[1]
        return cls(incidence, np.full(count, 1 / max(count, 1), np.float32), loops=True)

    @property
    def shape(self) -> tuple[int, int]:
        return self.incidence.shape[0], self.incidence.shape[0]

    def gather(self, scores: Array) -> Array:
        """Hyperedges × classes: the weighted sum of the scores of each hyperedge's rows."""
        return np.asarray(self.weights[:, None] * (self.incidence.T @ scores))

    def __matmul__(self, scores: Array, /) -> Array:
        return self.scatter(self.gather(scores), scores)

    def scatter(self, gathered: Array, scores: Array) -> Array:
        """What each row gets from its hyperedges, which may have `gathered` from other parts of the table too."""
        through: Array = self.incidence @ gathered
        if self.loops:
            return through
        others = through - self._own_weight * scores
        return np.where(np.abs(others) > 1e-5 * np.abs(through), others, 0)  # what is left of a lone row is rounding

    @cached_property
    def _own_weight(self) -> Array:
        return np.asarray(self.incidence @ self.weights)[:, None]
