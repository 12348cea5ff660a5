"""Transformers that fill empty cells and replace wrong ones."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from likewise.arrays import Array
from likewise.catalog import FORMS, check_choice
from likewise.errors import InputError
from likewise.methods.repair import abdg
from likewise.methods.repair.cells import Cells, Variable
from likewise.methods.repair.chain import MAX_SAMPLES, Chain, Settings
from likewise.methods.repair.impute import Baseline, Predictor, fit_imputer, run_chain
from likewise.methods.repair.naive_bayes import MAX_FEATURES
from likewise.methods.repair.neighbours import N_NEIGHBOURS
from likewise.models.base import TableEstimator, read_labels
from likewise.parallel import in_parallel
from likewise.table.cells import Change, changed
from likewise.table.columns import Categories, Column, Kind, Numbers
from likewise.table.names import find_column
from likewise.table.opening import open_sheet
from likewise.table.schema import Schema
from likewise.table.target import Target

# A column's index, some of its rows, and their new values.
NewValues: TypeAlias = tuple[int, Array, Array]


class RepairTransformer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Changes cells of numbers, categories and dates, and passes the other columns through.

    The output has the columns of `fit`, in that order. A frame keeps its index and dtypes, and an array stays an array.
    """

    random_state: Any

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn how the columns of X go together. Only `form="published"` reads y."""
        self._check_parameters()
        columns = [column for column in _changeable(self._fit_columns(X)) if not column.empty.all()]
        if not columns:
            raise InputError("X has no column of numbers, categories or dates.")
        self._seed = int(check_random_state(self.random_state).randint(1 << 31))
        self._variables = tuple(Variable.fit(column, self._n_intervals()) for column in columns)
        self._fit(Cells.read(self._variables, columns), y)
        return self

    def transform(self, X: Any) -> Any:
        """Repair any rows that have the columns of `fit`."""
        return self._transform(X, None)

    def _transform(self, X: Any, y: Any) -> Any:
        check_is_fitted(self, "schema_")
        frame, names = self._cells(X, first=False), [field.name for field in self.schema_.fields]
        labels = [name if name in frame else find_column(name, frame, "X had it in fit") for name in names]
        frame = frame[labels].set_axis(names, axis=1)
        return self._as_output(changed(frame, self._changes(frame, y)), X, labels)

    def _changes(self, frame: pd.DataFrame, y: Any) -> Iterator[Change]:
        columns = {column.name: column for column in _changeable(self.schema_.read(frame))}
        cells = Cells.read(self._variables, [columns[variable.name] for variable in self._variables])
        for column, rows, values in self._new_values(frame, cells, y):
            if len(rows):
                variable = self._variables[column]
                yield self.schema_[variable.name].change(rows, variable.decode(values), frame[variable.name])

    def _as_output(self, frame: pd.DataFrame, X: Any, labels: list[str]) -> Any:
        """The container that came in, or a frame for `set_output`, which would lose the dtypes of anything else."""
        output = getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
        if not hasattr(X, "columns"):
            return frame.to_numpy() if output == "default" else frame
        by_name = hasattr(self, "feature_names_in_") and all(isinstance(name, str) for name in X.columns)
        if isinstance(X, pd.DataFrame) or output == "pandas":
            return frame if by_name else frame.set_axis(X.columns, axis=1)
        if not by_name:
            return open_sheet(X).native(frame.set_axis(X.columns, axis=1))
        return open_sheet(X[labels].rename(dict(zip(labels, frame.columns, strict=True)))).native(frame)

    def _n_intervals(self) -> int | None:
        return None

    def _fit(self, cells: Cells, y: Any) -> None:
        raise NotImplementedError

    def _new_values(self, frame: pd.DataFrame, cells: Cells, y: Any) -> list[NewValues]:
        raise NotImplementedError


class ImputingTransformer(RepairTransformer):
    """Also fills the columns that have no predictor: ids with their median or mode, and empty numbers with 0."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn how the columns of X go together. Only `form="published"` reads y."""
        super().fit(X, y)
        frame, predicted = self._cells(X, first=False), {variable.name for variable in self._variables}
        fields = [field for field in self.schema_.fields if field.name not in predicted and field.why != "as asked"]
        names = [field.name for field in fields if field.kind in (Kind.ID, Kind.NUMBER)]
        self._constant_schema, self._constants = Schema.fit(frame[names], screen=False), dict[str, Array]()
        for column in _changeable(self._constant_schema.read(frame)):
            variable = Variable.fit(column)
            known = variable.encode(column)[~column.empty]
            self._constants[column.name] = variable.decode(
                np.array([Baseline(variable, known).value if len(known) else 0])
            )
        return self

    def _changes(self, frame: pd.DataFrame, y: Any) -> Iterator[Change]:
        yield from super()._changes(frame, y)
        for name, value in self._constants.items():
            if len(rows := np.flatnonzero(self._constant_schema.truly_empty(frame, name))):
                yield self._constant_schema[name].change(rows, value.repeat(len(rows)), frame[name])

    def _missing(self, frame: pd.DataFrame) -> list[Array]:
        """The rows to fill in each variable. A category that `fit` did not see is no evidence, but stays."""
        return [np.flatnonzero(self.schema_.truly_empty(frame, variable.name)) for variable in self._variables]


class LikewiseImputer(ImputingTransformer):
    """Fill each empty cell from the rest of its row, as `likewise.impute` does.

    Each column is predicted by a stack [1]_ of nearest neighbours, ridge regression, naive Bayes and functional
    dependencies. They learn from a sample of the rows of `fit`, completed by chained equations [2]_. A row's values do
    not depend on the rows that it is transformed with.

    Sets, texts and vectors pass through. Ids and row numbers are no evidence, and get their median or mode. A number
    column that was empty in `fit` gets 0. The output has the columns of `fit`, in that order.

    Parameters
    ----------
    n_neighbors : int, default=48
        The similar rows that vote, and that the local regression is fitted on.
    max_features : int, default=40
        The most columns that one column is predicted from. In a wider table the most correlated are taken.
    max_samples : int, default=5000
        The size of the sample of rows. A table of more than 100 columns gets a smaller one.
    n_rounds : int, default=None
        Rounds of chained equations, 2 or more. None means 3 for up to 120,000 cells, and else 2.
    $kinds
    random_state : int, RandomState or None, default=0
        Draws the sample.

    Attributes
    ----------
    errors_ : dict
        For each column, the mean leave-one-out error on known cells: a distance, or the share of wrong categories.
    $columns

    References
    ----------
    .. [1] D. H. Wolpert, "Stacked generalization", Neural Networks 5, 1992.
    .. [2] S. van Buuren, "Multiple imputation of discrete and continuous data by fully conditional specification",
       Statistical Methods in Medical Research 16, 2007.

    Examples
    --------
    >>> X = pd.DataFrame({"mass": [3.1, 3.3, 3.2, 8.0, 8.4, 8.1] * 4, "size": list("SSSLLL" * 4)})
    >>> LikewiseImputer().fit(X).transform(pd.DataFrame({"mass": [8.2], "size": [None]})).values.tolist()
    [[8.2, 'L']]
    """

    def __init__(
        self,
        *,
        n_neighbors: int = N_NEIGHBOURS,
        max_features: int = MAX_FEATURES,
        max_samples: int = MAX_SAMPLES,
        n_rounds: int | None = None,
        kinds: Mapping[Any, str] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_neighbors, self.max_features, self.max_samples = n_neighbors, max_features, max_samples
        self.n_rounds, self.kinds, self.random_state = n_rounds, kinds, random_state

    @property
    def errors_(self) -> dict[str, float]:
        check_is_fitted(self, "schema_")
        return {one.name: self._imputers[column].validation.error for column, one in enumerate(self._variables)}

    def _fit(self, cells: Cells, y: Any) -> None:
        self._fences, columns = cells.fences(), range(len(cells.variables))
        settings = Settings(self.n_neighbors, self.max_features, self.max_samples, np.float64)
        run_chain(chain := Chain(cells.within(self._fences), self._seed, settings), columns, self.n_rounds)
        self._imputers = list(chain.map(partial(fit_imputer, chain), columns))

    def _new_values(self, frame: pd.DataFrame, cells: Cells, y: Any) -> list[NewValues]:
        table, missing = cells.within(self._fences), self._missing(frame)
        imputations = in_parallel(lambda imputer: imputer.impute(table, missing[imputer.column]), self._imputers)
        return [(one.column, one.rows, one.values) for one in imputations]


class AbDGTransformer(RepairTransformer):
    """The default form never reads y. The published one does, and `transform` then predicts each row's class."""

    form: str
    n_bins: int | None
    max_features: int
    sharpness: float

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and repair the same rows. The published form takes their classes from y."""
        return self.fit(X, y)._transform(X, y if self.form == "published" else None)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("form", self.form, FORMS)

    def _n_intervals(self) -> int | None:
        return self.n_bins or (abdg.PUBLISHED_INTERVALS if self.form == "published" else None)

    def _fit(self, cells: Cells, y: Any) -> None:
        if self.form == "published":
            self._graph = abdg.PublishedGraph(cells, _target(y, len(cells)))
        else:
            self._predictors = abdg.fit_graph(cells, range(len(cells.variables)), self.max_features, self.sharpness)


class AbDGImputer(ImputingTransformer, AbDGTransformer):
    """Fill each empty cell with the interval or value that best fits its row in the attribute graph [1]_.

    It is quicker and coarser than `LikewiseImputer`, and treats ids, empty columns and the other kinds alike.

    Parameters
    ----------
    form : {"default", "published"}, default="default"
        The default form is weighted naive Bayes on the graph's edges. The published one reads y, and so writes the
        class into the cells.
    n_bins : int, default=None
        The intervals of a number column. None means 4 to 8 by the number of rows, and 8 in the published form.
    max_features : int, default=40
        In the default form, the most columns that one column is predicted from.
    sharpness : float, default=3.0
        In the default form, how many independent columns the evidence of a row counts for.
    $kinds
    random_state : int, RandomState or None, default=0
        Draws the published form's numbers from their intervals.

    Attributes
    ----------
    $columns

    References
    ----------
    .. [1] J. R. Bertini Jr., M. C. Nicoletti and L. Zhao, "An embedded imputation method via Attribute-based Decision
       Graphs", Expert Systems with Applications 57, 2016.

    Examples
    --------
    >>> X = pd.DataFrame({"sky": ["sun", "rain"] * 5, "ground": ["dry", "wet"] * 4 + ["dry", None]})
    >>> AbDGImputer().fit_transform(X)["ground"].iloc[-1]
    'wet'
    """

    def __init__(
        self,
        *,
        form: str = "default",
        n_bins: int | None = None,
        max_features: int = MAX_FEATURES,
        sharpness: float = abdg.SHARPNESS,
        kinds: Mapping[Any, str] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.form, self.n_bins, self.max_features, self.sharpness = form, n_bins, max_features, sharpness
        self.kinds, self.random_state = kinds, random_state

    def _new_values(self, frame: pd.DataFrame, cells: Cells, y: Any) -> list[NewValues]:
        missing, predictors = self._missing(frame), list[Predictor]()
        if self.form == "published":
            classes, rng = self._graph.classify(cells, _target(y, len(cells))), np.random.default_rng(self._seed)
            predictors += [abdg.PublishedPredictor(column, self._graph, classes, rng) for column in range(len(missing))]
        else:
            predictors += self._predictors
        return [(column, rows, predictors[column].predict(cells, rows).value) for column, rows in enumerate(missing)]


class AbDGCleaner(AbDGTransformer):
    """Replace each cell that the rest of its row speaks against in the attribute graph [1]_.

    Empty cells, ids, sets, texts and vectors pass through. The output has the columns of `fit`, in that order.

    Parameters
    ----------
    form : {"default", "published"}, default="default"
        The default form is weighted naive Bayes on the graph's edges. The published one, CAbDG, reads y, and so writes
        the class into the cells.
    parts : int, default=5
        In the published form, R: the parts of the cells, each of which is inferred from the others.
    runs : int, default=5
        In the published form, T: how often that is repeated.
    threshold : float, default=0.05
        In the default form, a cell is replaced if its row leaves its interval less than this share of its prior.
    n_bins : int, default=None
        The intervals of a number column. None means 4 to 8 by the number of rows, and 8 in the published form.
    max_features : int, default=40
        In the default form, the most columns that one column is predicted from.
    sharpness : float, default=3.0
        In the default form, how many independent columns the evidence of a row counts for.
    $kinds
    random_state : int, RandomState or None, default=0
        Draws the published form's parts, and its numbers from their intervals.

    Attributes
    ----------
    $columns

    References
    ----------
    .. [1] J. R. Bertini Jr., M. C. Nicoletti and L. Zhao, "Attribute-based Decision Graphs: a framework for multiclass
       data classification", Neural Networks 85, 2017. CAbDG is from Bertini's talk of 2018.

    Examples
    --------
    >>> X = pd.DataFrame({"sky": ["sun", "rain"] * 20, "air": ["dry", "wet"] * 20, "ground": ["dry", "wet"] * 20})
    >>> AbDGCleaner().fit(X).transform(X[:1].assign(ground="wet")).values.tolist()
    [['sun', 'dry', 'dry']]
    """

    def __init__(
        self,
        *,
        form: str = "default",
        parts: int = abdg.PARTS,
        runs: int = abdg.RUNS,
        threshold: float = abdg.THRESHOLD,
        n_bins: int | None = None,
        max_features: int = MAX_FEATURES,
        sharpness: float = abdg.SHARPNESS,
        kinds: Mapping[Any, str] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.form, self.parts, self.runs, self.threshold = form, parts, runs, threshold
        self.n_bins, self.max_features, self.sharpness = n_bins, max_features, sharpness
        self.kinds, self.random_state = kinds, random_state

    def _new_values(self, frame: pd.DataFrame, cells: Cells, y: Any) -> list[NewValues]:
        if self.form == "published":
            target, columns = _target(y, len(cells)), range(len(cells.variables))
            fitted = None if target.n_classes else self._graph
            corrections = abdg.clean_as_published(cells, columns, target, self._seed, self.parts, self.runs, fitted)
        else:
            corrections = abdg.clean_by_graph(cells, self._predictors, self.threshold)
        return [(one.column, one.rows, one.values) for one in corrections]


def _changeable(columns: list[Column]) -> list[Numbers | Categories]:
    return [column for column in columns if isinstance(column, Numbers | Categories)]


def _target(y: Any, n_rows: int) -> Target:
    return Target.numbered(np.full(n_rows, -1), 0) if y is None else read_labels(y, n_rows)[1]
