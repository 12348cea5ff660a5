"""An attribute graph's weights as frames, in the user's own names and units."""

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.graphs.attribute import AttributeGraph, class_weights
from likewise.graphs.naming import vertex_names
from likewise.table.schema import Schema


def vertex_weights(graph: AttributeGraph, schema: Schema, classes: Array) -> pd.DataFrame:
    held = np.flatnonzero(graph.vertex_counts.any(axis=1))
    index = pd.MultiIndex.from_arrays(_names(graph, schema)[:, held], names=["column", "vertex"])
    return pd.DataFrame(class_weights(graph.vertex_counts[held]), index, classes)


def edge_weights(graph: AttributeGraph, schema: Schema, classes: Array, shape: str) -> pd.DataFrame:
    place = np.searchsorted(graph.joined, graph.vertices.owners[graph.ends])
    apart = place - place[:, None]
    one, other = np.nonzero(graph.edge_counts.any(axis=2) & (apart == 1 if shape == "chain" else apart > 0))
    names = _names(graph, schema)[:, graph.ends]
    levels = ["column", "vertex", "other column", "other vertex"]
    index = pd.MultiIndex.from_arrays([*names[:, one], *names[:, other]], names=levels)
    return pd.DataFrame(class_weights(graph.edge_counts[one, other]), index, classes)


def _names(graph: AttributeGraph, schema: Schema) -> Array:
    """Each vertex's column, and below it the vertex's own name."""
    attributes = graph.vertices.attributes
    pairs = [(one.name, name) for one in attributes for name in vertex_names(one, schema)]
    return np.array(pairs, object).reshape(-1, 2).T
