"""`clean`: cells that are probably wrong, each with a better value."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.files.formats import Format
from likewise.jobs.inputs import labels_of
from likewise.jobs.repairing import Scope
from likewise.jobs.result import Result
from likewise.methods.misspelling import misspelt_levels
from likewise.methods.repair.by_graph import mend_by_graph
from likewise.methods.repair.cleaning import mend
from likewise.methods.repair.outcome import Mending
from likewise.methods.repair.published import mend_as_published
from likewise.report.repair_reasons import mending_reasons
from likewise.report.repaired import clean_summary
from likewise.report.summary import Summary
from likewise.table.changes import Change, changed, marks_of
from likewise.table.columns import Categories, Numbers
from likewise.table.output import write_table
from likewise.table.sheet import Sheet, Source
from likewise.table.table import TableOptions


@dataclass(frozen=True, repr=False, eq=False)
class Cleaned(Result):
    """`write` writes the changes, and of a workbook also NAME.marked.xlsx, a copy with the suspect cells in colour.

    With `apply`, it writes the repaired table, and the changes to NAME.changes.EXT.
    """

    scope: Scope
    mendings: list[Mending]
    apply: bool = False

    @cached_property
    def changes(self) -> pd.DataFrame:
        """A line for each suspect cell, the likeliest to be wrong first."""
        listing = self.scope.listing(
            self._changes,
            confidence=[mending.confidence for mending in self.mendings],
            reason=[mending_reasons(self.source, self.scope.cells, mending) for mending in self.mendings],
        )
        return listing.sort_values(["confidence", "row"], ascending=[False, True], kind="stable", ignore_index=True)

    @cached_property
    def repaired(self) -> Any:
        """The input with the changes made."""
        return self.source.sheet.native(self._repaired)

    @cached_property
    def suspicion(self) -> Any:
        """For each cell, the chance that it is wrong; 0 where it is empty or was not looked at."""
        sheet = self.source.sheet
        chances = np.zeros(sheet.cells.shape, np.float32, order="F")
        for mending in self.mendings:
            chances[:, sheet.cells.columns.get_loc(self.scope.columns[mending.at].name)] = mending.suspicion
        return sheet.for_lists().native(pd.DataFrame(chances, sheet.cells.index, sheet.cells.columns))

    @property
    def frame(self) -> pd.DataFrame:
        return self._repaired if self.apply else self.changes

    @property
    def table(self) -> Any:
        return self.repaired if self.apply else self.source.sheet.for_lists(titled=False).native(self.changes)

    @cached_property
    def summary(self) -> Summary:
        looked_at = {
            self.scope.columns[one.at].name: int(self.scope.cells.known(one.at).sum()) for one in self.mendings
        }
        return clean_summary(self.source, self.changes, looked_at, self.scope.left, self.scope.form, self.apply)

    @property
    def _beside(self) -> tuple[str, ...]:
        return files_beside(self.source.sheet, self.apply)

    def _write(self, path: str) -> list[str]:
        sheet, (_, *beside) = self.source.sheet, self.paths(path)
        listed_in, copied_to = ([*beside, path] if self.apply else [path, *beside, None])[:2]
        notes = write_table(self.changes, str(listed_in), sheet.for_lists(titled=False))
        if copied_to:
            copy, marks = self._repaired if self.apply else sheet.cells, marks_of(sheet.cells, self._changes)
            notes += write_table(copy, copied_to, sheet, whole=True, marks=marks)
        return notes

    @cached_property
    def _changes(self) -> list[Change]:
        return [self.scope.change(mending.at, mending.rows, mending.values) for mending in self.mendings]

    @cached_property
    def _repaired(self) -> pd.DataFrame:
        return changed(self.source.sheet.cells, self._changes)


def files_beside(sheet: Sheet, apply: bool) -> tuple[str, ...]:
    """What `clean` writes beside its output."""
    return ("changes",) if apply else ("marked.xlsx",) if sheet.format is Format.WORKBOOK else ()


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
    scope = Scope.load(table, target, only, (method, form, seed), options)
    wanted = [at for at in scope.wanted if np.count_nonzero(scope.cells.variables[at].counts) > 1]
    if not wanted:
        found = []
    elif form == "published":
        found = mend_as_published(scope.cells, wanted, labels_of(scope.source), seed)
    elif method == "abdg":
        found = mend_by_graph(scope.cells, wanted)
    else:
        found = mend(scope.cells, wanted, _misspelt(scope), seed)
    return Cleaned(scope.source, scope, [_visible(scope, mending) for mending in found], apply)


def _misspelt(scope: Scope) -> dict[int, Array]:
    return {
        at: misspelt_levels(column.levels, scope.cells.variables[at].counts)
        for at, column in enumerate(scope.columns)
        if isinstance(column, Categories)
    }


def _visible(scope: Scope, mending: Mending) -> Mending:
    """Without the changes that vanish at the column's own precision."""
    column = scope.columns[mending.at]
    if not isinstance(column, Numbers):
        return mending
    new = scope.field(mending.at).rounded(scope.cells.variables[mending.at].decoded(mending.values))
    return mending.take(new != column.values[mending.rows])
