"""A workbook written again with some cells changed, and its other sheets and formats kept."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import MergedCell
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.table import TableColumn

from likewise.errors import InputError
from likewise.files.workbook import Workbook
from likewise.files.workbook_writing import MARK, OTHER_FORMAT, Place, column_width, put, save_book

_FORMULAS = "The workbook's formulas became their values."


class WorkbookCopy:
    """A workbook that was read, opened for changes to one sheet. `notes` say what the copy does not keep."""

    def __init__(self, data: bytes, title: str, name: str) -> None:
        parts = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        if parts and "xl/workbook.xml" in parts.namelist():
            self._book, self.notes = _loaded(data, name), _losses(parts)
            if _FORMULAS in self.notes and _keep_uncalculated(self._book, _loaded(data, name, values=False)):
                self.notes.append(
                    "Formulas that had no stored value were read as empty cells, and are kept as they are."
                )
        else:
            self._book = _values_of(Workbook(data, name))
            self.notes = [f"The workbook has the values of every sheet of {name}; only an .xlsx input keeps formats."]
        self._sheet = self._book[_legal_title(title)]

    def value(self, row: int, column: int) -> Any:
        return self._sheet.cell(row + 1, column + 1).value

    def change(self, values: Mapping[Place, Any], marked: Iterable[Place]) -> None:
        for (row, column), value in values.items():
            put(self._unmerged(row + 1, column + 1), value)
        for row, column in marked:
            self._sheet.cell(row + 1, column + 1).fill = MARK

    def _unmerged(self, row: int, column: int) -> Any:
        """A cell that can take a value of its own: the rows that it was merged with keep theirs."""
        cell = self._sheet.cell(row, column)
        if isinstance(cell, MergedCell) or isinstance(self._sheet._cells.get((row + 1, column)), MergedCell):
            for span in [span for span in self._sheet.merged_cells.ranges if cell.coordinate in span]:
                self._sheet.unmerge_cells(span.coord)
                for below in range(span.min_row + 1, span.max_row + 1):
                    put(self._sheet.cell(below, span.min_col), span.start_cell.value)
        return self._sheet.cell(row, column)

    def add_column(self, row: int, column: int, name: str, values: Sequence[Any], styled_like: int) -> None:
        """Heads a new column in the style of an old one, and makes it wide enough for its values."""
        head = self._unmerged(row + 1, column + 1)
        put(head, name)
        head._style = copy(self._sheet.cell(row + 1, styled_like + 1)._style)
        widths = self._sheet.column_dimensions
        if not any((span.min or 0) <= column + 1 <= (span.max or 0) for span in widths.values()):
            widths[get_column_letter(column + 1)].width = column_width([name, *values[:100]])
        # Sorting under a filter moves only the filter's columns, which would part the new cells from their rows.
        for area in (self._sheet.auto_filter, *self._sheet.tables.values()):
            _widen(area, row + 1, column + 1, name)

    def insert_row(self, row: int) -> None:
        self._sheet.insert_rows(row + 1)

    def save(self, path: Path) -> None:
        for sheet in self._book.worksheets:
            for cell in sheet._cells.values():  # iter_rows would make every empty cell between them too
                if isinstance(cell.value, float):
                    put(cell, cell.value)
        save_book(self._book, path)


def _widen(area: Any, row: int, column: int, name: str) -> None:
    """Takes a new column into a filter or an Excel table that has its header in `row` and ends just before it."""
    span = CellRange(area.ref) if area.ref and re.fullmatch(r"[A-Z]+\d+:[A-Z]+\d+", area.ref) else None
    if span is None or (span.min_row, span.max_col) != (row, column - 1):
        return
    span.expand(right=1)
    area.ref = span.coord
    if getattr(area, "tableColumns", None):
        area.tableColumns.append(TableColumn(id=max(old.id for old in area.tableColumns) + 1, name=name))
        if area.autoFilter:
            _widen(area.autoFilter, row, column, name)


def _keep_uncalculated(book: Any, with_formulas: Any) -> bool:
    """A workbook that a script wrote has formulas but not their values."""
    kept = False
    for sheet, source in zip(book.worksheets, with_formulas.worksheets, strict=True):
        for place, cell in source._cells.items():
            if cell.data_type == "f" and sheet.cell(*place).value is None:
                sheet.cell(*place).value, kept = cell.value, True
    return kept


def _loaded(data: bytes, name: str, values: bool = True) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(io.BytesIO(data), data_only=values, rich_text=True)
    except (ValueError, TypeError, LookupError, SyntaxError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot copy the formats of {name} ({error}). {OTHER_FORMAT}") from error


def _losses(parts: zipfile.ZipFile) -> list[str]:
    sheets = [name for name in parts.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)]
    notes = []
    if any(re.search(rb"<(\w+:)?f[ >]", parts.read(name)) for name in sheets):
        notes.append(_FORMULAS)
    if any(name.startswith(("xl/drawings/drawing", "xl/vbaProject", "xl/slicers")) for name in parts.namelist()):
        notes.append("The workbook's charts may look different, and its shapes, slicers and macros are not copied.")
    return notes


def _legal_title(title: str) -> str:
    return re.sub(r"[\\*?:/\[\]]", "_", title)


def _values_of(source: Workbook) -> Any:
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title in source.titles:
        sheet = book.create_sheet(_legal_title(title))
        sheet.sheet_state = "visible" if title in source.visible else "hidden"
        original = source.sheet(title)
        for row, values in enumerate(original.values(), 1):
            for column, value in enumerate(values, 1):
                put(sheet.cell(row, column), value)
        for (top, left), (bottom, right) in original.merged:
            sheet.merge_cells(start_row=top + 1, start_column=left + 1, end_row=bottom + 1, end_column=right + 1)
    return book
