"""Target leakage: columns that alone predict nearly every label, and so may be a copy of the answer."""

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
MIN_INFORMATION = 10.0
MAX_LABELS = 5000


def leaking_columns(columns: Sequence[Column], target: Target) -> list[str]:
    rng = np.random.default_rng(0)
    rows = rng.permutation(some_labelled(target, MAX_LABELS, rng))
    if not len(rows) or len(rows) * entropy(target.priors) < MIN_INFORMATION + np.log(len(columns) + 1):
        return []
    needed = max(AGREEMENT, 1 - (1 - target.priors.max()) / 10)
    return [column.name for column in columns if _agreement(column.take(rows), target.take(rows)) >= needed]


def _agreement(column: Column, target: Target) -> float:
    """The share of the labels that this column gets right, never counting a row as evidence for itself."""
    if isinstance(column, Numbers):
        ordered = target.codes[np.argsort(column.values, kind="stable")]
        by_order = 1 - (np.count_nonzero(np.diff(ordered)) - target.n_classes + 1) / len(ordered)
        return max(float(by_order) if len(ordered) >= 5 * target.n_classes else 0, _by_value(column.values, target))
    if isinstance(column, Categories):
        return _by_value(column.codes, target)
    return _by_member(column.members, target) if isinstance(column, Sets) else 0.0


def _by_value(values: Array, target: Target) -> float:
    """Each row takes the class of the next row with its value. A value met once counts only if it is one of few."""
    order = np.argsort(values, kind="stable")
    paired = values[order][1:] == values[order][:-1]
    if paired.sum() < 0.7 * len(values):
        return 0.0
    return float(1 - np.mean(np.diff(target.codes[order])[paired] != 0) / 2)


def _by_member(members: csr_array, target: Target) -> float:
    """Each class takes the one member or word that matches it best."""
    if not members.nnz or len(target.codes) < 10 * target.n_classes:
        return 0.0
    counts = members.T @ target.one_hot()
    best = (counts / (counts.sum(axis=1, keepdims=True) + target.counts + 1e-9)).argmax(axis=0)
    return float((members[:, best].toarray() == target.one_hot()).all(axis=1).mean())
