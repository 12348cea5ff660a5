"""The Attribute-based Decision Graph (Bertini, Nicoletti and Zhao, Neural Networks 85, 2017), kept as counts.

An edge joins vertices of two attributes. Every weight comes from counts by class, and counts add over rows, so a
graph can be built in pieces, faded, and grown. Edges cost classes × vertices², so on a large graph only the most
informative attributes are joined; the others, and all sets and texts, have vertices alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import rel_entr

from likewise.arrays import Array, blocks
from likewise.features.items import Items
from likewise.files.codec import stored
from likewise.graphs.operators import normalise_rows
from likewise.table.columns import Column, take

# Edge counts take at most 32 MB.
MAX_EDGE_COUNTS = 1 << 22
# A row's time grows with the square of the joined attributes.
MAX_JOINED = 100
# A category with more values than this spreads its rows too thinly for an edge to say anything.
MAX_JOINED_VALUES = 256
# Rows are counted in blocks of this many cells, which bounds the memory on a wide table.
COUNTED_CELLS = 1 << 22


@stored("vertices", "joined", "counts")
@dataclass(frozen=True, eq=False)
class AttributeGraph:
    """Rows counted by class: in all, on each vertex, and on each edge among the `joined` attributes.

    `vertex_counts` is vertices × classes. `edge_counts` is ends × ends × classes and symmetric, where `ends` are the
    joined attributes' vertices. Without labels, use one class.
    """

    vertices: Items
    joined: Array
    counts: tuple[Array, ...]

    @property
    def class_counts(self) -> Array:
        return self.counts[0]

    @property
    def vertex_counts(self) -> Array:
        return self.counts[1]

    @property
    def edge_counts(self) -> Array:
        return self.counts[2]

    @classmethod
    def empty(cls, vertices: Items, classes: int, preferred: Array | None = None) -> "AttributeGraph":
        """No rows yet. As many attributes as fit are joined, in the `preferred` order or else from the left."""
        joined = _joinable(vertices, np.arange(len(vertices.sizes)) if preferred is None else preferred, classes)
        ends = vertices.sizes[joined].sum()
        counts = np.zeros(classes), np.zeros((len(vertices), classes)), np.zeros((ends, ends, classes))
        return cls(vertices, joined, counts)

    @classmethod
    def fit(cls, vertices: Items, columns: Sequence[Column], labels: Array, classes: int) -> "AttributeGraph":
        """Count the rows. If not all attributes can be joined, the most informative are."""
        preferred = np.arange(len(vertices.sizes))
        if len(_joinable(vertices, preferred, classes)) < len(_candidates(vertices, preferred)):
            alone = cls.unjoined(vertices, columns, labels, classes)
            preferred = np.argsort(-alone.information(), kind="stable")
        return cls.empty(vertices, classes, preferred).counted(columns, labels)

    @classmethod
    def unjoined(cls, vertices: Items, columns: Sequence[Column], labels: Array, classes: int) -> "AttributeGraph":
        """Count the rows on the vertices alone."""
        return cls.empty(vertices, classes, np.arange(0)).counted(columns, labels)

    @property
    def classes(self) -> int:
        return len(self.class_counts)

    @cached_property
    def ends(self) -> Array:
        """The vertex that each position along `edge_counts` stands for."""
        return np.flatnonzero(np.isin(self.vertices.owners, self.joined))

    @cached_property
    def end_starts(self) -> Array:
        """Where each joined attribute begins along `edge_counts`, and where the last one stops."""
        return np.asarray(np.r_[0, np.cumsum(self.vertices.sizes[self.joined])])

    def end_codes(self, codes: Array) -> Array:
        """Rows × joined attributes: the position of each cell's vertex, or one past the last if it has none."""
        codes = codes[:, self.joined]
        return np.ascontiguousarray(np.where(codes < 0, len(self.ends), codes + self.end_starts[:-1]), np.int32)

    def counted(self, columns: Sequence[Column], labels: Array) -> "AttributeGraph":
        """This graph with more rows, whose classes are `labels`. A row labelled -1 is left out."""
        known = np.flatnonzero(labels >= 0)
        vertex_counts, edge_counts = self.vertex_counts.copy(), self.edge_counts.copy()
        for block in blocks(len(known), len(self.vertices.sizes), COUNTED_CELLS):
            part, part_labels = take(columns, known[block]), labels[known[block]]
            codes = self.vertices.codes(part)
            incidence = self.vertices.incidence(part, codes)
            cells = incidence.indices.astype(np.int64) * self.classes + np.repeat(
                part_labels, np.diff(incidence.indptr)
            )
            np.add.at(vertex_counts.reshape(-1), cells, 1.0)
            edge_counts += _count_edges(self.end_codes(codes), self.end_starts, part_labels, self.classes)
        class_counts = self.class_counts + np.bincount(labels[known], minlength=self.classes)
        return replace(self, counts=(class_counts, vertex_counts, edge_counts))

    def __add__(self, other: "AttributeGraph") -> "AttributeGraph":
        """The rows of two graphs that have the same vertices, joined attributes and classes."""
        return replace(self, counts=tuple(map(np.add, self.counts, other.counts)))

    def faded(self, factor: float) -> "AttributeGraph":
        """Every row so far counts `factor` times as much; 0 leaves the vertices and no rows."""
        return replace(self, counts=tuple(factor * counts for counts in self.counts))

    def grown(self, columns: Sequence[Column], classes: int, old_classes: Array | None = None) -> "AttributeGraph":
        """With room for the columns' new values and for new classes.

        The present classes come first, or at the positions `old_classes`.
        """
        vertices = self.vertices.widened(columns)
        if len(vertices) == len(self.vertices) and classes == self.classes and old_classes is None:
            return self
        graph = AttributeGraph.empty(vertices, classes, self.joined)
        old_classes = np.arange(self.classes) if old_classes is None else old_classes
        moved = np.arange(len(self.vertices)) + (vertices.starts - self.vertices.starts)[self.vertices.owners]
        kept = np.flatnonzero(np.isin(moved[self.ends], graph.ends))
        positions = np.searchsorted(graph.ends, moved[self.ends[kept]])
        graph.class_counts[old_classes] = self.class_counts
        graph.vertex_counts[np.ix_(moved, old_classes)] = self.vertex_counts
        graph.edge_counts[np.ix_(positions, positions, old_classes)] = self.edge_counts[np.ix_(kept, kept)]
        return graph

    def attribute_counts(self, attribute: int) -> Array:
        """One attribute's vertices × classes."""
        start = self.vertices.starts[attribute]
        return self.vertex_counts[start : start + self.vertices.sizes[attribute]]

    def pair_counts(self, first: int, second: int) -> Array:
        """The edges of two joined attributes: the first's vertices × the second's × classes."""
        one, other = (self.joined.tolist().index(attribute) for attribute in (first, second))
        starts = self.end_starts
        return self.edge_counts[starts[one] : starts[one + 1], starts[other] : starts[other + 1]]

    def information(self, min_rows: int = 0) -> Array:
        """For each attribute, rows × its mutual information with the class, less the bias (Miller and Madow).

        That corrects too little for values that few rows have, which `min_rows` leaves out.
        """
        rows = self.vertex_counts.sum(axis=1)
        expected = np.outer(rows, normalise_rows(self.class_counts))
        gain = rel_entr(self.vertex_counts, expected).sum(axis=1) - (rows > 0) * (self.classes - 1) / 2
        return np.bincount(self.vertices.owners, gain * (rows >= min_rows), len(self.vertices.sizes))


def _candidates(vertices: Items, preferred: Array) -> Array:
    return np.asarray(preferred[(~vertices.several & (vertices.sizes <= MAX_JOINED_VALUES))[preferred]])


def _joinable(vertices: Items, preferred: Array, classes: int) -> Array:
    """The first of the `preferred` attributes whose edges fit, in the table's order."""
    candidates = _candidates(vertices, preferred)[:MAX_JOINED]
    return np.sort(candidates[np.cumsum(vertices.sizes[candidates]) ** 2 * classes <= MAX_EDGE_COUNTS])


def _count_edges(end_codes: Array, starts: Array, labels: Array, classes: int) -> Array:
    """Ends × ends × classes. Each attribute is counted against those after it, and the result mirrored."""
    ends = starts[-1]
    line = (ends + 1) * classes  # one end's counts, with a slot for cells that have no vertex
    counts = np.zeros((ends, ends, classes))
    positions = np.ascontiguousarray(end_codes.T, np.int64) * classes + labels
    for at, size in enumerate(np.diff(starts)):
        own = np.minimum(end_codes[:, at] - starts[at], size)
        found = np.bincount((positions[at + 1 :] + own * line).ravel(), minlength=(size + 1) * line)
        counts[starts[at] : starts[at + 1]] = found.reshape(size + 1, ends + 1, classes)[:size, :ends]
    return counts + counts.transpose(1, 0, 2)
