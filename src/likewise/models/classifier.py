"""The stack as a scikit-learn classifier."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array, issparse
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from likewise import progress
from likewise.arrays import Array
from likewise.catalog import check_choice
from likewise.errors import InputError
from likewise.features.items import MIN_TERM_COLUMNS
from likewise.graphs.knn import NEIGHBOURS
from likewise.graphs.operators import normalise_rows
from likewise.graphs.views import Views
from likewise.methods.base import Learner, Transduction
from likewise.methods.ensemble.fitting import fit_stack
from likewise.methods.ensemble.stacking import Stack
from likewise.methods.learners import ridge
from likewise.methods.learners.propagation import NeighbourSpreading
from likewise.methods.learners.trees import ExtraTrees
from likewise.methods.registry import LEARNERS, Setting
from likewise.models.base import Interval, TableEstimator, read_labels
from likewise.table.columns import Column, Kind, Sets
from likewise.table.kinds.base import Field
from likewise.table.schema import Schema
from likewise.table.table import several
from likewise.table.target import Target


class StackEstimator(ClassifierMixin, TableEstimator):
    """A classifier that fits a `Stack` of the learners that `_learners` gives. X may also be a sparse matrix."""

    random_state: Any
    cv: int | None
    classes_: Array
    stack_: Stack
    _method = "auto"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _learners(self, links: bool) -> dict[str, Learner]:
        """Those of the method, each with the estimator's parameters of the same names."""
        parameters = self.get_params()
        setting = Setting(self._method, parameters.get("form", "default"), parameters.get("graph", "auto"))
        return setting.learners(True, links, parameters)

    def _fit_views(self, X: Any, links: Any = None) -> Views:
        self._check_parameters()
        self._terms = _sparse_terms(X) if issparse(X) else np.arange(0)
        columns = self._with_terms(X, first=True) if issparse(X) else self._fit_columns(X)
        size, state = len(columns[0].empty), self.random_state
        seed = state if isinstance(state, Integral) else check_random_state(state).randint(1 << 31)
        return Views(columns, size, None if links is None else _link_matrix(links, size), int(seed))

    def _fit_stack(self, views: Views, target: Target, *, lean: bool = False) -> Transduction | None:
        with progress.listening(None):
            self.stack_, own = fit_stack(
                views, target, self._learners(views.links is not None), lean=lean, folds=self.cv
            )
        return own

    def _views(self, X: Any, *, widen: bool = False) -> Views:
        check_is_fitted(self, "stack_")
        columns = self._with_terms(X, first=False) if issparse(X) or len(self._terms) else self._columns(X, widen=widen)
        return Views(columns, len(columns[0].empty))

    def _with_terms(self, X: Any, *, first: bool) -> list[Column]:
        """The columns of a sparse X. Its terms stay sparse, as one column with several values in a cell."""
        X = csr_array(validate_data(self, X, reset=first, accept_sparse="csr", ensure_all_finite="allow-nan"))
        if first and len(self._terms):  # beside them, the other columns that have a value
            self._dense = np.setdiff1d(X.nonzero()[1], self._terms)
        dense = self._dense if len(self._terms) else np.arange(X.shape[1])
        names = getattr(self, "feature_names_in_", None)
        cells = pd.DataFrame(X[:, dense].toarray(), columns=_names(dense) if names is None else names)
        if first:
            self.schema_ = self._fit_schema(cells) if cells.size else Schema(())
        terms = csr_array(X[:, self._terms], dtype=np.float32)
        terms.data = np.nan_to_num(terms.data)
        terms.eliminate_zeros()
        field = self._terms_field
        return [*self.schema_.read(cells), *([Sets(field.name, terms, field.levels)] if field.levels else [])]

    @property
    def _terms_field(self) -> Field:
        return Field("sparse columns", Kind.SET, levels=_names(self._terms))

    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities. A row's do not depend on the rows that come with it.

        Parameters
        ----------
        X : frame, array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        views = self._views(X)
        with progress.listening(None):
            return normalise_rows(self._probabilities(views))

    def _probabilities(self, views: Views) -> Array:
        return self.stack_.predict(views).probabilities

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class.

        Parameters
        ----------
        X : frame, array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _fit_semi_supervised(self, X: Any, y: Any, links: Any, *, minus_one_unlabelled: bool) -> Views:
        views = self._fit_views(X, links)
        self.classes_, target = read_labels(y, views.size, minus_one_unlabelled=minus_one_unlabelled)
        if target.n_classes < 2:
            raise InputError(f"y has labels of {target.n_classes} class; at least two classes are needed.")
        own, probabilities = self._fit_stack(views, target), target.one_hot()
        if len(target.known) < views.size:
            with progress.listening(None):
                probabilities = self.stack_.predict(views, own).clamped(target).probabilities
        self.label_distributions_ = normalise_rows(probabilities.astype(float))
        self.transduction_ = self.classes_[probabilities.argmax(axis=1)]
        return views


def _names(positions: Array) -> tuple[str, ...]:
    return tuple(f"x{at}" for at in positions)


def _sparse_terms(X: Any) -> Array:
    """The columns of a wide matrix that are zero on most rows but not on all, as in a document-term matrix."""
    if X.ndim != 2:
        return np.arange(0)
    filled = np.bincount(X.nonzero()[1], minlength=X.shape[1])
    mostly_zero = filled < X.shape[0] / 2
    return np.flatnonzero(mostly_zero & (filled > 0) & (mostly_zero.sum() >= MIN_TERM_COLUMNS))


def _link_matrix(links: Any, size: int) -> csr_array:
    """Symmetric, and with no row linked to itself."""
    if not issparse(links):
        pairs = np.asarray(links)
        if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
            raise InputError("links must be a sparse rows × rows matrix, or pairs of row positions.")
        if ((pairs < 0) | (pairs >= size)).any():
            raise InputError(f"links must name rows from 0 to {size - 1:,}.")
        links = csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(size, size)).sign()
    matrix = csr_array(links, dtype=np.float32)
    if matrix.shape != (size, size) or not (matrix.data >= 0).all():
        raise InputError(f"links must be {size:,} × {size:,}, with no negative weight.")
    return csr_array(matrix.maximum(matrix.T) - diags_array(matrix.diagonal()))


class LikewiseClassifier(StackEstimator):
    """The `auto` of `label` and `train`: a stack of trees, ridge models and label spreading, for any mixed table.

    It learns from the unlabelled rows too, whose label is None or NaN. Later rows are scored against the fitted
    neighbour graph, each on its own.

    Parameters
    ----------
    learners : list of str, default=None
        The base learners to stack, by their names in `weights_`. None is all that suit the table.
    n_estimators : int, default=24
        The extra trees that are grown for each fold.
    alpha : float, default=0.3
        The penalty of the linear ridge models, in units of a row's variance.
    kernel_alpha : float, default=0.1
        The penalty of the kernel ridge models.
    n_neighbors : int, default=5
        The neighbours, up to 20, that labels spread to.
    steps : int, default=40
        The steps of that spreading.
    damping : float, default=0.97
        The share of the labels' mass that each step passes on.
    graph : {"auto", "hypergraph", "neighbours"}, default="auto"
        Any but "auto" leaves out the learners on the other graphs.
    cv : int, default=None
        The folds on which the learners are weighed. None is 10, or 5 from 500 labels on.
    $kinds
    $models
    random_state : int, RandomState instance or None, default=0
        Draws the folds, the trees and the sample of a large table.

    Attributes
    ----------
    $transduction
    weights_ : dict
        Each base learner's weight in the stack.
    $columns

    References
    ----------
    D. H. Wolpert, "Stacked generalization", Neural Networks 5, 1992.

    Examples
    --------
    >>> X = pd.DataFrame({"mass": [3.1, 3.3, 3.2, 8.0, 8.4, 8.1], "coat": ["fur"] * 3 + ["wool"] * 3})
    >>> model = LikewiseClassifier().fit(X, ["cat", None, None, "lamb", None, None])
    >>> model.predict(pd.DataFrame({"mass": [7.5], "coat": [None]})).tolist()
    ['lamb']
    """

    _intervals = StackEstimator._intervals | {"n_neighbors": Interval(1, NEIGHBOURS)}

    def __init__(
        self,
        *,
        learners: list[str] | None = None,
        n_estimators: int = ExtraTrees.n_estimators,
        alpha: float = ridge.ALPHA,
        kernel_alpha: float = ridge.KERNEL_ALPHA,
        n_neighbors: int = NeighbourSpreading.n_neighbors,
        steps: int = NeighbourSpreading.steps,
        damping: float = NeighbourSpreading.damping,
        graph: str = "auto",
        cv: int | None = None,
        kinds: Mapping[Any, str] | None = None,
        text_model: str | None = None,
        image_model: str | None = None,
        random_state: Any = 0,
    ) -> None:
        self.learners, self.n_estimators, self.alpha, self.kernel_alpha = learners, n_estimators, alpha, kernel_alpha
        self.n_neighbors, self.steps, self.damping, self.graph = n_neighbors, steps, damping, graph
        self.cv, self.kinds, self.random_state = cv, kinds, random_state
        self.text_model, self.image_model = text_model, image_model

    def _learners(self, links: bool) -> dict[str, Learner]:
        parameters: dict[str, dict[str, Any]] = {
            "extra-trees": {"n_estimators": self.n_estimators},
            **{name: {"alpha": self.alpha} for name in ("ridge", "adaptive-ridge", "high-dimensional-ridge")},
            **{name: {"alpha": self.kernel_alpha} for name in ("kernel-ridge", "graph-kernel-ridge")},
            "neighbour-spreading": {"n_neighbors": self.n_neighbors, "steps": self.steps, "damping": self.damping},
        }
        suitable = Setting(graph=self.graph).learners(True, links)
        for name in (asked := several(self.learners)):
            check_choice("learner", name, {one: "" for one, entry in LEARNERS.items() if entry.stacked})
        chosen = [name for name in suitable if self.learners is None or name in asked]
        return {name: replace(suitable[name], **parameters.get(name, {})) for name in chosen}

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the learners, and weigh them on their out-of-fold scores.

        Parameters
        ----------
        X : frame, array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            None and NaN are unlabelled. -1 is a class like any other.

        Returns
        -------
        self
        """
        self._fit_semi_supervised(X, y, None, minus_one_unlabelled=False)
        self.weights_ = {name: float(weights.sum()) for name, weights in self.stack_.weights.items()}
        return self
