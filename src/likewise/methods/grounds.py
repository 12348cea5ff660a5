"""The evidence behind a trained model's predictions, as data."""

from collections.abc import Sequence

import numpy as np

from likewise.arrays import Array
from likewise.graphs.attribute import AttributeGraph
from likewise.graphs.vertices import Vertices
from likewise.methods.evidence import SIMILAR_ROWS, along, deciding, first_of_class, least_effect, log_odds, strongest
from likewise.methods.learners.aode import AODE
from likewise.methods.learners.kaog import Kaog
from likewise.methods.training import Classifier
from likewise.table.columns import Column, Vectors, without_value

# Each candidate costs one more scoring of the rows.
CANDIDATES = 4


def deciding_vertices(model: Classifier, graph: AttributeGraph, columns: Sequence[Column], codes: Array) -> Array:
    """Rows × 2: the vertices of `graph` whose removal most lowers the odds of each row's class, then -1."""
    lit, lifts = graph.vertices.lit(columns), AODE(graph).lifts
    # A vector's coordinates mean nothing to a reader.
    wordless = np.concatenate([np.full(_width(column), isinstance(column, Vectors)) for column in columns])
    promise = lifts[lit.indices, along(lit, codes)] * ~wordless[graph.vertices.owners[lit.indices]]
    candidates = strongest(lit, promise * (graph.vertex_counts[lit.indices, along(lit, codes)] > 0), CANDIDATES)
    whole, effects = log_odds(model.scores(columns), codes), np.zeros(candidates.shape)
    for at in np.flatnonzero((candidates >= 0).any(axis=0)):
        effects[:, at] = whole - log_odds(model.scores(without(columns, graph.vertices, candidates[:, at])), codes)
    return deciding(candidates, effects, least_effect(effects.max(axis=1)))


def without(columns: Sequence[Column], vertices: Vertices, removed: Array) -> list[Column]:
    """The columns with one vertex taken from each row: its cell emptied, or its member left out."""
    owners, changed, attribute = np.where(removed < 0, -1, vertices.owners[removed]), list(columns), 0
    for at, column in enumerate(columns):
        changed[at] = without_value(column, owners == attribute, removed - vertices.starts[attribute])
        attribute += _width(column)
    return changed


def nearest_of_class(model: Kaog, columns: Sequence[Column], codes: Array) -> tuple[Array, Array]:
    """Each row's nearest vertex of its class, or -1 if none votes, and how many of its nearest few have that class."""
    near = model.index.search(model.metric.place(columns), SIMILAR_ROWS).rows
    return first_of_class(near, model.codes, codes)


def _width(column: Column) -> int:
    return int(column.values.shape[1]) if isinstance(column, Vectors) else 1
