"""Transformers that fill and clean cells by the Attribute-based Decision Graph."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from likewise.arrays import Array
from likewise.catalog import FORMS, check_choice
from likewise.errors import InputError
from likewise.methods.repair.by_graph import GraphRepair
from likewise.methods.repair.cells import Cells
from likewise.methods.repair.published import INTERVALS, PARTS, RUNS, PublishedRepair, mend_as_published
from likewise.models.base import TableEstimator, read_labels
from likewise.table.changes import Change, changed
from likewise.table.columns import Categories, Column, Numbers
from likewise.table.target import Target


class RepairTransformer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """A frame comes back as a frame with the same index, columns and dtypes, and an array as an array.

    The default form never reads `y`. The published one does, and `transform` then guesses each row's class.
    """

    form: str
    random_state: Any

    def fit(self, X: Any, y: Any = None) -> Self:
        check_choice("form", self.form, FORMS)
        columns = _changeable(self._fit_columns(X))
        if not columns:
            raise InputError("X has no column of numbers, categories or dates.")
        cells = Cells.fit(columns, INTERVALS if self.form == "published" else None)
        self._variables, self._seed = cells.variables, int(check_random_state(self.random_state).randint(1 << 31))
        self._wanted = [at for at, column in enumerate(columns) if not column.empty.all()]
        if self.form == "published":
            self._published = PublishedRepair.fit(cells, self._labels(y, len(cells)))
        else:
            self._graph = GraphRepair.fit(cells, self._wanted)
        return self

    def transform(self, X: Any) -> Any:
        return self._repaired(X, None)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.fit(X, y)._repaired(X, y if self.form == "published" else None)

    def _labels(self, y: Any, rows: int) -> Target:
        return Target.numbered(np.full(rows, -1), 0) if y is None else read_labels(y, rows)[1]

    def _repaired(self, X: Any, y: Any) -> Any:
        check_is_fitted(self, "schema_")
        frame = self._cells(X, first=False)
        cells = Cells.read(self._variables, _changeable(self.schema_.read(frame)))
        changes = [
            Change.of(self.schema_[variable.name], rows, variable.decoded(values), frame[variable.name])
            for at, rows, values in self._new_values(frame, cells, self._labels(y, len(cells)))
            if len(rows) and (variable := self._variables[at])
        ]
        repaired = changed(frame, changes)
        if isinstance(X, pd.DataFrame):
            return repaired.set_axis(X.columns, axis=1)
        return type(X)(repaired) if hasattr(X, "to_arrow") else repaired.to_numpy()

    def _new_values(self, frame: pd.DataFrame, cells: Cells, labels: Target) -> list[tuple[int, Array, Array]]:
        """For each variable: the rows to change, and their values."""
        raise NotImplementedError


def _changeable(columns: list[Column]) -> list[Numbers | Categories]:
    return [column for column in columns if isinstance(column, Numbers | Categories)]


class AbDGImputer(RepairTransformer):
    """Fills each empty cell with the interval or value that best fits the rest of its row.

    >>> X = pd.DataFrame({"sky": ["sun", "rain"] * 5, "ground": ["dry", "wet"] * 4 + ["dry", None]})
    >>> AbDGImputer().fit_transform(X)["ground"].iloc[-1]
    'wet'
    """

    def __init__(self, *, form: str = "default", random_state: Any = 0) -> None:
        self.form, self.random_state = form, random_state

    def _new_values(self, frame: pd.DataFrame, cells: Cells, labels: Target) -> list[tuple[int, Array, Array]]:
        holes = {at: np.flatnonzero(self.schema_.truly_empty(frame, self._variables[at].name)) for at in self._wanted}
        if self.form == "default":
            return [(at, rows, self._graph.believe(cells, at, rows).guess) for at, rows in holes.items()]
        model, rng = self._published, np.random.default_rng(self._seed)
        classes = model.classes(cells, labels.codes)
        return [(at, rows, model.believe(cells, classes, at, rows, rng).guess) for at, rows in holes.items()]


class AbDGCleaner(RepairTransformer):
    """Replaces each cell that the rest of its row speaks against. `parts` and `runs` are the published R and T.

    >>> X = pd.DataFrame({"sky": ["sun", "rain"] * 20, "air": ["dry", "wet"] * 20, "ground": ["dry", "wet"] * 20})
    >>> AbDGCleaner().fit(X).transform(X[:1].assign(ground="wet")).values.tolist()
    [['sun', 'dry', 'dry']]
    """

    def __init__(self, *, form: str = "default", parts: int = PARTS, runs: int = RUNS, random_state: Any = 0) -> None:
        self.form, self.parts, self.runs, self.random_state = form, parts, runs, random_state

    def _new_values(self, frame: pd.DataFrame, cells: Cells, labels: Target) -> list[tuple[int, Array, Array]]:
        if self.form == "default":
            mendings = self._graph.mendings(cells)
        elif self.parts < 2 or self.runs < 1:
            raise InputError(f"parts must be 2 or more and runs 1 or more, not {self.parts} and {self.runs}.")
        else:
            fitted = None if labels.n_classes else self._published
            mendings = mend_as_published(cells, self._wanted, labels, self._seed, self.parts, self.runs, fitted)
        return [(mending.at, mending.rows, mending.values) for mending in mendings]
