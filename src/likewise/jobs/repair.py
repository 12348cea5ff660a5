"""`impute` and `clean`: new values for the cells that are empty or probably wrong, and the list of those changes."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.catalog import FORMS, REPAIR_METHODS, check_choice
from likewise.errors import InputError
from likewise.files.formats import Format
from likewise.jobs.base import Result, checked_seed, target_of
from likewise.methods.misspelling import misspelt_levels
from likewise.methods.repair import abdg
from likewise.methods.repair.cells import Cells
from likewise.methods.repair.clean import Correction, clean_cells
from likewise.methods.repair.impute import Imputation, impute_cells
from likewise.report.repair import clean_summary, correction_reasons, imputation_reasons, impute_summary
from likewise.report.summary import Summary
from likewise.table.cells import Change, changed, changed_mask
from likewise.table.columns import Categories, Numbers
from likewise.table.kinds import Field
from likewise.table.names import find_column
from likewise.table.opening import Source
from likewise.table.sheet import Sheet
from likewise.table.table import Table, TableOptions, load_table, opened_sheet, several
from likewise.table.writing import write_table
from likewise.words import shortened

MOSTLY_EMPTY = "more than half empty, so it may be the labels"


@dataclass(frozen=True, repr=False, eq=False)
class Repaired(Result):
    """With `apply`, `write` writes the repaired table, and the changes to NAME.changes.EXT.

    Without, it writes the changes, and of a workbook also NAME.marked.xlsx, a copy with those cells in colour.
    `cells` are the columns that are evidence, and `excluded` says why the others are not.
    """

    cells: Cells
    excluded: dict[str, str]
    form: str
    repairs: Sequence[Imputation | Correction]
    apply: bool = True

    @property
    @abstractmethod
    def changes(self) -> pd.DataFrame: ...

    @cached_property
    def frame(self) -> pd.DataFrame:
        return changed(self.source.sheet.cells, self._changes) if self.apply else self.changes

    @property
    def table(self) -> Any:
        return (self.source.sheet if self.apply else self.source.sheet.for_other_columns(titled=False)).native(
            self.frame
        )

    @property
    def _beside(self) -> tuple[str, ...]:
        return files_beside(self.source.sheet, self.apply)

    def _write(self, path: str) -> list[str]:
        sheet, paths = self.source.sheet, self.paths(path)
        listing, *copies = reversed(paths) if self.apply else paths
        notes = write_table(self.changes, listing, sheet.for_other_columns(titled=False))
        for copy in copies:
            frame = self.frame if self.apply else sheet.cells
            notes += write_table(frame, copy, sheet, whole=True, highlight=changed_mask(sheet.cells, self._changes))
        return notes

    @cached_property
    def _changes(self) -> list[Change]:
        return [self._change(one, one.values) for one in self.repairs]

    def _change(self, repair: Imputation | Correction, values: Array) -> Change:
        """From a variable's values to the column's own cells."""
        variable = self.cells.variables[repair.column]
        like = self.source.sheet.cells[variable.name]
        return self.source.schema[variable.name].change(repair.rows, variable.decode(values), like)

    def _listing(self, **details: Sequence[Any]) -> pd.DataFrame:
        """A line for each changed cell. Each of the `details` has an array for each repair."""
        sheet, changes = self.source.sheet, self._changes
        rows = _concatenate([change.rows for change in changes], int)
        listed: dict[str, Any] = {
            "row": rows,
            "column": _concatenate([[sheet.title(one.column)] * len(one.rows) for one in changes]),
            "old": _concatenate([sheet.cells[one.column].iloc[one.rows].astype(object) for one in changes]),
            "new": _concatenate([change.cells.astype(object) for change in changes]),
            "confidence": _concatenate([one.confidence for one in self.repairs], float).round(3).clip(max=0.999),
            **{name: _concatenate(parts) for name, parts in details.items()},
        }
        if sheet.lines is not None:
            listed["line"] = sheet.lines[rows]
        if self.source.id:
            listed["id"] = sheet.cells[self.source.id].iloc[rows].array
        frame = pd.DataFrame(listed)
        texts = ["column", "reason"] if sheet.typed else [name for name in frame if frame[name].dtype == object]
        return frame.astype(dict.fromkeys(texts, "str"))


class Imputed(Repaired):
    repairs: list[Imputation]

    @cached_property
    def changes(self) -> pd.DataFrame:
        """A line for each filled cell. A number lies from `low` to `high` with probability `confidence`."""
        return self._listing(
            reason=[imputation_reasons(self.source, self.cells, one, self.form) for one in self.repairs],
            low=[self._bounds(one, one.low) for one in self.repairs],
            high=[self._bounds(one, one.high) for one in self.repairs],
        ).sort_values("row", kind="stable", ignore_index=True)

    @cached_property
    def summary(self) -> Summary:
        return impute_summary(self.source, self.cells, self.repairs, self.excluded, self.form)

    def _bounds(self, imputation: Imputation, values: Array) -> Any:
        is_continuous = self.cells.variables[imputation.column].is_continuous
        return self._change(imputation, values).cells.astype(object) if is_continuous else [None] * len(values)


class Cleaned(Repaired):
    repairs: list[Correction]

    @cached_property
    def changes(self) -> pd.DataFrame:
        """A line for each suspect cell, the likeliest to be wrong first."""
        lines = self._listing(
            reason=[correction_reasons(self.source, self.cells, one, self.form) for one in self.repairs]
        )
        return lines.sort_values(["confidence", "row"], ascending=[False, True], kind="stable", ignore_index=True)

    @cached_property
    def repaired(self) -> Any:
        """The input with the changes made."""
        return self.source.sheet.native(changed(self.source.sheet.cells, self._changes))

    @cached_property
    def suspicion(self) -> Any:
        """For each cell, the probability that it is wrong; 0 where it is empty or was not looked at."""
        sheet = self.source.sheet
        probabilities = np.zeros(sheet.cells.shape, np.float32, order="F")
        for one in self.repairs:
            probabilities[:, sheet.cells.columns.get_loc(self.cells.variables[one.column].name)] = one.suspicion
        return sheet.for_other_columns().native(pd.DataFrame(probabilities, sheet.cells.index, sheet.cells.columns))

    @cached_property
    def summary(self) -> Summary:
        n_examined = sum(int(self.cells.known(one.column).sum()) for one in self.repairs)
        return clean_summary(self.source, self.changes, n_examined, self.excluded, self.form, self.apply)


def impute(
    table: Source | Sheet,
    target: str | None = None,
    *,
    only: str | Sequence[str] | None = None,
    method: str = "auto",
    form: str = "default",
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> Imputed:
    """Fill the empty cells of numbers, categories and dates. The `target` is neither changed nor used.

    >>> table = pd.DataFrame({"mass": [3.1, 3.3, 3.2, 8.0, 8.4, 8.1] * 4, "size": list("SSSLLL" * 4)})
    >>> table.loc[4, "size"] = None
    >>> impute(table).changes[["row", "column", "new"]].values.tolist()
    [[4, 'size', 'L']]
    """
    _check_method(method, form, seed)
    source, cells, selected, excluded = _load(table, target, only, form, options)
    missing: dict[int, Array] = {}
    for index, column in selected.items():
        if column.empty.any():
            empty = source.schema.truly_empty(source.sheet.cells, column.name, typed=source.sheet.typed)
            missing |= {index: np.flatnonzero(empty)} if empty.any() else {}
    if not missing:
        found = []
    elif form == "published":
        found = abdg.impute_as_published(cells, missing, target_of(source), seed)
    else:
        found = (impute_cells if method == "auto" else abdg.impute_by_graph)(cells, missing, seed)
    return Imputed(source, cells, excluded, form, found)


def clean(
    table: Source | Sheet,
    target: str | None = None,
    *,
    only: str | Sequence[str] | None = None,
    apply: bool = False,
    method: str = "auto",
    form: str = "default",
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> Cleaned:
    """Find the numbers, categories and dates that are probably wrong. The `target` is neither changed nor used.

    >>> table = pd.DataFrame({"mass": [3.1, 3.3, 3.2, 8.0, 8.4, 8.1, 3.4, 8.2] * 9, "size": list("SSSLLLSL" * 9)})
    >>> table.loc[4, "mass"] = 84.0
    >>> clean(table).changes[["row", "old", "new"]].values.tolist()
    [[4, 84.0, 8.4]]
    """
    _check_method(method, form, seed)
    source, cells, selected, excluded = _load(table, target, only, form, options)
    varying = [index for index in selected if np.count_nonzero(cells.variables[index].counts) > 1]
    if not varying:
        found = []
    elif form == "published":
        found = abdg.clean_as_published(cells, varying, target_of(source), seed)
    elif method == "abdg":
        found = abdg.clean_by_graph(cells, abdg.fit_graph(cells, varying))
    else:
        levels = {index: column.levels for index, column in selected.items() if isinstance(column, Categories)}
        misspelt = {index: misspelt_levels(levels[index], cells.variables[index].counts) for index in levels}
        found = clean_cells(cells, varying, misspelt, seed)
    for at, correction in enumerate(found):  # some changes vanish at the column's own precision
        if isinstance(column := selected[correction.column], Numbers):
            new = source.schema[column.name].rounded(cells.variables[correction.column].decode(correction.values))
            found[at] = correction.take(new != column.values[correction.rows])
    return Cleaned(source, cells, excluded, form, found, apply)


def files_beside(sheet: Sheet, apply: bool) -> tuple[str, ...]:
    return ("changes",) if apply else ("marked.xlsx",) if sheet.format is Format.WORKBOOK else ()


def _check_method(method: str, form: str, seed: int) -> None:
    check_choice("method", method, REPAIR_METHODS)
    check_choice("form", form, FORMS)
    checked_seed(seed)
    if form != "default" and method != "abdg":
        raise InputError("auto has only one form. --form is for --method abdg.")


def _load(
    table: Source | Sheet, target: str | None, only: str | Sequence[str] | None, form: str, options: TableOptions
) -> tuple[Table, Cells, dict[int, Numbers | Categories], dict[str, str]]:
    """The table, the cells that are evidence, the columns among them that may change, and why others are excluded."""
    sheet = opened_sheet(table, target, options)
    names = list(sheet.cells.columns)
    if target is None or form == "published" or options.get("labels") is not None:
        source = load_table(sheet, target, fold=False, **options)
        target = source.target.name if source.target else None
    else:  # set aside unread, so that it may as well be a measurement
        target = find_column(target, names, "--target")
        source = load_table(sheet, fold=False, **options | {"ignore": [*several(options.get("ignore")), target]})
    listed = [find_column(name, names, "--only") for name in several(only)]
    excluded = {field.name: why for field in source.schema.fields if (why := _why_excluded(field, target))}
    columns = [column for column in source.columns if isinstance(column, Numbers | Categories)]
    excluded |= {one.name: MOSTLY_EMPTY for one in columns if one.empty.mean() > 0.5 and one.name not in listed}
    for name in set(listed) & excluded.keys():
        remedy = "" if name == target else " To say what it holds, add --kind COL=number, category or date."
        raise InputError(f"--only names '{shortened(name)}', which cannot be changed: {excluded[name]}.{remedy}")
    columns = [column for column in columns if column.name not in excluded]
    selected = {at: one for at, one in enumerate(columns) if (not listed or one.name in listed) and not one.empty.all()}
    return source, Cells.fit(columns, abdg.PUBLISHED_INTERVALS if form == "published" else None), selected, excluded


def _why_excluded(field: Field, target: str | None) -> str:
    if field.name == target:
        return "the target"
    if field.is_evidence:
        return "" if field.column_kind.is_scalar else f"a {field.kind}"
    return field.why or field.kind


def _concatenate(parts: Sequence[Any], dtype: type = object) -> Array:
    return np.concatenate([np.zeros(0, dtype), *(np.asarray(part, dtype) for part in parts)])
