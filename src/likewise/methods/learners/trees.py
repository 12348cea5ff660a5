"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), grown fold by fold so that they score themselves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier

from likewise.arrays import Array, blocks
from likewise.features.encoders import Points
from likewise.methods.validation import Folds
from likewise.parallel import in_parallel
from likewise.table.target import Target

TREES_A_FOLD = 24
# Trees see only this many of the sparse features, the commonest among the labelled rows.
SPARSE_FEATURES = 2000
# A tree that weighs many features a split finds the few that matter; every other tree weighs up to this many.
WIDE_SPLIT = 48
# A tree's rows × classes, and rows × features, stay below these, which bounds its memory and time.
TREE_VALUES, TREE_CELLS = 1_000_000, 20_000_000
# On fewer cells than this a tree is mostly Python, and threads only get in each other's way.
SMALL_TREE = 30_000


@dataclass(frozen=True)
class Tree:
    """A fitted tree, and the class shares at each of its nodes."""

    splits: Any
    shares: csr_array


@dataclass(frozen=True)
class Forest:
    trees: tuple[Tree, ...]
    kept: Array

    def shares(self, points: Points) -> Array:
        """The mean over the trees of the class shares in each row's leaf."""
        nodes = vstack([tree.shares for tree in self.trees], format="csr") / len(self.trees)
        starts = np.cumsum([0, *(tree.shares.shape[0] for tree in self.trees)])
        parts = []
        for part in blocks(len(points), points.dense.shape[1] + len(self.kept), values=1 << 20):
            features = points.take(part).array(self.kept).astype(np.float32, copy=False)
            leaves = np.column_stack([tree.splits.apply(features) for tree in self.trees]) + starts[:-1]
            rows = np.arange(0, leaves.size + 1, len(self.trees))
            reached = csr_array((np.ones(leaves.size, np.float32), leaves.ravel(), rows), (len(leaves), starts[-1]))
            parts.append((reached @ nodes).toarray())
        return np.vstack(parts)


def fit_forest(
    points: Points,
    folds: Folds,
    seed: int,
    trees_a_fold: int = TREES_A_FOLD,
    leaf_rows: int = 1,
    most_rows: int = TREE_VALUES,
) -> tuple[Forest, Array]:
    """The forest, whose trees take the folds in turn, and the held-out rows' class shares."""
    kept = points.take(folds.labels.known).commonest(SPARSE_FEATURES)
    width = points.dense.shape[1] + len(kept)
    most_rows = max(min(TREE_VALUES // folds.labels.n_classes, TREE_CELLS // width, most_rows), 1000)
    rng = np.random.default_rng(seed)
    groves, held_out = [], []
    for labels, group in folds:
        rows = labels.known if len(labels.known) <= most_rows else rng.choice(labels.known, most_rows, replace=False)
        seeds = rng.integers(1 << 31, size=trees_a_fold)
        grove = _grow(points.take(rows).array(kept), labels.take(rows), seeds, leaf_rows)
        held_out.append(Forest(grove, kept).shares(points.take(group)))
        groves.append(grove)
    pairs = [tree for at in range(0, trees_a_fold, 2) for grove in groves for tree in grove[at : at + 2]]
    return Forest(tuple(pairs), kept), np.vstack(held_out)


def _grow(features: Array, labels: Target, seeds: Array, leaf_rows: int) -> tuple[Tree, ...]:
    if 2 * np.count_nonzero(labels.counts) > len(features):
        # scikit-learn warns of so many classes for so few rows. Every row twice gives the same trees.
        twice = np.tile(np.arange(len(features)), 2)
        features, labels, leaf_rows = features[twice], labels.take(twice), 2 * leaf_rows
    features, width = np.asfortranarray(features, np.float32), features.shape[1]
    narrow = max(int(np.sqrt(width)), 1)
    widths = narrow, max(min(width // 2, WIDE_SPLIT), narrow)

    def grow(at: int) -> Tree:
        model = ExtraTreeClassifier(
            max_features=widths[at % 2], min_samples_leaf=leaf_rows, random_state=int(seeds[at])
        )
        with config_context(skip_parameter_validation=True):
            splits = model.fit(features, labels.codes, check_input=False).tree_
        nodes, met = np.nonzero(splits.value[:, 0] * (splits.children_left < 0)[:, None])
        shares = splits.value[nodes, 0, met].astype(np.float32)
        return Tree(splits, csr_array((shares, (nodes, model.classes_[met])), (splits.node_count, labels.n_classes)))

    return tuple((in_parallel if features.size > SMALL_TREE else map)(grow, range(len(seeds))))
