"""One table's points and graphs, each built on first use and then shared by every learner, fold and refit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.features.content import ContentEncoder, has_content
from likewise.features.encoders import NumberEncoder, Points, TableEncoder, VectorEncoder, without_vectors
from likewise.features.items import Items
from likewise.features.pca import PCA
from likewise.files.codec import stored
from likewise.graphs.content import ContentGraph
from likewise.graphs.hypergraph import Hypergraph
from likewise.graphs.knn import DECAY, GridIndex, KnnGraph, RowGraph, indicator, neighbour_weights
from likewise.graphs.operators import Graph, reciprocal
from likewise.graphs.search import Neighbours
from likewise.parallel import Outcome, in_parallel, lazy, map_blocks
from likewise.table.columns import Column, holds_nothing, take

NO_LINKS = "--graph links needs links between the rows. Pass them with --links FILE."
# A row takes its scores from this many of the fitted nodes; the graph named "neighbours" joins it to this many.
NEAREST_NODES, GRAPH_NEIGHBOURS = 8, 10
# Blocks of this many values, or rows, make the fixed cost of encoding one negligible.
BLOCK_VALUES, MIN_BLOCK_ROWS = 1 << 20, 1000


@stored("encoder", "pca", "nodes", "content")
@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """What was fitted on some rows, and places any other row: the encoder, the axes, and the unique rows' `nodes`.

    A table with text or pictures has an encoder for that `content` too.
    """

    encoder: TableEncoder
    pca: PCA
    nodes: Array
    content: ContentEncoder | None = None

    @cached_property
    def index(self) -> GridIndex:
        return GridIndex(self.nodes)


@dataclass(frozen=True, eq=False)
class Views:
    """With a `fitted` space the rows are placed in that, and else in one fitted on themselves.

    `ids` are no evidence, but tell which rows belong together.
    """

    columns: Sequence[Column]
    size: int
    links: csr_array | None = None
    seed: int = 0
    fitted: FeatureSpace | None = None
    ids: Sequence[Column] = ()

    def take(self, rows: Array | slice) -> "Views":
        """Some rows without their links. They stay in the `fitted` space if there is one."""
        size = len(range(self.size)[rows] if isinstance(rows, slice) else rows)
        return Views(take(self.columns, rows), size, None, self.seed, self.fitted, take(self.ids, rows))

    def sample(self, rows: Array) -> "Views":
        """As `take` of rows in order, but all of them give these very views, with what they have built."""
        return self if len(rows) == self.size else self.take(rows)

    def placed_in(self, space: FeatureSpace | None) -> "Views":
        return Views(self.columns, self.size, self.links, self.seed, space, self.ids)

    def map(self, work: Callable[["Views"], Outcome], space: FeatureSpace | None, width: int = 1) -> Iterator[Outcome]:
        """`work` on blocks of the rows, placed in a `space`, on every core. It makes `width` values a row."""
        return self.map_rows(lambda block, _: work(block), space, width)

    def map_rows(
        self, work: Callable[["Views", slice], Outcome], space: FeatureSpace | None, width: int
    ) -> Iterator[Outcome]:
        """As `map`, but `work` is also told which rows it has.

        The rows that the space was fitted on are encoded already, and are one block.
        """
        if space and not self.fitted and space is vars(self).get("space"):
            return in_parallel(partial(work, self), [slice(None)])
        features = sum(one.width for one in space.encoder.dense) if space else 0
        features += space.content.text_width if space and space.content else 0
        step = max(BLOCK_VALUES // max(features, width, 100), MIN_BLOCK_ROWS)
        return map_blocks(lambda rows: work(self.take(rows).placed_in(space), rows), self.size, step)

    @cached_property
    def encoder(self) -> TableEncoder:
        return self.fitted.encoder if self.fitted else TableEncoder.fit(self.columns)

    @property
    def items(self) -> Items:
        return self.encoder.items

    @lazy
    def incidence(self) -> csr_array:
        columns = without_vectors(self.columns)
        return self.items.incidence(columns) if columns else csr_array((self.size, 0), dtype=np.float32)

    @lazy
    def points(self) -> Points:
        return self.encoder.encode(self.columns, self.size)

    @cached_property
    def content_encoder(self) -> ContentEncoder | None:
        if self.fitted:
            return self.fitted.content
        return ContentEncoder.fit(self.columns) if has_content(self.columns) else None

    @lazy
    def text_embedding(self) -> Array:
        encoder = self.content_encoder
        return encoder.text_embedding(self.columns, self.size) if encoder else np.zeros((self.size, 0), np.float32)

    @lazy
    def content(self) -> Points:
        """The embedding of the rows' texts and pictures, beside the texts' n-grams."""
        encoder = self.content_encoder
        assert encoder
        return Points(
            encoder.embedding(self.columns, self.text_embedding), encoder.ngram_weights(self.columns, self.size)
        )

    @cached_property
    def content_graph(self) -> ContentGraph:
        assert self.content_encoder
        return ContentGraph.of(self.content, self.content_encoder.ngrams, self.seed)

    @property
    def embedded_points(self) -> Points:
        """The points, with the texts' embedding after the dense features. It weighs as much as one number."""
        points, embedding = self.points, self.text_embedding
        return Points(np.hstack([points.dense, embedding]), points.sparse) if embedding.size else points

    @cached_property
    def pca(self) -> PCA:
        return self.fitted.pca if self.fitted else PCA.fit(self.embedded_points, self.seed)

    @lazy
    def coordinates(self) -> Array:
        return self.pca.transform(self.embedded_points)

    @cached_property
    def knn(self) -> KnnGraph:
        """The neighbour graph of these rows."""
        return KnnGraph.of(self.embedded_points, self.coordinates)

    @cached_property
    def space(self) -> FeatureSpace:
        return self.fitted or FeatureSpace(self.encoder, self.pca, self.knn.coordinates, self.content_encoder)

    @lazy
    def nearest_nodes(self) -> Neighbours:
        return self.space.index.search(self.coordinates, NEAREST_NODES)

    @lazy
    def node_weights(self) -> csr_array:
        """Rows × the space's nodes, which carry scores to any row (Delalleau, Bengio and Le Roux, 2005)."""
        return neighbour_weights(self.nearest_nodes, NEAREST_NODES, DECAY, len(self.space.nodes))

    def node_means(self, scores: Array) -> Array:
        """For each of the space's nodes, the mean scores of the rows that are nearest to it."""
        nearest = indicator(self.nearest_nodes.rows[:, 0], len(self.space.nodes))
        return np.asarray(nearest.T @ scores * reciprocal(nearest.sum(axis=0))[:, None])

    def graph(self, name: str, form: str = "default") -> Graph:
        """The graph that `--graph` names."""
        if name == "neighbours":
            return RowGraph(self.knn, self.knn.adjacency(GRAPH_NEIGHBOURS))
        if name == "hypergraph":
            return (Hypergraph.as_published if form == "published" else Hypergraph.by_rarity)(self.incidence)
        if self.links is None:
            raise InputError(NO_LINKS)
        return self.links  # type: ignore[no-any-return]

    @cached_property
    def continuous(self) -> Array:
        """The rows with a number or a vector, which can be compared with any other such row."""
        continuous = np.zeros(self.size, bool)
        for one in self.encoder.dense:
            if isinstance(one, NumberEncoder | VectorEncoder) and not continuous.all():
                continuous |= ~self.columns[one.column].empty
        return continuous

    @cached_property
    def linked(self) -> Array:
        """The rows that have a link."""
        return np.zeros(self.size, bool) if self.links is None else np.diff(self.links.indptr) > 0

    @cached_property
    def empty(self) -> Array:
        """The rows with no value in any column."""
        empty = np.ones(self.size, bool)
        for column in self.columns:
            empty &= holds_nothing(column)
            if not empty.any():
                break
        return empty
