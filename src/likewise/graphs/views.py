"""One table's points and graphs, each built on first use and then shared by every method, fold and refit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array, blocks
from likewise.features.encoders import Encoder, Points
from likewise.features.items import Items
from likewise.features.pca import Axes
from likewise.graphs.knn import Index, Neighbours
from likewise.graphs.operators import Graph, degrees, reciprocal
from likewise.graphs.places import DECAY, Places, neighbour_weights
from likewise.parallel import Outcome, in_parallel
from likewise.table.columns import Column, Numbers, Vectors, take

# A row from outside takes after this many of the fitted places.
ANCHORS = 8
LINK_STEPS = 4
# Blocks this large make the fixed cost of encoding one negligible.
BLOCK_VALUES = 1 << 20


@dataclass(frozen=True, eq=False)
class Views:
    """With `fitted`, these are other rows seen as those views see their own: the same items, scales and axes."""

    columns: Sequence[Column]
    size: int
    links: csr_array | None = None
    seed: int = 0
    fitted: "Views | None" = None

    def take(self, rows: Array | slice) -> list[Column]:
        return take(self.columns, rows)

    def sample(self, rows: Array) -> "Views":
        """Views fitted on these rows alone, which come in order. All the rows give these very views."""
        if len(rows) == self.size:
            return self
        return Views(self.take(rows), len(rows), seed=self.seed)

    def seeing(self, columns: Sequence[Column], size: int) -> "Views":
        return Views(columns, size, seed=self.seed, fitted=self)

    def map(self, work: Callable[["Views"], Outcome], table: "Views", width: int = 1) -> Iterator[Outcome]:
        """`work` on the `table`'s rows as these views see them, block after block. It makes `width` values a row."""
        if table is self:
            return iter([work(self)])
        _ = self.index  # built once, before the threads share it

        def on_block(part: slice) -> Outcome:
            return work(self.seeing(table.take(part), part.stop - part.start))

        return in_parallel(on_block, blocks(table.size, max(self.points.dense.shape[1], width, 100), BLOCK_VALUES))

    @cached_property
    def items(self) -> Items:
        return self.fitted.items if self.fitted else Items.fit(self.columns)

    @cached_property
    def incidence(self) -> csr_array:
        return self.items.incidence(self.columns, self.size)

    @cached_property
    def encoder(self) -> Encoder:
        return self.fitted.encoder if self.fitted else Encoder.fit(self.columns, self.items, self.incidence)

    @cached_property
    def points(self) -> Points:
        return self.encoder.encode(self.columns, self.size)

    @cached_property
    def axes(self) -> Axes:
        return self.fitted.axes if self.fitted else Axes.fit(self.points, self.seed)

    @cached_property
    def coordinates(self) -> Array:
        return self.axes.project(self.points)

    @cached_property
    def places(self) -> Places:
        """The places of the fitted rows."""
        return self.fitted.places if self.fitted else Places.of(self.points, self.coordinates)

    @cached_property
    def index(self) -> Index:
        """Finds the places nearest to rows from outside, of which there may be very many."""
        return Index(self.places.coordinates, queries=10 * len(self.places))

    @cached_property
    def nearest_places(self) -> Neighbours:
        return (self.fitted or self).index.search(self.coordinates, ANCHORS)

    @cached_property
    def anchors(self) -> csr_array:
        """Rows × places, to carry scores to rows: a row's own place, or the places nearest to a row from outside."""
        if not self.fitted:
            return self.places.membership
        return neighbour_weights(self.nearest_places, ANCHORS, DECAY, len(self.places))

    @cached_property
    def measured(self) -> Array:
        """The rows with a number or a vector, which can be compared with any other such row."""
        measured = np.zeros(self.size, bool)
        for at, column in enumerate(self.columns):
            if isinstance(column, Numbers | Vectors) and at not in self.items.tallies and not measured.all():
                measured |= ~column.empty
        return measured

    @cached_property
    def linked(self) -> Array:
        """The rows that have a link."""
        return np.zeros(self.size, bool) if self.links is None else np.diff(self.links.indptr) > 0

    @cached_property
    def empty(self) -> Array:
        """The rows with no value in any column."""
        empty = np.ones(self.size, bool)
        for column in self.columns:
            empty &= column.empty
            if not empty.any():
                break
        return empty


def along_links(links: Graph, features: Array) -> Array:
    """Each row's features, averaged over walks of one to four steps that follow a link or stay."""
    scale, total = reciprocal(degrees(links) + 1), np.zeros_like(features)
    for _ in range(LINK_STEPS):
        moved = links @ features
        moved += features
        moved *= scale
        total += (features := moved)
    total /= LINK_STEPS
    return total
