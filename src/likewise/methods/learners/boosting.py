"""Gradient-boosted trees (Friedman, 2001), which find the exact thresholds that extra trees only come near."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.model_selection import KFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from likewise.arrays import Array
from likewise.graphs.views import Views
from likewise.methods.base import Fit, Learner
from likewise.methods.learners.trees import LEAF, Tree, TreeEnsemble
from likewise.methods.validation import Folds, some_labelled
from likewise.parallel import in_parallel
from likewise.table.target import Target

# With fewer labels than this it gains nothing. Its time grows with the labels, the classes, and classes × features.
MIN_LABELS, MAX_LABELS, MAX_CLASSES, MAX_HISTOGRAMS = 100, 20_000, 20, 1200
# Of the sparse features, it sees this many of the most frequent.
SPARSE_FEATURES = 200
# Boosting costs as much as all the other learners. So it runs only where, on up to so many labels, one greedy tree
# makes at most so many times the errors of a few extra trees, as it does where the classes follow rules.
LANDMARK_LABELS, LANDMARK_ERRORS = 2000, 1.2


def follows_rules(features: Array, codes: Array, seed: int) -> bool:
    """Landmarking (Pfahringer, Bensusan and Giraud-Carrier, 2000): cheap learners show if a costly one will pay."""
    from sklearn.ensemble import ExtraTreesClassifier  # slow to import

    landmarks = DecisionTreeClassifier(random_state=seed), ExtraTreesClassifier(10, random_state=seed)
    halves = KFold(2, shuffle=True, random_state=seed)
    greedy, randomised = (1 - cross_val_score(one, features, codes, cv=halves).mean() for one in landmarks)
    return bool(greedy < LANDMARK_ERRORS * randomised)


@dataclass(frozen=True)
class GradientBoosting(Learner):
    """scikit-learn's histogram gradient boosting. Its scores are what the trees add to the priors' logits."""

    max_iter: int = 40
    learning_rate: float = 0.25
    max_leaf_nodes: int = 12

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit | None:
        if len(target.known) < MIN_LABELS or target.n_classes > MAX_CLASSES:
            return None
        points, rng = views.points, np.random.default_rng(views.seed)
        kept = points.take(target.known).most_frequent(SPARSE_FEATURES)
        used = np.flatnonzero(np.r_[~views.encoder.is_vector, np.ones(len(kept), bool)])

        def examples(labels: Target, limit: int) -> tuple[Array, Array]:
            rows = some_labelled(labels, limit, np.random.default_rng(views.seed))
            return points.take(rows).array(kept)[:, used], labels.codes[rows]

        def model(labels: Target) -> TreeEnsemble:
            trees = self.boost(*examples(labels, MAX_LABELS), used, target.n_classes)
            return TreeEnsemble.of(trees, kept, np.zeros(target.n_classes, np.float32))

        seed = int(rng.integers(1 << 31))
        if not (
            0 < len(used) * target.n_classes <= MAX_HISTOGRAMS
            and follows_rules(*examples(target, LANDMARK_LABELS), seed)
        ):
            return None
        # Side by side, each on one thread of OpenMP, whose sums would else depend on the number of cores.
        whole, *by_fold = in_parallel(model, [target, *(rest for rest, _ in folds)])
        return Fit(
            whole, np.vstack([one.predict(points.take(rows)) for one, rows in zip(by_fold, folds.groups, strict=True)])
        )

    def boost(self, features: Array, codes: Array, used: Array, n_classes: int) -> list[Tree]:
        from sklearn.ensemble import HistGradientBoostingClassifier  # slow to import

        booster = HistGradientBoostingClassifier(
            max_iter=self.max_iter,
            learning_rate=self.learning_rate,
            max_leaf_nodes=self.max_leaf_nodes,
            min_samples_leaf=5,
            l2_regularization=1.0,
            early_stopping=False,
            random_state=0,
        ).fit(features, codes)
        # Each round has a tree for every class, or of two classes one for the second. They have no public form.
        return [
            _as_arrays(tree.nodes, used, code, n_classes)
            for trees in booster._predictors
            for tree, code in zip(trees, booster.classes_[-len(trees) :], strict=True)
        ]


def _as_arrays(nodes: Any, used: Array, code: int, n_classes: int) -> Tree:
    is_leaf = nodes["is_leaf"].astype(bool)
    children = np.where(is_leaf[:, None], LEAF, np.column_stack([nodes["left"], nodes["right"]]).astype(np.int32))
    entries = nodes["value"][is_leaf].astype(np.float32), np.full(is_leaf.sum(), code), np.r_[0, is_leaf.cumsum()]
    return Tree(
        children, used[nodes["feature_idx"]], nodes["num_threshold"], csr_array(entries, (len(nodes), n_classes))
    )
