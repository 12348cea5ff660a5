"""`impute`: the same table with its empty cells filled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.jobs.inputs import labels_of
from likewise.jobs.repairing import Scope
from likewise.jobs.result import Result
from likewise.methods.repair.by_graph import fill_by_graph
from likewise.methods.repair.filling import fill
from likewise.methods.repair.outcome import Filling
from likewise.methods.repair.published import fill_as_published
from likewise.report.repair_reasons import filling_reasons
from likewise.report.repaired import impute_summary
from likewise.report.summary import Summary
from likewise.table.changes import Change, changed, marks_of
from likewise.table.output import write_table
from likewise.table.sheet import Sheet, Source
from likewise.table.table import TableOptions


@dataclass(frozen=True, repr=False, eq=False)
class Imputed(Result):
    """`write` also writes the changes, to NAME.changes.EXT beside the table."""

    scope: Scope
    fillings: list[Filling]

    @cached_property
    def frame(self) -> pd.DataFrame:
        return changed(self.source.sheet.cells, self._changes)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """A line for each filled cell. A number lies from `low` to `high` with the chance `confidence`."""
        listing = self.scope.listing(
            self._changes,
            confidence=[filling.confidence for filling in self.fillings],
            reason=[filling_reasons(self.source, self.scope.cells, filling) for filling in self.fillings],
            low=[self._bounds(filling, filling.low) for filling in self.fillings],
            high=[self._bounds(filling, filling.high) for filling in self.fillings],
        )
        return listing.sort_values("row", kind="stable", ignore_index=True)

    @cached_property
    def summary(self) -> Summary:
        return impute_summary(self.source, self.scope.cells, self.fillings, self.scope.left, self.scope.form)

    @property
    def _beside(self) -> tuple[str, ...]:
        return ("changes",)

    def _write(self, path: str) -> list[str]:
        sheet = self.source.sheet
        notes = write_table(self.changes, self.paths(path)[1], sheet.for_lists(titled=False))
        return notes + write_table(self.frame, path, sheet, whole=True, marks=marks_of(sheet.cells, self._changes))

    @cached_property
    def _changes(self) -> list[Change]:
        return [self.scope.change(filling.at, filling.rows, filling.values) for filling in self.fillings]

    def _bounds(self, filling: Filling, values: Array) -> Any:
        if not self.scope.cells.variables[filling.at].is_measure:
            return np.full(len(values), None)
        return self.scope.change(filling.at, filling.rows, values).cells.astype(object)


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
    scope = Scope.load(table, target, only, (method, form, seed), options)
    source, holes = scope.source, dict[int, Array]()
    for at in scope.wanted:
        if scope.columns[at].empty.any():
            empty = source.schema.truly_empty(source.sheet.cells, scope.columns[at].name, typed=source.sheet.typed)
            holes |= {at: np.flatnonzero(empty)} if empty.any() else {}
    if not holes:
        return Imputed(source, scope, [])
    if form == "published":
        return Imputed(source, scope, fill_as_published(scope.cells, holes, labels_of(source), seed))
    return Imputed(source, scope, (fill if method == "auto" else fill_by_graph)(scope.cells, holes, seed))
