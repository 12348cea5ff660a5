"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), kept as plain arrays so that they can be stored.

scikit-learn grows and applies them one by one. Its ExtraTreesClassifier takes longer to set a tree up than a few
labels take to grow it: see benchmarks/libraries.py.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor

from likewise.arrays import Array, blocks
from likewise.features.encoders import Points
from likewise.files.codec import stored
from likewise.graphs.views import Views
from likewise.methods.base import Fit, FittedLearner, Learner, NodeScores
from likewise.methods.validation import Folds
from likewise.parallel import in_parallel
from likewise.table.target import Target

LEAF = -1
# Trees see only this many of the sparse features, the most frequent among the labelled rows.
SPARSE_FEATURES = 2000
# Half of the trees try √features at a split. The others try up to this many, and so find the few that matter.
WIDE_SPLIT = 48
# A tree's rows × classes, and rows × features, stay below these, which bounds its memory and time.
TREE_VALUES, TREE_CELLS = 1_000_000, 20_000_000
# On fewer cells than this a tree is mostly Python, and threads only get in each other's way.
THREADED_CELLS = 30_000
# The squared error of one-hot labels is Gini's impurity. Up to so many rows × classes a regression tree on them is
# grown, which spares scikit-learn's checks of the classes. Those take longer than such a tree does.
REGRESSED_LABELS = 1000

_thread = threading.local()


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
class TreeEnsemble(FittedLearner):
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


@dataclass(frozen=True)
class ExtraTrees(Learner):
    """`n_estimators` trees for each fold, on at most `max_samples` rows. They score the fold, and together any row."""

    n_estimators: int = 24
    min_samples_leaf: int = 1
    max_samples: int = TREE_VALUES

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        return Fit(*self.fit_points(views.points, folds, views.seed))

    def fit_points(self, points: Points, folds: Folds, seed: int) -> tuple[TreeEnsemble, Array]:
        """The model, and the out-of-fold scores."""
        target, rng = folds.target, np.random.default_rng(seed)
        kept = points.take(target.known).most_frequent(SPARSE_FEATURES)
        width = max(points.dense.shape[1] + len(kept), 1)
        limit = max(min(TREE_VALUES // target.n_classes, TREE_CELLS // width, self.max_samples), 1000)
        trees, out_of_fold = [], []
        for rest, held in folds:
            rows = rest.known if len(rest.known) <= limit else rng.choice(rest.known, limit, replace=False)
            grown = self._grow(
                points.take(rows).array(kept), rest.take(rows), rng.integers(1 << 31, size=self.n_estimators)
            )
            out_of_fold.append(TreeEnsemble.of(grown, kept, -rest.priors, 1 / len(grown)).predict(points.take(held)))
            trees += grown
        return TreeEnsemble.of(trees, kept, -target.priors, 1 / len(trees)), np.vstack(out_of_fold)

    def _grow(self, features: Array, target: Target, seeds: Array) -> list[Tree]:
        codes, leaf = target.codes, self.min_samples_leaf
        if 2 * target.n_labelled_classes > len(features):
            # scikit-learn warns of so many classes for so few rows. Every row twice gives the same trees.
            features, codes, leaf = np.tile(features, (2, 1)), np.tile(codes, 2), 2 * leaf
        features = np.asfortranarray(features if features.size else np.zeros((len(features), 1)), np.float32)
        narrow = int(np.sqrt(features.shape[1]))
        widths = narrow, max(min(features.shape[1] // 2, WIDE_SPLIT), narrow)

        classes, kind, labels = np.unique(codes), ExtraTreeClassifier, codes
        if len(codes) * len(classes) <= REGRESSED_LABELS:
            kind, labels = ExtraTreeRegressor, (codes[:, None] == classes).astype(float)

        def grow(at: int) -> Tree:
            tree = kind(max_features=widths[at % 2], min_samples_leaf=leaf, random_state=_seeded(seeds[at]))
            with config_context(skip_parameter_validation=True):
                tree.fit(features, labels, check_input=False)
            return tree_arrays(tree.tree_, classes, target.n_classes)

        return list((in_parallel if features.size > THREADED_CELLS else map)(grow, range(len(seeds))))


def _seeded(seed: int) -> np.random.RandomState:
    """The thread's own, seeded anew. Making one takes longer than growing a tree on a few labels."""
    if not hasattr(_thread, "random_state"):
        _thread.random_state = np.random.RandomState()
    state: np.random.RandomState = _thread.random_state
    state.seed(seed)
    return state


def tree_arrays(tree: Any, classes: Array, n_classes: int) -> Tree:
    """Only the leaves keep their distribution over the `classes` that the tree has met."""
    distributions = tree.value.reshape(tree.node_count, -1)
    nodes, met = np.nonzero(distributions * (tree.children_left == LEAF)[:, None])
    starts = np.searchsorted(nodes, np.arange(tree.node_count + 1))
    values = csr_array(
        (distributions[nodes, met].astype(np.float32), classes[met], starts), (tree.node_count, n_classes)
    )
    children = np.column_stack([tree.children_left, tree.children_right]).astype(np.int32)
    return Tree(children, tree.feature.astype(np.int32), tree.threshold.copy(), values)


@dataclass(frozen=True)
class GraphExtraTrees(Learner):
    """Trees on the first principal axes, plain and smoothed over the neighbour graph. They cut between clusters."""

    n_estimators: int = 8
    n_components: int = 8

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        knn, axes = views.knn, slice(self.n_components)
        nodes = Points.of(np.hstack([knn.coordinates[:, axes], knn.smoothed[:, axes]]))
        model, out_of_fold = ExtraTrees(self.n_estimators).fit_points(nodes.take(knn.node_of), folds, views.seed)
        return Fit(NodeScores(model.predict(nodes)), out_of_fold)
