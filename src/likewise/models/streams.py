"""Estimators that learn from rows in arrival order, in fixed memory."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.graphs.kassociated import MAX_K
from likewise.methods.active.stream import margins, query_batch
from likewise.methods.online.classifier import (
    CHUNK_SIZE,
    FORGETTING_FACTOR,
    LEARNING_RATE,
    OnlineClassifier,
    OnlineLearner,
)
from likewise.methods.online.kaoginc import MAX_AGE, IncrementalKAOG
from likewise.methods.online.knn_lda import N_NEIGHBORS, SHORTEST_WINDOW, KnnLdaEnsemble
from likewise.methods.online.window import MAX_MEMORY, MEMORY
from likewise.models.base import Interval, TableEstimator, read_labels
from likewise.table.stream_schema import StreamSchema
from likewise.table.target_screening import MAX_CLASSES


class StreamEstimator(ClassifierMixin, TableEstimator):
    """What the stream estimators share. A class, a category or a column may first appear at any time."""

    random_state: Any
    chunk_size: int
    classes_: Array
    _code_of: dict[Any, int]
    _classifier: OnlineClassifier
    _stream_schema: StreamSchema
    _intervals = TableEstimator._intervals | {
        **dict.fromkeys(("chunk_size", "memory"), Interval(1, MAX_MEMORY)),
        "max_k": Interval(1, MAX_K),
        "learning_rate": Interval(0, whole=False),
        "forgetting_factor": Interval(0, 1, whole=False),
    }

    def _learner(self) -> OnlineLearner:
        """The method with this estimator's parameters."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_classifier")

    def fit(self, X: Any, y: Any) -> Self:
        """Forget everything, and learn these rows as a stream, first row first."""
        if y is not None and not len(read_labels(y, len(np.asarray(y, object)))[0]):
            raise InputError("y has no labels; at least one is needed. partial_fit takes rows without any.")
        self.__dict__.pop("_classifier", None)
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn the next rows. None and NaN in `y` are unlabelled. `classes` need not be given."""
        first = not self.__sklearn_is_fitted__()
        cells = self._cells(X, first=first)
        if first:
            self._check_parameters()
            classifier = OnlineClassifier(self._learner(), chunk_size=self.chunk_size)
            kinds = {name: kind.value for name, kind in self._asked_kinds(cells).items()}
            columns, code_of = StreamSchema(typed=True, kinds=kinds, encoders=self._encoders()), {}
        else:
            classifier, columns, code_of = self._classifier, self._stream_schema, dict(self._code_of)
        codes = _encode_labels(y, len(cells), code_of)
        for chunk in columns.chunks(cells, codes, classifier.chunk_size) if len(cells) else ():
            classifier.learn(chunk)
        if first or classes is not None or len(code_of) > len(self._code_of):
            named = [*code_of, *(() if first else self.classes_), *(() if classes is None else classes)]
            self.classes_ = read_labels(named, len(named))[0] if named else np.zeros(0, object)
            self._class_positions = pd.Index(self.classes_).get_indexer(list(code_of))
        self._classifier, self._stream_schema, self._code_of = classifier, columns, code_of
        self.schema_, self.n_samples_seen_ = columns.schema, columns.n_rows
        return self

    def predict_proba(self, X: Any) -> Array:
        """Rows × `classes_`. Predicting changes nothing in the model."""
        check_is_fitted(self)
        cells = self._cells(X, first=False)
        proba = np.full((len(cells), len(self.classes_)), 0.0 if self._code_of else 1 / max(len(self.classes_), 1))
        proba[:, self._class_positions] = self._classifier.predict_proba(self._stream_schema.read(cells), len(cells))
        return proba

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class, or None until a label has been seen."""
        proba = self.predict_proba(X)
        return np.asarray(self.classes_[proba.argmax(axis=1)] if len(self.classes_) else np.full(len(proba), None))

    def ask(self, X: Any, n: int) -> Array:
        """The positions of the `n` rows most worth a label. It works before anything is learned, too."""
        if n < 0:
            raise InputError(f"n is the number of rows to label, so it cannot be {n}.")
        fitted = self.__sklearn_is_fitted__()
        margin = margins(self.predict_proba(X)) if fitted else np.zeros(len(X))
        seed = check_random_state(self.random_state).randint(2**31 - 1), self.n_samples_seen_ if fitted else 0
        return query_batch(margin, n, np.random.default_rng(seed))


class StreamClassifier(StreamEstimator):
    """Nearest neighbours and linear discriminants on nested sliding windows, for a stream whose concept drifts.

    The windows hold the newest `memory` labelled rows, half as many, and so on down to 12. Their experts are combined
    by Hedge, the exponentially weighted average [1]_, so short windows take over after a drift and long ones win back
    a steady concept, as in [2]_. X is a mixed frame or a dense array, and may have empty cells.

    Parameters
    ----------
    random_state : int, RandomState or None, default=0
        Used by `ask` alone.
    memory : int, default=3200
        The labelled rows in the longest window, from 12 to 4096.
    n_neighbors : int, default=12
        The neighbours that vote in each window, weighted by 1 / distance⁴.
    learning_rate : float, default=0.15
        An expert's weight is proportional to exp(-learning_rate · its Brier loss). At 0 all count the same.
    forgetting_factor : float, default=0.8
        The fraction of an expert's loss that is left after 50 rows, from 0 to 1. At 1 nothing is forgotten.
    chunk_size : int, default=50
        A longer batch is learned in chunks of this many rows, at most 4096.
    $kinds
    $models

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes so far, sorted.
    $columns
    n_samples_seen_ : int
        The rows learned, with or without a label.

    References
    ----------
    .. [1] Y. Freund and R. E. Schapire, "A decision-theoretic generalization of on-line learning and an application
       to boosting", Journal of Computer and System Sciences 55, 1997.
    .. [2] V. Losing, B. Hammer and H. Wersing, "KNN classifier with self adjusting memory for heterogeneous concept
       drift", ICDM, 2016.

    Examples
    --------
    >>> model = StreamClassifier().partial_fit([[0.0], [1.0], [9.0]], ["low", None, "high"])
    >>> model.partial_fit([[5.0]], ["middle"]).predict([[0.5], [5.0]]).tolist()
    ['low', 'middle']
    """

    _intervals = StreamEstimator._intervals | {"memory": Interval(SHORTEST_WINDOW, MAX_MEMORY)}

    def __init__(
        self,
        random_state: Any = 0,
        *,
        memory: int = MEMORY,
        n_neighbors: int = N_NEIGHBORS,
        learning_rate: float = LEARNING_RATE,
        forgetting_factor: float = FORGETTING_FACTOR,
        chunk_size: int = CHUNK_SIZE,
        kinds: Mapping[Any, str] | None = None,
        text_model: str | None = None,
        image_model: str | None = None,
    ) -> None:
        self.random_state, self.chunk_size, self.kinds = random_state, chunk_size, kinds
        self.memory, self.n_neighbors, self.text_model, self.image_model = memory, n_neighbors, text_model, image_model
        self.learning_rate, self.forgetting_factor = learning_rate, forgetting_factor

    def _learner(self) -> OnlineLearner:
        return KnnLdaEnsemble(self.memory, self.n_neighbors, self.learning_rate, self.forgetting_factor)


class KAOGINC(StreamEstimator):
    """The incremental K-associated optimal graph [1]_.

    Each chunk adds the components of its own optimal graph, and those that long win no vote are dropped. X is a mixed
    frame or a dense array, and may have empty cells.

    Parameters
    ----------
    semi_supervised : bool, default=False
        KAOGINCSSL [2]_: a chunk's unlabelled rows are first labelled by KAOGSS, and are kept too.
    random_state : int, RandomState or None, default=0
        Used by `ask` alone.
    memory : int, default=3200
        The most rows that the graph keeps, up to 4096. The oldest go first.
    max_age : int, default=1000
        A component is dropped after this many rows with no part in a winning vote.
    max_k : int, default=30
        The largest K that a chunk's optimal graph tries, up to 30.
    chunk_size : int, default=50
        A longer batch is learned in chunks of this many rows, at most 4096. Each gives one optimal graph.
    $kinds

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes so far, sorted.
    $columns
    n_samples_seen_ : int
        The rows learned, with or without a label.

    References
    ----------
    .. [1] J. R. Bertini Jr., L. Zhao and A. A. Lopes, "An incremental learning algorithm based on the K-associated
       graph for non-stationary data classification", Information Sciences 246, 2013.
    .. [2] J. R. Bertini Jr., A. A. Lopes and L. Zhao, "Partially labeled data stream classification with the
       semi-supervised K-associated graph", Journal of the Brazilian Computer Society 18, 2012.

    Examples
    --------
    >>> KAOGINC().partial_fit([[0.0], [1.0], [8.0], [9.0]], ["low", "low", "high", "high"]).predict([[7.0]]).tolist()
    ['high']
    """

    def __init__(
        self,
        semi_supervised: bool = False,
        random_state: Any = 0,
        *,
        memory: int = MEMORY,
        max_age: int = MAX_AGE,
        max_k: int = MAX_K,
        chunk_size: int = CHUNK_SIZE,
        kinds: Mapping[Any, str] | None = None,
    ) -> None:
        self.random_state, self.chunk_size, self.kinds = random_state, chunk_size, kinds
        self.semi_supervised, self.memory, self.max_age, self.max_k = semi_supervised, memory, max_age, max_k

    def _learner(self) -> OnlineLearner:
        return IncrementalKAOG(bool(self.semi_supervised), self.memory, self.max_age, self.max_k)


def _encode_labels(y: Any, rows: int, code_of: dict[Any, int]) -> Array:
    """Each label's code, or -1. New classes are added to `code_of`."""
    if isinstance(y, np.ndarray | pd.Series) and y.shape == (rows,):
        with suppress(KeyError, TypeError):  # labels that have all been seen before need no checking
            return np.array([-1 if label is None else code_of[label] for label in y.tolist()], np.int32)
    found, target = read_labels(y, rows)
    codes = np.full(rows, -1, np.int32)
    codes[target.known] = [code_of.setdefault(label, len(code_of)) for label in found[target.codes[target.known]]]
    if len(code_of) > MAX_CLASSES:
        raise InputError(f"y has more than {MAX_CLASSES:,} different values, so it is not a column of classes.")
    return codes
