"""Classifiers that learn from the labelled rows alone: KAOG and AbDG."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.graphs.attribute import class_weights
from likewise.methods.classifier import Calibration, HeldOut, calibration_folds
from likewise.methods.learners.abdg import FINE, Abdg
from likewise.methods.learners.kaog import Kaog
from likewise.methods.training import Classifier, Recipe, train_classifier
from likewise.methods.validation import ENOUGH_HELD_OUT
from likewise.models.base import TableEstimator, read_labels
from likewise.models.weights import edge_weights, vertex_weights
from likewise.table.columns import Column, take
from likewise.table.target import Target


class InductiveEstimator(ClassifierMixin, TableEstimator):
    """A subclass gives its `_recipe`, and has a `random_state`, which deals the folds that calibrate it."""

    random_state: Any

    def _recipe(self) -> Recipe:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """A row whose label is None or NaN is left out."""
        columns = self._fit_columns(X)
        self.classes_, labels = read_labels(y, len(columns[0].empty))
        return self._train(columns, labels)

    def _train(self, columns: list[Column], labels: Target) -> Self:
        if not len(labels.known):
            raise InputError("y has no labels; at least one is needed.")
        folds = calibration_folds(labels, int(check_random_state(self.random_state).randint(1 << 31)))
        self._classifier, (trial,) = train_classifier(columns, labels, self._recipe(), folds)
        self._held = trial.held
        return self

    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities, in the order of `classes_`."""
        columns = self._columns(X)
        return self._classifier.probabilities(columns)

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class KAOGClassifier(InductiveEstimator):
    """The K-associated optimal graph (Bertini, Zhao, Motta and Lopes, 2011), under "hvdm" or "heom".

    `components_` gives each fitted row's component, with that component's K and purity.

    >>> model = KAOGClassifier().fit([[1.0], [1.1], [1.3], [5.0], [5.2]], ["a", "a", "a", "b", "b"])
    >>> model.predict([[4.0]]).tolist(), model.components_["k"].tolist()
    (['b'], [2, 2, 2, 1, 1])
    """

    def __init__(self, metric: str = "hvdm", *, form: str = "default", random_state: Any = 0) -> None:
        self.metric, self.form, self.random_state = metric, form, random_state

    def _recipe(self) -> Recipe:
        return Recipe("kaog", self.form, metric=self.metric)

    @property
    def components_(self) -> pd.DataFrame:
        """A line for each labelled row, by its position in X: its class, component, k and purity."""
        check_is_fitted(self, "classes_")
        model = self._classifier.voters["kaog"]
        assert isinstance(model, Kaog)
        rows = np.flatnonzero(model.vertex_of >= 0)
        graph = model.graph
        by_vertex = {"class": self.classes_[model.codes], "component": graph.component, "k": graph.k}
        return pd.DataFrame(by_vertex | {"purity": graph.purity}).take(model.vertex_of[rows]).set_axis(rows)


class AbDGClassifier(InductiveEstimator):
    """The Attribute-based Decision Graph (Bertini, Nicoletti and Zhao, 2017).

    A "complete" graph joins every two columns, and a "chain" only adjacent ones. Numbers are cut into `intervals`.

    >>> X = pd.DataFrame({"sky": ["sun", "sun", "rain", "rain"], "wind": ["low", "high", "low", "high"]})
    >>> model = AbDGClassifier().fit(X, ["out", "out", "out", "in"])
    >>> model.vertex_weights_.loc[("sky", "rain")].to_dict()
    {'in': 0.5, 'out': 0.5}
    """

    def __init__(
        self, shape: str = "complete", *, form: str = "default", intervals: int = FINE, random_state: Any = 0
    ) -> None:
        self.shape, self.form, self.intervals, self.random_state = shape, form, intervals, random_state

    def _recipe(self) -> Recipe:
        return Recipe("abdg", self.form, shape=self.shape, intervals=self.intervals)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Count more rows. The first call fixes the cuts; new categories and classes may come at any time.

        Later rows are predicted before they are counted, which keeps the probabilities calibrated.
        """
        first = not hasattr(self, "_classifier")
        columns = self._fit_columns(X) if first else self._columns(X, widen=True)
        met, given = read_labels(y, len(columns[0].empty))
        before = met[:0] if first else self.classes_
        named = [part for part in (before, met, np.asarray([] if classes is None else classes)) if len(part)]
        self.classes_ = np.unique(np.concatenate(named)) if named else met
        labels = Target.numbered(np.r_[np.searchsorted(self.classes_, met), -1][given.codes], len(self.classes_))
        if first:
            return self._train(columns, labels)
        model = self._model
        if len(before) < labels.n_classes:
            model = model.grown(columns, labels.n_classes, np.searchsorted(self.classes_, before))
            self._held = HeldOut.none()
        model, newest = model.grown(columns, labels.n_classes), labels.known[-ENOUGH_HELD_OUT:]
        tested = HeldOut.by(model, model.class_counts, take(columns, newest), labels.codes[newest])
        self._held = HeldOut.joined([self._held, tested], last=ENOUGH_HELD_OUT)
        model = model.counted(columns, labels.codes)
        calibration = Calibration.fit(self._held, self._recipe().usual_weights("abdg"))
        self._classifier = Classifier({"abdg": model}, calibration, class_weights(model.class_counts))
        return self

    @property
    def _model(self) -> Abdg:
        check_is_fitted(self, "classes_")
        model = self._classifier.voters["abdg"]
        assert isinstance(model, Abdg)
        return model

    @property
    def vertex_weights_(self) -> pd.DataFrame:
        """Γ = P(class | vertex): a line for each column and interval or value that some row has."""
        return vertex_weights(self._model.graphs[0], self.schema_, self.classes_)

    @property
    def edge_weights_(self) -> pd.DataFrame:
        """Δ = P(class | both vertices): a line for each edge that some row has."""
        return edge_weights(self._model.graphs[0], self.schema_, self.classes_, self.shape)
