"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), grown fold by fold so that they score themselves.

The trees are scikit-learn's. Its ExtraTreesClassifier takes longer to set each one up than a few labels take to grow
it: see benchmarks/libraries.py.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier

from likewise.arrays import Array
from likewise.features.encoders import Points
from likewise.graphs.views import Views
from likewise.methods.base import Fit, Learner, NodeScores
from likewise.methods.learners.tree_ensemble import LEAF, Tree, TreeEnsemble
from likewise.methods.validation import Folds
from likewise.parallel import in_parallel
from likewise.table.target import Target

# Trees see only this many of the sparse features, the most frequent among the labelled rows.
SPARSE_FEATURES = 2000
# Half of the trees try √features at a split. The others try up to this many, and so find the few that matter.
WIDE_SPLIT = 48
# A tree's rows × classes, and rows × features, stay below these, which bounds its memory and time.
TREE_VALUES, TREE_CELLS = 1_000_000, 20_000_000
# On fewer cells than this a tree is mostly Python, and threads only get in each other's way.
THREADED_CELLS = 30_000


@dataclass(frozen=True)
class ExtraTrees(Learner):
    """`n_estimators` trees for each fold, each on at most `max_samples` rows. The model is all of them."""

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
        if 2 * np.count_nonzero(target.counts) > len(features):
            # scikit-learn warns of so many classes for so few rows. Every row twice gives the same trees.
            features, codes, leaf = np.tile(features, (2, 1)), np.tile(codes, 2), 2 * leaf
        features = np.asfortranarray(features if features.size else np.zeros((len(features), 1)), np.float32)
        narrow = int(np.sqrt(features.shape[1]))
        widths = narrow, max(min(features.shape[1] // 2, WIDE_SPLIT), narrow)

        def grow(at: int) -> Tree:
            tree = ExtraTreeClassifier(max_features=widths[at % 2], min_samples_leaf=leaf, random_state=int(seeds[at]))
            with config_context(skip_parameter_validation=True):
                tree.fit(features, codes, check_input=False)
            return _as_arrays(tree.tree_, tree.classes_, target.n_classes)

        return list((in_parallel if features.size > THREADED_CELLS else map)(grow, range(len(seeds))))


def _as_arrays(tree: Any, classes: Array, n_classes: int) -> Tree:
    """Only the leaves keep their distribution over the `classes` that the tree has met."""
    nodes, met = np.nonzero(tree.value[:, 0] * (tree.children_left == LEAF)[:, None])
    starts = np.searchsorted(nodes, np.arange(tree.node_count + 1))
    values = csr_array(
        (tree.value[nodes, 0, met].astype(np.float32), classes[met], starts), (tree.node_count, n_classes)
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
