"""Fitted decision trees as plain arrays, which scikit-learn's compiled code still applies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.tree import DecisionTreeRegressor

from likewise.arrays import Array, blocks
from likewise.features.encoders import Points
from likewise.files.codec import stored
from likewise.graphs.views import Views
from likewise.methods.base import Model

LEAF = -1


@cache
def _stump() -> Any:
    return DecisionTreeRegressor().fit([[0]], [0]).tree_.__reduce__()


@dataclass(frozen=True, eq=False)
class Tree:
    """A row goes to a node's first child if its `feature` is at most the `threshold`. `values` are nodes × classes."""

    children: Array
    feature: Array
    threshold: Array
    values: csr_array


@stored("sparse_features", "starts", "children", "feature", "threshold", "values", "intercept", tag="trees")
@dataclass(frozen=True, eq=False)
class TreeEnsemble(Model):
    """The sum of the trees' leaf values, plus the intercept. Tree t has the nodes from `starts[t]` to `starts[t + 1]`.

    The trees read the dense features, and then the `sparse_features`.
    """

    sparse_features: Array
    starts: Array
    children: Array
    feature: Array
    threshold: Array
    values: csr_array
    intercept: Array

    @classmethod
    def of(cls, trees: Sequence[Tree], sparse_features: Array, intercept: Array, weight: float = 1.0) -> Self:
        return cls(
            sparse_features,
            np.cumsum([0, *(len(tree.feature) for tree in trees)]),
            np.concatenate([tree.children for tree in trees], dtype=np.int32),
            np.concatenate([tree.feature for tree in trees], dtype=np.int32),
            np.concatenate([tree.threshold for tree in trees]),
            vstack([tree.values for tree in trees], format="csr") * np.float32(weight),
            intercept,
        )

    def __post_init__(self) -> None:
        """The compiled code checks no bounds, and a model's file may be damaged."""
        sizes = np.diff(self.starts)
        own = np.arange(self.starts[-1]) - np.repeat(self.starts[:-1], sizes)
        inner = self.children[:, 0] != LEAF
        within = (self.children > own[:, None]) & (self.children < np.repeat(sizes, sizes)[:, None])
        sound = self.starts[0] == 0 and sizes.min() > 0 and self.values.shape[0] == self.starts[-1]
        if not (sound and within[inner].all() and (self.feature[inner] >= 0).all()):
            raise ValueError("The nodes do not form trees.")

    def predict(self, points: Points) -> Array:
        width, count = points.dense.shape[1] + len(self.sparse_features), len(self._compiled)
        if width < self._width:
            raise ValueError("The trees split on more features than there are.")
        scores = np.empty((len(points), len(self.intercept)), np.float32)
        for rows in blocks(len(points), max(width, count // 4), values=1 << 20):
            features = points.take(rows).array(self.sparse_features).astype(np.float32, copy=False)
            leaves = (np.column_stack([tree.apply(features) for tree in self._compiled]) + self.starts[:-1]).ravel()
            ones, starts = np.ones(len(leaves), np.float32), np.arange(0, len(leaves) + 1, count)
            scores[rows] = (csr_array((ones, leaves, starts), (len(features), self.starts[-1])) @ self.values).toarray()
        return np.asarray(scores + self.intercept)

    def scores(self, views: Views) -> Array:
        return self.predict(views.points)

    @cached_property
    def _width(self) -> int:
        return int(self.feature[self.children[:, 0] != LEAF].max(initial=-1)) + 1

    @cached_property
    def _compiled(self) -> list[Any]:
        """scikit-learn's trees, made as unpickling would from a stump of the installed version."""
        make, arguments, stump = _stump()
        nodes = np.repeat(stump["nodes"], self.starts[-1])
        nodes["left_child"], nodes["right_child"] = self.children.T
        nodes["feature"], nodes["threshold"] = self.feature, self.threshold
        trees = [make(*arguments) for _ in self.starts[1:]]
        for tree, own in zip(trees, np.split(nodes, self.starts[1:-1]), strict=True):
            tree.__setstate__(stump | {"node_count": len(own), "nodes": own, "values": np.zeros((len(own), 1, 1))})
        return trees
