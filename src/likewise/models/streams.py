"""Estimators that learn from rows in arrival order, in fixed memory."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.methods.streams.asking import margins, worth_asking
from likewise.methods.streams.learner import Learner
from likewise.models.base import TableEstimator, read_labels
from likewise.table.classes import MOST_CLASSES


class StreamEstimator(ClassifierMixin, TableEstimator):
    """What the stream estimators share. A class, a category or a column may first appear at any time."""

    random_state: Any
    learner_: Learner
    classes_: Array
    _code_of: dict[Any, int]

    def _method(self) -> str:
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "learner_")

    def fit(self, X: Any, y: Any) -> Self:
        """Forget everything, and learn these rows as a stream, first row first."""
        if y is not None and not len(read_labels(y, len(np.asarray(y, object)))[0]):
            raise InputError("y has no labels; at least one is needed. partial_fit takes rows without any.")
        self.__dict__.pop("learner_", None)
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn the next rows. None and NaN in `y` are unlabelled. `classes` need not be given."""
        first = not self.__sklearn_is_fitted__()
        cells = self._cells(X, first=first)
        learner, code_of = (Learner(self._method()), {}) if first else (self.learner_, dict(self._code_of))
        codes = _coded(y, len(cells), code_of)
        if len(cells):
            learner.learn(cells, codes)
        if first or classes is not None or len(code_of) > len(self._code_of):
            named = [*code_of, *(() if first else self.classes_), *(() if classes is None else classes)]
            self.classes_ = read_labels(named, len(named))[0] if named else np.zeros(0, object)
            self._places = pd.Index(self.classes_).get_indexer(list(code_of))
        self.learner_, self._code_of, self.schema_ = learner, code_of, learner.schema
        return self

    def predict_proba(self, X: Any) -> Array:
        """Rows × `classes_`. Predicting changes nothing in the model."""
        check_is_fitted(self)
        cells = self._cells(X, first=False)
        proba = np.full((len(cells), len(self.classes_)), 0.0 if self._code_of else 1 / max(len(self.classes_), 1))
        proba[:, self._places] = self.learner_.proba(self.learner_.read(cells), len(cells))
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
        seed = check_random_state(self.random_state).randint(2**31 - 1), self.learner_.rows if fitted else 0
        return worth_asking(margin, n, np.random.default_rng(seed))


class StreamClassifier(StreamEstimator):
    """Nearest-neighbour experts with short and long memories, mixed by their recent loss.

    `random_state` is used by `ask` alone.

    >>> model = StreamClassifier().partial_fit([[0.0], [1.0], [9.0]], ["low", None, "high"])
    >>> model.partial_fit([[5.0]], ["middle"]).predict([[0.5], [5.0]]).tolist()
    ['low', 'middle']
    """

    def __init__(self, random_state: Any = 0) -> None:
        self.random_state = random_state

    def _method(self) -> str:
        return "auto"


class KAOGINC(StreamEstimator):
    """The incremental K-associated optimal graph: each chunk adds components, and those that win no vote are dropped.

    With `semi_supervised` it is KAOGINCSSL, which first labels a chunk's unlabelled rows by KAOGSS and keeps them too.
    `random_state` is used by `ask` alone.

    >>> KAOGINC().partial_fit([[0.0], [1.0], [8.0], [9.0]], ["low", "low", "high", "high"]).predict([[7.0]]).tolist()
    ['high']
    """

    def __init__(self, semi_supervised: bool = False, random_state: Any = 0) -> None:
        self.semi_supervised = semi_supervised
        self.random_state = random_state

    def _method(self) -> str:
        return "kaogincssl" if self.semi_supervised else "kaoginc"


def _coded(y: Any, rows: int, code_of: dict[Any, int]) -> Array:
    """Each label's code, or -1. New classes are added to `code_of`."""
    if isinstance(y, np.ndarray | pd.Series) and y.shape == (rows,):
        with suppress(KeyError, TypeError):  # labels that have all been seen before need no checking
            return np.array([-1 if label is None else code_of[label] for label in y.tolist()], np.int32)
    found, labels = read_labels(y, rows)
    codes = np.full(rows, -1, np.int32)
    codes[labels.known] = [code_of.setdefault(label, len(code_of)) for label in found[labels.codes[labels.known]]]
    if len(code_of) > MOST_CLASSES:
        raise InputError(f"y has more than {MOST_CLASSES:,} different values, so it is not a column of classes.")
    return codes
