"""`clean`: cells that are probably wrong, each with a better value."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.files.formats import Format
from likewise.jobs.inputs import target_of
from likewise.jobs.repair import RepairInput
from likewise.jobs.result import Result
from likewise.methods.misspelling import misspelt_levels
from likewise.methods.repair.abdg import clean_as_published, clean_by_graph, fit_graph
from likewise.methods.repair.clean import Correction, clean_cells
from likewise.report.repair import clean_summary, correction_reasons
from likewise.report.summary import Summary
from likewise.table.cells import Change, changed, changed_mask
from likewise.table.columns import Categories, Numbers
from likewise.table.opening import Source
from likewise.table.sheet import Sheet
from likewise.table.table import TableOptions
from likewise.table.writing import write_table


@dataclass(frozen=True, repr=False, eq=False)
class Cleaned(Result):
    """`write` writes the changes, and of a workbook also NAME.marked.xlsx, a copy with the suspect cells in colour.

    With `apply`, it writes the repaired table, and the changes to NAME.changes.EXT.
    """

    data: RepairInput
    corrections: list[Correction]
    apply: bool = False

    @cached_property
    def changes(self) -> pd.DataFrame:
        """A line for each suspect cell, the likeliest to be wrong first."""
        listing = self.data.listing(
            self._changes,
            confidence=[correction.confidence for correction in self.corrections],
            reason=[correction_reasons(self.source, self.data.cells, one) for one in self.corrections],
        )
        return listing.sort_values(["confidence", "row"], ascending=[False, True], kind="stable", ignore_index=True)

    @cached_property
    def repaired(self) -> Any:
        """The input with the changes made."""
        return self.source.sheet.native(self._repaired)

    @cached_property
    def suspicion(self) -> Any:
        """For each cell, the probability that it is wrong; 0 where it is empty or was not looked at."""
        sheet = self.source.sheet
        probabilities = np.zeros(sheet.cells.shape, np.float32, order="F")
        for correction in self.corrections:
            probabilities[:, sheet.cells.columns.get_loc(self.data.columns[correction.column].name)] = (
                correction.suspicion
            )
        return sheet.for_lists().native(pd.DataFrame(probabilities, sheet.cells.index, sheet.cells.columns))

    @property
    def frame(self) -> pd.DataFrame:
        return self._repaired if self.apply else self.changes

    @property
    def table(self) -> Any:
        return self.repaired if self.apply else self.source.sheet.for_lists(titled=False).native(self.changes)

    @cached_property
    def summary(self) -> Summary:
        examined = {
            self.data.columns[one.column].name: int(self.data.cells.known(one.column).sum()) for one in self.corrections
        }
        return clean_summary(self.source, self.changes, examined, self.data.excluded, self.data.form, self.apply)

    @property
    def _beside(self) -> tuple[str, ...]:
        return files_beside(self.source.sheet, self.apply)

    def _write(self, path: str) -> list[str]:
        sheet, (_, *beside) = self.source.sheet, self.paths(path)
        listed_in, copied_to = ([*beside, path] if self.apply else [path, *beside, None])[:2]
        notes = write_table(self.changes, str(listed_in), sheet.for_lists(titled=False))
        if copied_to:
            copy, marks = self._repaired if self.apply else sheet.cells, changed_mask(sheet.cells, self._changes)
            notes += write_table(copy, copied_to, sheet, whole=True, highlight=marks)
        return notes

    @cached_property
    def _changes(self) -> list[Change]:
        return [self.data.change(one.column, one.rows, one.values) for one in self.corrections]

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
    data = RepairInput.load(table, target, only, method, form, seed, options)
    selected = [index for index in data.selected if np.count_nonzero(data.cells.variables[index].counts) > 1]
    if not selected:
        found = []
    elif form == "published":
        found = clean_as_published(data.cells, selected, target_of(data.source), seed)
    elif method == "abdg":
        found = clean_by_graph(data.cells, fit_graph(data.cells, selected))
    else:
        found = clean_cells(data.cells, selected, _misspelt(data), seed)
    return Cleaned(data.source, data, [_visible(data, correction) for correction in found], apply)


def _misspelt(data: RepairInput) -> dict[int, Array]:
    return {
        index: misspelt_levels(column.levels, data.cells.variables[index].counts)
        for index, column in enumerate(data.columns)
        if isinstance(column, Categories)
    }


def _visible(data: RepairInput, correction: Correction) -> Correction:
    """Without the changes that vanish at the column's own precision."""
    column = data.columns[correction.column]
    if not isinstance(column, Numbers):
        return correction
    new = data.source.schema[column.name].rounded(data.cells.variables[correction.column].decode(correction.values))
    return correction.take(new != column.values[correction.rows])
