"""Columns that alone predict nearly every label, and so may be a copy of the answer."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import entropy

from likewise.arrays import Array
from likewise.methods.validation import some_labelled
from likewise.table.columns import Categories, Column, Numbers, Sets
from likewise.table.target import Target

AGREEMENT = 0.98
# The labels must hold this many nats beyond the choice of a column, or a perfect match could be chance.
LEAST_SURPRISE = 10.0
MOST_LABELS = 5000


def giveaways(columns: Sequence[Column], labels: Target) -> list[str]:
    rng = np.random.default_rng(0)
    rows = rng.permutation(some_labelled(labels, MOST_LABELS, rng))
    if len(rows) * entropy(labels.priors) < LEAST_SURPRISE + np.log(len(columns) + 1):
        return []
    needed = max(AGREEMENT, 1 - (1 - labels.priors.max()) / 10)
    return [column.name for column in columns if _agreement(column.take(rows), labels.take(rows)) >= needed]


def _agreement(column: Column, labels: Target) -> float:
    """The share of the labels that this column gets right, never counting a row as evidence for itself."""
    if isinstance(column, Numbers):
        ordered = labels.codes[np.argsort(column.values, kind="stable")]
        by_order = 1 - (np.count_nonzero(np.diff(ordered)) - labels.n_classes + 1) / len(ordered)
        return max(float(by_order) if len(ordered) >= 5 * labels.n_classes else 0, _by_value(column.values, labels))
    if isinstance(column, Categories):
        return _by_value(column.codes, labels)
    return _by_member(column.members, labels) if isinstance(column, Sets) else 0.0


def _by_value(values: Array, labels: Target) -> float:
    """Each row takes the class of the next row with its value. A value met once counts only if it is one of few."""
    order = np.argsort(values, kind="stable")
    paired = values[order][1:] == values[order][:-1]
    if paired.sum() < 0.7 * len(values):
        return 0.0
    return float(1 - np.mean(np.diff(labels.codes[order])[paired] != 0) / 2)


def _by_member(members: csr_array, labels: Target) -> float:
    """Each class takes the one member or word that matches it best."""
    if not members.nnz or len(labels.codes) < 10 * labels.n_classes:
        return 0.0
    counts = members.T @ labels.one_hot()
    marks = (counts / (counts.sum(axis=1, keepdims=True) + labels.counts + 1e-9)).argmax(axis=0)
    return float((members[:, marks].toarray() == labels.one_hot()).all(axis=1).mean())
