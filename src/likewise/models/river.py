"""A stream estimator as a river classifier. This is the one module that needs river."""

from typing import Any

import pandas as pd
from river.base import Classifier
from sklearn.base import clone

from likewise.models.streams import StreamClassifier, StreamEstimator


class RiverClassifier(Classifier):
    """A fresh copy of `model`, by default a `StreamClassifier`, that learns after every `chunk` rows.

    >>> from river import evaluate, metrics
    >>> rows = [({"x": at % 10 / 10}, at % 10 > 4) for at in range(60)]
    >>> evaluate.progressive_val_score(rows, RiverClassifier(), metrics.Accuracy())
    Accuracy: 100.00%
    """

    def __init__(self, model: StreamEstimator | None = None, chunk: int = 10) -> None:
        self.model, self.chunk = model, chunk
        self._fitted = StreamClassifier() if model is None else clone(model)
        self._names: dict[str, None] = {}
        self._unlearned: list[tuple[dict[Any, Any], Any]] = []

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        self._unlearned.append((dict(x), y))
        if len(self._unlearned) >= self.chunk:
            rows, labels = zip(*self._unlearned, strict=True)
            self._unlearned = []
            self._names |= dict.fromkeys(str(name) for row in rows for name in row)
            self._fitted.partial_fit(self._frame(*rows), labels)

    def predict_proba_one(self, x: dict[Any, Any], **_: Any) -> dict[Any, float]:
        if not hasattr(self._fitted, "classes_"):
            return {}
        proba = self._fitted.predict_proba(self._frame(x))[0]
        return dict(zip(self._fitted.classes_.tolist(), proba.tolist(), strict=True))

    def _frame(self, *rows: dict[Any, Any]) -> pd.DataFrame:
        """A feature that a row lacks is an empty cell."""
        named = [{str(name): value for name, value in row.items()} for row in rows]
        return pd.DataFrame({name: [row.get(name) for row in named] for name in self._names})
