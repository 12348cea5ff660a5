"""What `impute` and `clean` share: the columns that they may change, and the list of changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.catalog import FORMS, REPAIR_METHODS, check_choice
from likewise.errors import InputError
from likewise.jobs.inputs import checked_seed
from likewise.methods.repair.abdg import PUBLISHED_INTERVALS
from likewise.methods.repair.cells import Cells
from likewise.table.cells import Change
from likewise.table.columns import Categories, Numbers
from likewise.table.kinds import Field
from likewise.table.names import find_column
from likewise.table.opening import Source
from likewise.table.sheet import Sheet
from likewise.table.table import Table, TableOptions, load_table, opened_sheet, several
from likewise.words import shortened

MOSTLY_EMPTY = "more than half empty, so it may be the labels"


@dataclass(frozen=True, eq=False)
class RepairInput:
    """The `columns` that are evidence, the indices of those `selected` for change, and why others are `excluded`."""

    source: Table
    columns: list[Numbers | Categories]
    selected: list[int]
    excluded: dict[str, str]
    form: str

    @classmethod
    def load(
        cls,
        table: Source | Sheet,
        target: str | None,
        only: str | Sequence[str] | None,
        method: str,
        form: str,
        seed: int,
        options: TableOptions,
    ) -> Self:
        check_choice("method", method, REPAIR_METHODS)
        check_choice("form", form, FORMS)
        checked_seed(seed)
        if form != "default" and method != "abdg":
            raise InputError("auto has only one form. --form is for --method abdg.")
        sheet = opened_sheet(table, target, options)
        names = list(sheet.cells.columns)
        if target is None or form == "published" or options.get("labels") is not None:
            source = load_table(sheet, target, fold=False, **options)
            target = source.target.name if source.target else None
        else:  # set aside unread, so that it may as well be a measurement
            target, plain = find_column(target, names, "--target"), options.copy()
            plain["ignore"] = [*several(options.get("ignore")), target]
            source = load_table(sheet, fold=False, **plain)
        listed = [find_column(name, names, "--only") for name in several(only)]
        excluded = {field.name: why for field in source.schema.fields if (why := _why_excluded(field, target))}
        columns = [column for column in source.columns if isinstance(column, Numbers | Categories)]
        excluded |= {one.name: MOSTLY_EMPTY for one in columns if one.empty.mean() > 0.5 and one.name not in listed}
        for name in set(listed) & excluded.keys():
            remedy = "" if name == target else " To say what it holds, add --kind COL=number, category or date."
            raise InputError(f"--only names '{shortened(name)}', which cannot be changed: {excluded[name]}.{remedy}")
        columns = [column for column in columns if column.name not in excluded]
        selected = [
            index for index, one in enumerate(columns) if (not listed or one.name in listed) and not one.empty.all()
        ]
        return cls(source, columns, selected, excluded, form)

    @cached_property
    def cells(self) -> Cells:
        return Cells.fit(self.columns, PUBLISHED_INTERVALS if self.form == "published" else None)

    def change(self, index: int, rows: Array, values: Array) -> Change:
        """From a variable's values to the column's own cells."""
        field, decoded = self.source.schema[self.columns[index].name], self.cells.variables[index].decode(values)
        return field.change(rows, decoded, self.source.sheet.cells[field.name])

    def listing(self, changes: Sequence[Change], **details: Sequence[Any]) -> pd.DataFrame:
        """A line for each changed cell. Each of the `details` has an array for each change."""
        sheet = self.source.sheet
        rows = _concatenate([change.rows for change in changes], int)
        titles = [np.full(len(one.rows), sheet.title(one.column), object) for one in changes]
        listed: dict[str, Any] = {
            "row": rows,
            "column": _concatenate(titles, object),
            "old": _concatenate([sheet.cells[one.column].iloc[one.rows].astype(object) for one in changes], object),
            "new": _concatenate([change.cells.astype(object) for change in changes], object),
        }
        listed |= {
            name: _concatenate(parts, float if name == "confidence" else object) for name, parts in details.items()
        }
        listed["confidence"] = listed["confidence"].round(3).clip(max=0.999)
        if sheet.lines is not None:
            listed["line"] = sheet.lines[rows]
        if self.source.id:
            listed["id"] = sheet.cells[self.source.id].iloc[rows].array
        frame = pd.DataFrame(listed)
        texts = ["column", "reason"] if sheet.typed else [name for name in frame if frame[name].dtype == object]
        return frame.astype(dict.fromkeys(texts, "str"))


def _why_excluded(field: Field, target: str | None) -> str:
    if field.name == target:
        return "the target"
    if field.is_evidence and field.column_kind.is_scalar:
        return ""
    return f"a {field.kind}" if field.is_evidence else field.why or field.kind


def _concatenate(parts: Sequence[Any], dtype: type) -> Array:
    return np.concatenate([np.zeros(0, dtype), *(np.asarray(part, dtype) for part in parts)])
