"""`impute`: values for the empty cells that should have one, and the list of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.jobs.base import target_of
from likewise.jobs.repair import PREDICTED_KINDS, Repaired, Scope, check_repair_options, stated
from likewise.methods.repair import abdg
from likewise.methods.repair.cells import Cells
from likewise.methods.repair.errors.sentinels import sentinels
from likewise.methods.repair.gaps import Inapplicable, inapplicable_gaps
from likewise.methods.repair.identities import find_identities
from likewise.methods.repair.impute import Imputation, impute_cells
from likewise.methods.repair.reconciliation import Reconciliation
from likewise.methods.repair.words import predictions_from_words
from likewise.report.impute import LeftEmpty, impute_summary
from likewise.report.repair import imputation_reasons
from likewise.report.summary import Summary
from likewise.table.cells import Change
from likewise.table.columns import Categories, Column, Kind, Numbers, Sets
from likewise.table.opening import Source
from likewise.table.sheet import Sheet
from likewise.table.table import Table, TableOptions

# An id or a text is a key to other columns if it has no more than this share of different values.
MAX_KEY_SHARE = 0.75


@dataclass(frozen=True, eq=False)
class FilledColumn:
    """An `imputation` in the column's own numbers or codes, after any sums were made to hold.

    `equations` names the one that gave each value, if any. Only the cells that are `kept` are written.
    """

    name: str
    imputation: Imputation
    values: Array
    low: Array
    high: Array
    confidence: Array
    equations: Array
    kept: Array


@dataclass(frozen=True, repr=False, eq=False)
class Imputed(Repaired):
    """`cells` are the columns that are evidence."""

    cells: Cells
    columns: list[FilledColumn]
    left_empty: LeftEmpty

    @cached_property
    def changes(self) -> pd.DataFrame:
        """A line for each filled cell. A number lies from `low` to `high` with probability `confidence`."""
        return self._listing(
            self._changes,
            [one.confidence[one.kept] for one in self.columns],
            reason=[self._reasons(one)[one.kept] for one in self.columns],
            low=[self._bounds(one, one.low) for one in self.columns],
            high=[self._bounds(one, one.high) for one in self.columns],
        ).sort_values("row", kind="stable", ignore_index=True)

    @cached_property
    def summary(self) -> Summary:
        filled = [(one.imputation, int(one.kept.sum())) for one in self.columns if one.kept.any()]
        return impute_summary(self.source, self.cells, filled, self.left_empty, self.excluded, self.form)

    @property
    def _beside(self) -> tuple[str, ...]:
        return ("changes",)

    @cached_property
    def _changes(self) -> list[Change]:
        return [self._change(one, one.values) for one in self.columns]

    def _change(self, column: FilledColumn, values: Array) -> Change:
        rows, like = column.imputation.rows[column.kept], self.source.sheet.cells[column.name]
        return self.source.schema[column.name].change(rows, values[column.kept], like)

    def _bounds(self, column: FilledColumn, values: Array) -> Any:
        is_continuous = self.cells.variables[column.imputation.column].is_continuous
        return self._change(column, values).cells.astype(object) if is_continuous else [None] * int(column.kept.sum())

    def _reasons(self, column: FilledColumn) -> Array:
        predicted = imputation_reasons(self.source, self.cells, column.imputation, self.form)
        return np.where(column.equations == "", predicted, "so that " + column.equations)


def impute(
    table: Source | Sheet,
    target: str | None = None,
    *,
    only: str | Sequence[str] | None = None,
    min_confidence: float = 0.0,
    method: str = "auto",
    form: str = "default",
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> Imputed:
    """Fill the empty cells of numbers, categories and dates, but for those that do not apply.

    The `target` is not changed, and no new value depends on it.

    >>> table = pd.DataFrame({"mass": [3.1, 3.3, 3.2, 8.0, 8.4, 8.1] * 4, "size": list("SSSLLL" * 4)})
    >>> table.loc[4, "size"] = None
    >>> impute(table).changes[["row", "column", "new"]].values.tolist()
    [[4, 'size', 'L']]
    """
    check_repair_options(method, form, seed, min_confidence)
    scope = Scope.load(table, target, only, form, options)
    source, columns = scope.source, scope.predictable()
    excluded = scope.excluded(PREDICTED_KINDS) | scope.mostly_empty()
    gaps = {
        one.name: source.schema.truly_empty(source.sheet.cells, one.name, typed=source.sheet.typed)
        for one in columns
        if scope.includes(one.name) and one.empty.any() and not one.empty.all()
    }
    keys, inapplicable, codes = _keys(scope), dict[str, Inapplicable](), dict[str, Array]()
    if form == "default":
        columns, codes = _without_sentinels(columns)
        inapplicable = {} if scope.only else inapplicable_gaps(gaps, [*source.columns, *keys, *_target_column(scope)])
    gaps |= {name: gaps[name] & ~one.rows for name, one in inapplicable.items()}
    missing = {
        at: np.flatnonzero(gaps[one.name]) for at, one in enumerate(columns) if np.any(gaps.get(one.name, False))
    }
    evidence = columns
    if method == "auto" and missing:
        texts = [one for one in source.columns if isinstance(one, Sets)]
        evidence = [*columns, *keys, *predictions_from_words(texts, [columns[at] for at in missing], seed)]
    cells = Cells.fit(evidence, abdg.PUBLISHED_INTERVALS if form == "published" else None)
    if not missing:
        found = []
    elif form == "published":
        found = abdg.impute_as_published(cells, missing, target_of(source), seed)
    else:
        found = (impute_cells if method == "auto" else abdg.impute_by_graph)(cells, missing, seed)
    filled = [_decoded(source, cells, one) for one in found]
    if method == "auto" and filled:
        filled = _reconciled(source, filled, columns, seed)
    filled = [replace(one, kept=stated(one.confidence) >= min_confidence) for one in filled]
    left = LeftEmpty(inapplicable, sum(int((~one.kept).sum()) for one in filled), codes)
    return Imputed(source, excluded, form, True, cells, filled, left)


def _keys(scope: Scope) -> list[Categories]:
    """The ids and texts that repeat, as categories."""
    keys = []
    for field in scope.source.schema.fields:
        if field.kind in (Kind.ID, Kind.TEXT) and field.why != "as asked":
            column = scope.written(field)
            if 1 < len(column.values) <= MAX_KEY_SHARE * column.n_filled:
                keys.append(Categories(field.name, column.codes, tuple(column.texts)))
    return keys


def _target_column(scope: Scope) -> list[Column]:
    """A class can show that a cell does not apply. A row without a label shows nothing."""
    if (target := scope.written_target()) is None:
        return []
    codes = np.where(target.levels < 0, len(target.values) + np.arange(len(target.levels)), target.levels)
    return [Categories(target.name, codes, ())]


def _without_sentinels(columns: list[Numbers | Categories]) -> tuple[list[Numbers | Categories], dict[str, Array]]:
    """The columns with codes such as -999 emptied, and the rows that held them."""
    kept, held = list(columns), {}
    for at, column in enumerate(columns):
        if isinstance(column, Numbers):
            values, counts = np.unique(column.values[~column.empty], return_counts=True)
            if (mask := np.isin(column.values, values[sentinels(values, counts, column.kind is Kind.DATE)[0]])).any():
                kept[at], held[column.name] = column.masked(mask, mask), np.flatnonzero(mask)
    return kept, held


def _decoded(source: Table, cells: Cells, imputation: Imputation) -> FilledColumn:
    variable, size = cells.variables[imputation.column], len(imputation.rows)
    values, low, high = (variable.decode(part) for part in (imputation.values, imputation.low, imputation.high))
    return FilledColumn(
        variable.name,
        imputation,
        values,
        low,
        high,
        imputation.confidence,
        np.full(size, "", object),
        np.ones(size, bool),
    )


def _reconciled(
    source: Table, filled: list[FilledColumn], columns: list[Numbers | Categories], seed: int
) -> list[FilledColumn]:
    numbers = [one for one in columns if isinstance(one, Numbers) and one.kind is Kind.NUMBER]
    identities = find_identities(dict(enumerate(one.values for one in numbers)), seed)
    if not identities:
        return filled
    position = {one.name: at for at, one in enumerate(numbers)}
    values = np.column_stack([one.values for one in numbers])
    complete = [values[:, one.columns][~np.isnan(values[:, one.columns]).any(axis=1)] for one in identities]
    shares = np.array(
        [(one.holds(terms).sum() + 1) / (len(terms) + 2) for one, terms in zip(identities, complete, strict=True)]
    )
    rounding, is_filled = [source.schema[one.name].rounded for one in numbers], np.zeros(values.shape, bool)
    for one in filled:
        if (at := position.get(one.name)) is not None:
            values[one.imputation.rows, at], is_filled[one.imputation.rows, at] = rounding[at](one.values), True
    reconciliation = Reconciliation(values, is_filled, rounding)
    reconciliation.run(identities)
    equations = np.array([*(one.equation([numbers[at].name for at in one.columns]) for one in identities), ""], object)

    def adjusted(one: FilledColumn) -> FilledColumn:
        cells = one.imputation.rows, position[one.name]
        new, exact, solved_by = values[cells], reconciliation.exact[cells], reconciliation.solved_by[cells]
        low, high = np.where(exact, new, np.minimum(one.low, new)), np.where(exact, new, np.maximum(one.high, new))
        confidence = np.where(exact, shares[solved_by], one.confidence)
        return replace(one, values=new, low=low, high=high, confidence=confidence, equations=equations[solved_by])

    return [adjusted(one) if one.name in position else one for one in filled]
