"""Naive Bayes on the items that a row has. An empty cell casts no vote."""

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.table.target import Target


def item_counts(incidence: csr_array, labels: Target) -> Array:
    """Items × classes: how many labelled rows of each class have each item."""
    return np.asarray(incidence[labels.known].T @ labels.one_hot(labels.known))


def item_log_ratios(counts: Array, column_of: Array) -> Array:
    """log P(item | class) - log P(item) within each item's column.

    Each class gets √(the column's items in use) imagined rows, spread over them as all the labelled rows are.
    """
    if not len(counts):
        return counts
    columns = csr_array((np.ones(len(counts), np.float32), (column_of, np.arange(len(counts)))))
    overall = counts.sum(axis=1, keepdims=True)
    totals = (columns @ counts)[column_of]
    imagined = np.sqrt(columns @ np.sign(overall))[column_of].clip(1)
    usual = overall / totals.sum(axis=1, keepdims=True).clip(1)
    given_class = (counts + imagined * usual) / (totals + imagined)
    return np.asarray(np.log((given_class + 1e-9) / (usual + 1e-9)), np.float32)
