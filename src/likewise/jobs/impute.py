"""`impute`: the same table with its empty cells filled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.jobs.inputs import target_of
from likewise.jobs.repair import RepairInput
from likewise.jobs.result import Result
from likewise.methods.repair.abdg import impute_as_published, impute_by_graph
from likewise.methods.repair.impute import Imputation, impute_cells
from likewise.report.repair import imputation_reasons, impute_summary
from likewise.report.summary import Summary
from likewise.table.cells import Change, changed, changed_mask
from likewise.table.opening import Source
from likewise.table.sheet import Sheet
from likewise.table.table import TableOptions
from likewise.table.writing import write_table


@dataclass(frozen=True, repr=False, eq=False)
class Imputed(Result):
    """`write` also writes the changes, to NAME.changes.EXT beside the table."""

    data: RepairInput
    imputations: list[Imputation]

    @cached_property
    def frame(self) -> pd.DataFrame:
        return changed(self.source.sheet.cells, self._changes)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """A line for each filled cell. A number lies from `low` to `high` with probability `confidence`."""
        listing = self.data.listing(
            self._changes,
            confidence=[imputation.confidence for imputation in self.imputations],
            reason=[imputation_reasons(self.source, self.data.cells, one) for one in self.imputations],
            low=[self._bounds(imputation, imputation.low) for imputation in self.imputations],
            high=[self._bounds(imputation, imputation.high) for imputation in self.imputations],
        )
        return listing.sort_values("row", kind="stable", ignore_index=True)

    @cached_property
    def summary(self) -> Summary:
        return impute_summary(self.source, self.data.cells, self.imputations, self.data.excluded, self.data.form)

    @property
    def _beside(self) -> tuple[str, ...]:
        return ("changes",)

    def _write(self, path: str) -> list[str]:
        sheet = self.source.sheet
        notes = write_table(self.changes, self.paths(path)[1], sheet.for_lists(titled=False))
        return notes + write_table(
            self.frame, path, sheet, whole=True, highlight=changed_mask(sheet.cells, self._changes)
        )

    @cached_property
    def _changes(self) -> list[Change]:
        return [self.data.change(one.column, one.rows, one.values) for one in self.imputations]

    def _bounds(self, imputation: Imputation, values: Array) -> Any:
        if not self.data.cells.variables[imputation.column].is_continuous:
            return np.full(len(values), None)
        return self.data.change(imputation.column, imputation.rows, values).cells.astype(object)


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
    data = RepairInput.load(table, target, only, method, form, seed, options)
    source, missing = data.source, dict[int, Array]()
    for column in data.selected:
        if data.columns[column].empty.any():
            empty = source.schema.truly_empty(source.sheet.cells, data.columns[column].name, typed=source.sheet.typed)
            missing |= {column: np.flatnonzero(empty)} if empty.any() else {}
    if not missing:
        imputations = []
    elif form == "published":
        imputations = impute_as_published(data.cells, missing, target_of(source), seed)
    else:
        imputations = (impute_cells if method == "auto" else impute_by_graph)(data.cells, missing, seed)
    return Imputed(source, data, imputations)
