"""Attribute-weighted naive Bayes (Zaidi et al., JMLR 14, 2013), which predicts one column's bin from the others'.

    posterior(k) ∝ prior(k) · exp(sharpness · Σ_b weight(b) · log(P(k | bin of feature b) / prior(k)))

The weights are the features' mutual information with the column, and sum to one. The counts are those of the
attribute graph's edges that end in the column.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from likewise.arrays import Array, blocks, unit
from likewise.features.items import Attribute, Items
from likewise.graphs.attribute import AttributeGraph
from likewise.methods.repair.cells import Cells, Variable
from likewise.table.columns import Categories

# More features than this add time and no accuracy.
MAX_FEATURES = 40
# Rows, and bins of each category, that suffice to select features in a wide table.
SELECTION_ROWS, SELECTION_BINS = 1000, 4
# Counts are smoothed by this many rows drawn from the prior (the m-estimate).
PSEUDO_COUNT = 2
# A feature is significant if its information is this many standard deviations above chance.
SIGNIFICANT_Z = 3


def select_features(cells: Cells, max_features: int) -> list[Array]:
    """For each column the others that it is predicted from: in a wide table, the most correlated."""
    n_columns = len(cells.variables)
    if n_columns <= max_features + 1:
        return [np.delete(np.arange(n_columns), column) for column in range(n_columns)]
    sample = cells.take(slice(None, None, -(-len(cells) // SELECTION_ROWS)))
    parts = [_unit_vectors(variable, sample.values[:, column]) for column, variable in enumerate(cells.variables)]
    starts, vectors = np.cumsum([0, *map(len, parts)]), np.concatenate(parts)
    features: list[Array] = []
    for block in blocks(n_columns, len(vectors), 1 << 21):
        squared = (vectors[starts[block.start] : starts[block.stop]] @ vectors.T) ** 2
        squared = np.maximum.reduceat(squared, starts[block] - starts[block.start], axis=0)
        squared = np.maximum.reduceat(squared, starts[:-1], axis=1)
        squared[np.arange(len(squared)), np.arange(n_columns)[block]] = -1
        features += list(np.sort(np.argpartition(-squared, max_features, axis=1)[:, :max_features], axis=1))
    return features


def _unit_vectors(variable: Variable, values: Array) -> Array:
    """Centred, over the rows: one for an ordered variable, one for each common level of another."""
    bins = variable.bins(values)
    raw = bins[None] if variable.is_ordered else bins == np.arange(min(variable.n_bins, SELECTION_BINS))[:, None]
    known = bins >= 0
    centred = (raw - (raw @ known.astype(float) / max(known.sum(), 1))[:, None]) * known
    return unit(centred)


def as_vertices(variables: Sequence[Variable], bins: Array) -> tuple[Items, list[Categories]]:
    """A vertex for each bin, and rows × variables `bins` as the columns that an attribute graph counts."""
    vertices = Items(tuple(Attribute(variable.name, variable.n_bins) for variable in variables))
    return vertices, [Categories("", codes, ()) for codes in bins.T]


@dataclass(frozen=True, eq=False)
class NaiveBayes:
    """The `graph` has the features as its attributes, and the predicted column's bins as its classes.

    In the methods, `bins` is rows × features, and `left_out` the bin under which a training row was counted, else -1.
    """

    features: Array
    graph: AttributeGraph
    information: Array

    @classmethod
    def fit(cls, variables: tuple[Variable, ...], bins: Array, column: int, features: Array) -> Self:
        """From the bins of all variables."""
        vertices, columns = as_vertices([variables[feature] for feature in features], bins[:, features])
        graph = AttributeGraph.empty(vertices, variables[column].n_bins, features[:0])
        if not len(features):
            graph.class_counts[:] = np.bincount(bins[:, column] + 1, minlength=graph.classes + 1)[1:]
            return cls(features, graph, np.zeros(0))
        graph = graph.counted(columns, bins[:, column])
        n_rows = np.bincount(vertices.owners, graph.vertex_counts.sum(axis=1))
        return cls(features, graph, graph.information().clip(0) / n_rows.clip(1))

    def log_ratios(self, bins: Array, left_out: Array) -> Array:
        """Rows × the column's bins: the sum in the formula."""
        counts, counted = self.graph.vertex_counts, np.flatnonzero(left_out >= 0)
        vertices, weights = self._weighted_vertices(bins)
        prior, own = self.prior(np.array([-1]))[0], left_out[counted]
        smoothed, n_rows = counts + PSEUDO_COUNT * prior, counts.sum(axis=1) + PSEUDO_COUNT
        total = np.einsum("rf,rfk->rk", weights, np.log(smoothed / prior).astype(np.float32)[vertices])
        total -= (weights * np.log(n_rows[vertices] - (left_out >= 0)[:, None])).sum(axis=1, keepdims=True)
        # Leaving a row out changes only the ratio of its own bin.
        joint, own_prior = counts[vertices[counted], own[:, None]], self.prior(own)[np.arange(len(own)), own, None]
        change = ((joint - 1).clip(0) / own_prior + PSEUDO_COUNT) / (joint / prior[own, None] + PSEUDO_COUNT)
        total[counted, own] += (weights[counted] * np.log(change)).sum(axis=1)
        return np.asarray(total)

    def prior(self, left_out: Array) -> Array:
        counts = self.graph.class_counts + 0.5 - (left_out[:, None] == np.arange(self.graph.classes))
        return np.asarray(counts / counts.sum(axis=1, keepdims=True), np.float32).clip(1e-9)

    def posterior(self, bins: Array, left_out: Array, sharpness: float) -> Array:
        return np.asarray(softmax(np.log(self.prior(left_out)) + sharpness * self.log_ratios(bins, left_out), axis=1))

    def attributions(self, bins: Array, predicted: Array) -> Array:
        """Rows × features: each term of the sum for the `predicted` bins, and 0 for features that fail a G-test."""
        counts, (vertices, weights) = self.graph.vertex_counts, self._weighted_vertices(bins)
        ratios = (counts / self.prior(np.array([-1])) + PSEUDO_COUNT) / (counts.sum(axis=1)[:, None] + PSEUDO_COUNT)
        freedom = self.graph.vertices.sizes * (self.graph.classes - 1)
        significant = self.information * self.graph.class_counts.sum() > SIGNIFICANT_Z * np.sqrt(freedom / 2)
        return np.asarray(significant * weights * np.log(ratios[vertices, predicted[:, None]]))

    def _weighted_vertices(self, bins: Array) -> tuple[Array, Array]:
        weights = (self.information / (self.information.sum() or 1)).astype(np.float32)
        return bins.clip(0) + self.graph.vertices.starts, (bins >= 0) * weights


def binned_quantile(probabilities: Array, bin_values: Array, level: float) -> Array:
    """A quantile of rows × bins probabilities, interpolated linearly between the bins' values.

    >>> binned_quantile(np.array([[0, 1, 0], [0.5, 0.5, 0]]), np.array([1.0, 2, 10]), 0.5)
    array([2. , 1.5])
    """
    cumulative, rows = probabilities.cumsum(axis=1), np.arange(len(probabilities))
    bins = (cumulative >= level).argmax(axis=1)
    position = bins + 0.5 - (cumulative[rows, bins] - level) / probabilities[rows, bins]
    return np.asarray(np.interp(position, np.arange(len(bin_values)), bin_values))
