"""The evidence behind a trained model's predictions, as data."""

from collections.abc import Sequence

import numpy as np

from likewise.arrays import Array
from likewise.graphs.attribute import AttributeGraph
from likewise.graphs.vertices import Vertices
from likewise.methods.evidence import (
    LEAST_EFFECT,
    LEAST_SHARE,
    NAMED_ITEMS,
    SIMILAR_ROWS,
    _along,
    _log_odds,
    _strongest,
)
from likewise.methods.kaog import Kaog
from likewise.methods.stars import Stars
from likewise.methods.training import Classifier
from likewise.table.columns import Column, Vectors, without_value

# Each candidate costs one more scoring of the rows.
CANDIDATES = 4


def deciding_vertices(model: Classifier, graph: AttributeGraph, columns: Sequence[Column], codes: Array) -> Array:
    """Rows × 2: the vertices of `graph` whose removal most lowers the odds of each row's class, then -1."""
    lit, lifts = graph.vertices.lit(columns), Stars(graph).lifts
    # A vector's coordinates mean nothing to a reader.
    wordless = np.concatenate([np.full(_width(column), isinstance(column, Vectors)) for column in columns])
    promise = lifts[lit.indices, _along(lit, codes)] * ~wordless[graph.vertices.owners[lit.indices]]
    candidates = _strongest(lit, promise * (graph.vertex_counts[lit.indices, _along(lit, codes)] > 0), CANDIDATES)
    whole, effects = _log_odds(model.scores(columns), codes), np.zeros(candidates.shape)
    for at in np.flatnonzero((candidates >= 0).any(axis=0)):
        effects[:, at] = whole - _log_odds(model.scores(without(columns, graph.vertices, candidates[:, at])), codes)
    order = np.argsort(-effects, axis=1, kind="stable")[:, :NAMED_ITEMS]
    effects = np.take_along_axis(effects, order, axis=1)
    matters = effects >= np.maximum(LEAST_EFFECT, LEAST_SHARE * effects[:, :1])
    return np.where(matters, np.take_along_axis(candidates, order, axis=1), -1)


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
    agreeing = model.codes[near] == codes[:, None]
    return np.where(agreeing.any(axis=1), near[np.arange(len(near)), agreeing.argmax(axis=1)], -1), agreeing.sum(axis=1)


def _width(column: Column) -> int:
    return int(column.values.shape[1]) if isinstance(column, Vectors) else 1
