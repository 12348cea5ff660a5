"""Estimators that label the unlabelled rows they are fitted on."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state

from likewise import progress
from likewise.arrays import Array
from likewise.errors import InputError
from likewise.graphs.operators import row_shares
from likewise.graphs.views import Views
from likewise.methods.base import Setting
from likewise.methods.labelling import label_rows
from likewise.models.base import TableEstimator, read_labels


class TransductiveEstimator(ClassifierMixin, TableEstimator):
    """A subclass names its method in `_setting`, and has a `random_state`.

    After `fit`, `transduction_` holds every row's class and `label_distributions_` its calibrated probabilities.
    """

    random_state: Any

    def _setting(self) -> Setting:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, links: Any = None) -> Self:
        """An unlabelled row is None, NaN or -1. `links` is a sparse rows × rows matrix, or pairs of row positions."""
        columns = self._fit_columns(X)
        size = len(X) if hasattr(X, "__len__") else len(np.asarray(X))
        self.classes_, labels = read_labels(y, size, minus_one_unlabelled=True)
        if labels.n_classes < 2:
            raise InputError(f"y has labels of {labels.n_classes} class; at least two classes are needed.")
        seed = int(check_random_state(self.random_state).randint(1 << 31))
        self._views = Views(columns, size, None if links is None else _link_matrix(links, size), seed)
        with progress.listening(None):
            labelling = label_rows(self._views, labels, self._setting())
        self.label_distributions_ = row_shares(labelling.probabilities.astype(float))
        self.transduction_ = self.classes_[labelling.codes]
        self._shares = row_shares(labels.counts.astype(float))
        return self

    def predict_proba(self, X: Any) -> Array:
        """For rows that come later: the probabilities of the fitted rows nearest to them."""
        columns = self._columns(X)
        seen = self._views.seeing(columns, len(X) if hasattr(X, "__len__") else len(np.asarray(X)))
        nearby = row_shares(seen.anchors @ self._views.places.means(self.label_distributions_))
        return np.where(seen.empty[:, None], self._shares, nearby)

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


def _link_matrix(links: Any, size: int) -> csr_array:
    if not hasattr(links, "tocsr"):
        pairs = np.asarray(links)
        if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
            raise InputError("links must be a sparse rows × rows matrix, or pairs of row positions.")
        if ((pairs < 0) | (pairs >= size)).any():
            raise InputError(f"links must name rows from 0 to {size - 1:,}.")
        links = csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(size, size)).sign()
    matrix = csr_array(links, dtype=np.float32)
    if matrix.shape != (size, size) or not (matrix.data >= 0).all():
        raise InputError(f"links must be {size:,} × {size:,}, with no negative weight.")
    matrix = matrix.maximum(matrix.T)
    return csr_array(matrix - matrix.multiply(csr_array((np.ones(size, np.float32), (np.arange(size),) * 2))))


class HypergraphPropagation(TransductiveEstimator):
    """Labels spread through the values that rows share (Aishwarya, Dhivya and Ramnandan).

    >>> X = [["red", "round"], ["red", "small"], ["blue", "flat"], ["blue", "large"]]
    >>> HypergraphPropagation().fit(X, ["a", None, "b", None]).transduction_.tolist()
    ['a', 'a', 'b', 'b']
    """

    def __init__(self, *, form: str = "default", graph: str = "auto", random_state: Any = 0) -> None:
        self.form, self.graph, self.random_state = form, graph, random_state

    def _setting(self) -> Setting:
        return Setting("propagation", self.form, self.graph)


class RelaxationLabeling(TransductiveEstimator):
    """Naive Bayes, adjusted by which classes tend to be neighbours. It also suits links that join unlike rows."""

    def __init__(self, *, form: str = "default", graph: str = "auto", random_state: Any = 0) -> None:
        self.form, self.graph, self.random_state = form, graph, random_state

    def _setting(self) -> Setting:
        return Setting("relaxation", self.form, self.graph)


class PoissonLearning(TransductiveEstimator):
    """Poisson learning (Calder, Cook, Thorpe and Slepčev, 2020), made for very few labels."""

    def __init__(self, *, graph: str = "auto", random_state: Any = 0) -> None:
        self.graph, self.random_state = graph, random_state

    def _setting(self) -> Setting:
        return Setting("poisson", graph=self.graph)
