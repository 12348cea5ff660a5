"""What every estimator shares: checking its parameters, reading X as typed columns, and y as labels."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from inspect import cleandoc, signature
from numbers import Integral, Real
from string import Template
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.table.columns import Column, Kind
from likewise.table.encoding import NO_MODEL, Encoders
from likewise.table.schema import Schema, asked_kinds
from likewise.table.target import Target

# What a docstring's $name stands for.
_SHARED_DOCS = {
    "kinds": """kinds : dict, default=None
        The kinds of some columns, by name or position, such as ``{"zip": "category"}``. The others' are detected. An
        "id" or "ignored" column is no evidence, and nor is one that is detected as an id or a row number.""",
    "models": """text_model : str, default=None
        The pretrained encoder of text: a name on the Hugging Face hub, a folder, or "none". None is likewise's
        default, which is fetched once, and only for an X that has text.
    image_model : str, default=None
        The same for pictures.""",
    "form": """form : {"default", "published"}, default="default"
        The form that measures best, or the method as its authors wrote it.""",
    "calibration": """cv : int, default=None
        The folds on which the probabilities are calibrated. None is 5.
    random_state : int, RandomState instance or None, default=0
        Draws the folds.""",
    "transduction": """classes_ : ndarray of shape (n_classes,)
    transduction_ : ndarray of shape (n_samples,)
        The class of each fitted row, given or predicted.
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        Their calibrated probabilities.""",
    "columns": """schema_ : Schema
        What each column was taken for.
    n_features_in_ : int
        The number of columns in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.""",
}


@dataclass(frozen=True)
class Interval:
    """The values that a parameter may take. With `strict`, neither end is among them."""

    low: float
    high: float = math.inf
    whole: bool = True
    strict: bool = False

    def check(self, name: str, value: Any) -> None:
        numeric = isinstance(value, Integral if self.whole else Real) and math.isfinite(value)
        if not (numeric and self.low <= value <= self.high) or (self.strict and value in (self.low, self.high)):
            words = ("above", "between", "and") if self.strict else ("of at least", "from", "to")
            bounds = f"{words[1]} {self.low:,} {words[2]} {self.high:,}"
            bounds = bounds if self.high < math.inf else f"{words[0]} {self.low:,}"
            raise InputError(f"{name} must be a {'whole ' * self.whole}number {bounds}, not {value!r}.")


_INTERVALS = {
    **dict.fromkeys(("n_estimators", "n_neighbors", "steps", "rounds", "runs"), Interval(1)),
    **dict.fromkeys(("max_features", "max_samples", "max_age"), Interval(1)),
    **dict.fromkeys(("cv", "n_rounds", "n_bins", "parts"), Interval(2)),
    **dict.fromkeys(("alpha", "kernel_alpha", "sharpness", "threshold"), Interval(0, whole=False, strict=True)),
    "damping": Interval(0, 1, whole=False, strict=True),
    "intervals": Interval(2, 256),
}


class TableEstimator(BaseEstimator):
    """An estimator whose X is a mixed frame or an array, with empty cells.

    A frame's columns are found by name, and an array's by position.
    """

    schema_: Schema
    kinds: Mapping[Any, str] | None
    _intervals: ClassVar[dict[str, Interval]] = _INTERVALS

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__doc__ = cls.__doc__ and Template(cleandoc(cls.__doc__)).safe_substitute(
            {name: text.replace("\n    ", "\n") for name, text in _SHARED_DOCS.items()}
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _check_parameters(self) -> None:
        """A parameter whose default is None may be None."""
        for name, parameter in signature(type(self)).parameters.items():
            value = getattr(self, name)
            if name in self._intervals and not (value is None and parameter.default is None):
                self._intervals[name].check(name, value)

    def _fit_columns(self, X: Any) -> list[Column]:
        """Learn the columns' kinds, and read them."""
        cells = self._cells(X, first=True)
        self.schema_ = self._fit_schema(cells)
        return self.schema_.read(cells)

    def _fit_schema(self, cells: pd.DataFrame) -> Schema:
        """A constant column stays, since later rows may vary. So does an id, if X has nothing else."""
        kinds = self._asked_kinds(cells)
        schema = Schema.fit(cells, kinds=kinds)
        aside = [field for field in schema.fields if not field.is_evidence and field.name not in kinds]
        if kept := [field.name for field in aside if field.kind is Kind.IGNORED or not schema.evidence]:
            schema = schema.with_fields(Schema.fit(cells[kept], screen=False).fields)
        schema = self._encoders().fit(schema, cells, kinds)[0]
        if not schema.evidence:
            raise InputError("kinds sets every column of X aside; at least one is needed.")
        return schema

    def _encoders(self) -> Encoders:
        """Only an estimator with such parameters uses pretrained models."""
        return Encoders(getattr(self, "text_model", NO_MODEL), getattr(self, "image_model", NO_MODEL))

    def _asked_kinds(self, cells: pd.DataFrame) -> dict[str, Kind]:
        """`kinds` names a column by its name or by its position."""
        if not isinstance(self.kinds, Mapping | None):
            raise InputError(f"kinds is a dictionary such as {{'zip': 'category'}}, not {self.kinds!r}.")
        names = dict(enumerate(cells.columns.tolist()))
        named = {names.get(key, str(key)): kind for key, kind in (self.kinds or {}).items()}
        return asked_kinds(named, cells.columns.tolist())

    def _columns(self, X: Any, *, widen: bool = False) -> list[Column]:
        """Read later rows. `widen` adds their new categories to the schema."""
        check_is_fitted(self, "schema_")
        cells = self._cells(X, first=False)
        if widen:
            self.schema_ = self.schema_.widened(cells)
        return self.schema_.read(cells)

    def _cells(self, X: Any, *, first: bool) -> pd.DataFrame:
        if hasattr(X, "to_arrow") and hasattr(X, "columns"):
            X = X.to_arrow().to_pandas()
        if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns.tolist()):
            if first and not X.size:
                raise InputError(f"X has {len(X)} rows and {X.shape[1]} columns; at least one of each is needed.")
            if first or not hasattr(self, "feature_names_in_"):
                validate_data(self, X, reset=first, skip_check_array=True)
            if hasattr(self, "feature_names_in_"):
                return X
        elif isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=first, skip_check_array=True)
        else:
            # A list of mixed values would otherwise become an array of strings.
            X = np.array(X, object) if isinstance(X, list) else X
            X = pd.DataFrame(validate_data(self, X, reset=first, dtype=None, ensure_all_finite="allow-nan"))
            X = X.infer_objects()
        return X.set_axis(getattr(self, "feature_names_in_", [f"x{at}" for at in range(X.shape[1])]), axis=1)


def read_labels(y: Any, rows: int, *, minus_one_unlabelled: bool = False) -> tuple[Array, Target]:
    """The sorted classes, and each row's code among them. None and NaN are unlabelled."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, pd.Series) and not isinstance(y.dtype, np.dtype):
        y = y.to_numpy(object)
    values = column_or_1d(np.array(y, object) if isinstance(y, list | tuple) else np.asarray(y), warn=True)
    if len(values) != rows:
        raise InputError(f"X has {rows:,} rows but y has {len(values):,}; they must be equally long.")
    known = ~pd.isna(values)
    if minus_one_unlabelled and values.dtype.kind in "ifO":
        known[known] = values[known] != -1
    given = pd.Series(values[known]).infer_objects().to_numpy() if values.dtype == object else values[known]
    if given.dtype.kind == "f":
        assert_all_finite(given, input_name="y")
        check_classification_targets(given)
    codes = np.full(rows, -1, np.int32)
    codes[known], classes = pd.factorize(given, sort=True)
    return np.asarray(classes, given.dtype), Target(codes, tuple(map(str, classes)))
