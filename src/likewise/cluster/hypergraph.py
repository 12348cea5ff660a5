"""The attribute hypergraph of a table in parts. Each product is one sum over the parts, of hyperedges × classes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import dask
import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.cluster.parts import Parts, Spread, Task, shared, summed
from likewise.cluster.table import PartedTable
from likewise.features.items import Items
from likewise.graphs.hypergraph import Hypergraph, hyperedge_sizes
from likewise.graphs.operators import ones
from likewise.table.table import Table


@dataclass(frozen=True, eq=False)
class PartedHypergraph:
    """Each of `incidences` is a task for one part's rows × items, and `weights` one for all the hyperedges'."""

    parts: Parts
    incidences: list[Task]
    weights: Task
    loops: bool = False

    @classmethod
    def of(cls, table: PartedTable, items: Items, weigh: Callable[[Array], Array]) -> "PartedHypergraph":
        """`weigh` gives the hyperedges' weights from their sizes in the whole table."""
        parts = table.parts
        incidences = list(dask.persist(*parts.each(_incidence, table.tables, shared(items))))
        return cls(parts, incidences, dask.delayed(weigh)(summed(parts.each(hyperedge_sizes, incidences))).persist())

    @property
    def shape(self) -> tuple[int, int]:
        return self.parts.size, self.parts.size

    def with_loops(self) -> "PartedHypergraph":
        return replace(self, loops=True)

    def gather(self, scores: Spread) -> Task:
        return summed(self.parts.each(_gather, self.incidences, self.weights, scores))

    def __matmul__(self, scores: Spread, /) -> Spread:
        scores = scores.persist()
        blocks = self.parts.each(_scatter, self.incidences, self.weights, self.loops, self.gather(scores), scores)
        return self.parts.array(blocks, scores.dtype, scores.shape[1]).persist()


@ones.register
def _(graph: PartedHypergraph) -> Spread:
    return graph.parts.ones()


def _incidence(table: Table, items: Items) -> csr_array:
    """Kept between rounds, so in five bytes an entry."""
    whole = items.incidence(table.columns, table.size)
    return csr_array(
        (whole.data.astype(np.int8), whole.indices.astype(np.int32), whole.indptr.astype(np.int32)), whole.shape
    )


def _gather(incidence: csr_array, weights: Array, scores: Array) -> Array:
    return Hypergraph(incidence, weights).gather(scores)


def _scatter(incidence: csr_array, weights: Array, loops: bool, gathered: Array, scores: Array) -> Array:
    return Hypergraph(incidence, weights, loops).scatter(gathered, scores).astype(scores.dtype, copy=False)
