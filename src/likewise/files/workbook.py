"""Excel and ODS workbooks are read by calamine, and .xlsx is written by openpyxl.

An output is a new workbook, or a copy of the user's with some cells set. Text is never written as a formula.
"""

import datetime
import io
import math
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import openpyxl
import pyarrow as pa
from openpyxl.cell import MergedCell, WriteOnlyCell
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.table import TableColumn
from python_calamine import CalamineError, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from likewise.errors import InputError
from likewise.files.cell_text import cell_text, python_value, transposed
from likewise.files.limits import HEAD_ROWS, check_memory, check_width

# A row and a column, both from 0.
Position: TypeAlias = tuple[int, int]

# Cells pass through Python objects, which take about this many bytes each.
_OBJECT_BYTES = 32
# Whole numbers from here on have more digits than a spreadsheet keeps.
_EXACT_WHOLE = 10**15
MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767
# Excel's own "neutral" yellow, on which black text stays legible.
HIGHLIGHT = PatternFill("solid", fgColor="FFFFEB9C")
# What XML cannot hold is written as _xHHHH_, and so is the start of any text that looks like such a code.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})|\A\s(?=\s*\Z)")
_OTHER_FORMAT = "Write a .csv or .parquet file instead."
_FORMULAS = "The workbook's formulas became their values."


class Workbook:
    """`titles` are the names of its worksheets, and `visible` those that are not hidden."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self.is_ods = b"opendocument" in data[:200]
        with _explained(name):
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.titles = [sheet.name for sheet in sheets]
        self.visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def sheet(self, title: str) -> "Worksheet":
        name = f"{self.name} (sheet '{title}')" if len(self.titles) > 1 else self.name
        with _explained(name):
            sheet = self._book.get_sheet_by_name(title, load_merged_cells=not self.is_ods)
            return Worksheet(sheet, [] if self.is_ods else sheet.merged_cell_ranges, name)


class Worksheet:
    """The records of one sheet, from cell A1. A value merged down over several rows is the value of each."""

    def __init__(self, sheet: Any, merged: list[tuple[tuple[int, int], tuple[int, int]]], name: str) -> None:
        self._sheet, self.merged, self.name, self.title = sheet, merged, name, str(sheet.name)

    @cached_property
    def head(self) -> list[list[str]]:
        return self._texts(HEAD_ROWS)

    def columns(self, start: int, width: int) -> list[pa.Array]:
        rows = self._texts(None)
        return transposed(rows[start:], max(width, len(rows[0])))

    def values(self, most: int | None = None) -> list[list[Any]]:
        """The first `most` rows or all, as Python values. An error such as #DIV/0! is its text."""
        height, width = (last + 1 for last in self._sheet.end or (0, 0))
        check_width(width, self.name)
        check_memory(_OBJECT_BYTES * height * width, height * width, self.name)
        with _explained(self.name):
            rows = self._sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True)
        return [[value.value if isinstance(value, CellError) else value for value in row] for row in rows]

    def _texts(self, most: int | None) -> list[list[str]]:
        rows = [
            [str(value).upper() if isinstance(value, bool) else cell_text(value) for value in row]
            for row in self.values(most)
        ]
        for (top, left), (bottom, _) in self.merged:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        return rows


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except PasswordError as error:
        raise InputError(f"{name} is protected by a password. Save a copy without one.") from error
    except BaseException as error:
        # A panic in calamine's Rust code arrives as an exception that cannot be imported.
        if not isinstance(error, CalamineError | OSError | ValueError) and type(error).__name__ != "PanicException":
            raise
        if "limit exceeded" in str(error):
            raise InputError(f"{name} spans too many cells ({error}). Delete any far from the table.") from error
        raise InputError(
            f"{name} is damaged, cut short or not a workbook ({error}). "
            "Copy or save it again; if it is a zip of other files, unpack it."
        ) from error


def check_fits(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            f"A worksheet holds {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns, "
            f"and this table has {rows:,} and {columns:,}. {_OTHER_FORMAT}"
        )


def set_cell(cell: Any, value: Any) -> None:
    """Sets a cell's value, as text if a workbook has no type that holds it exactly."""
    value = python_value(value)
    if value is None or (isinstance(value, str) and not value):
        cell.value = None
    elif isinstance(value, float) and math.isfinite(value):
        cell.value, cell.data_type = repr(value), "n"  # openpyxl would round the 17th digit away
    elif _has_sheet_type(value):
        cell.value = value
    else:
        text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", cell_text(value))
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                f"A worksheet's cell holds {MAX_CHARACTERS:,} characters, and one has {len(text):,}. {_OTHER_FORMAT}"
            )
        cell.value, cell.data_type = text.encode(errors="replace").decode(), "s"


def _has_sheet_type(value: Any) -> bool:
    if isinstance(value, datetime.date | datetime.time):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1901) > 1900
    if isinstance(value, Decimal):
        return value.is_finite() and len(value.as_tuple().digits) <= 15
    return isinstance(value, datetime.timedelta) or (isinstance(value, int) and abs(value) < _EXACT_WHOLE)


def write_new(
    path: Path, names: Sequence[str], columns: Sequence[Sequence[Any]], highlighted: Collection[Position]
) -> None:
    """One sheet, with the names in its first row. `highlighted` counts rows from below the names."""
    check_fits(len(columns[0]) + 1, len(names))
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    for at, (name, values) in enumerate(zip(names, columns, strict=True)):
        sheet.column_dimensions[get_column_letter(at + 1)].width = _column_width(name, values)
    try:
        for row, values in enumerate([names, *zip(*columns, strict=True)], -1):
            cells = [WriteOnlyCell(sheet) for _ in values]
            for at, (cell, value) in enumerate(zip(cells, values, strict=True)):
                set_cell(cell, value)
                if row < 0:
                    cell.font = Font(name="Calibri", size=11, bold=True)
                elif (row, at) in highlighted:
                    cell.fill = HIGHLIGHT
            sheet.append(cells)
    finally:
        sheet.close()
    _save(book, path)


def _save(book: Any, path: Path) -> None:
    # Built in memory, since openpyxl leaves its archive open when the disk fills.
    packed = io.BytesIO()
    book.save(packed)
    path.write_bytes(packed.getbuffer())


def _column_width(name: str, values: Sequence[Any]) -> int:
    return min(max(10, *(len(cell_text(value)) + 2 for value in (name, *values[:100]))), 60)


class WorkbookCopy:
    """A workbook that was read, opened for changes to one sheet. `notes` say what the copy does not keep."""

    def __init__(self, data: bytes, title: str, name: str) -> None:
        parts = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        if parts and "xl/workbook.xml" in parts.namelist():
            self._book, self.notes = _load(data, name), _losses(parts)
            if _FORMULAS in self.notes and _keep_uncalculated(self._book, _load(data, name, values=False)):
                self.notes.append(
                    "Formulas that had no stored value were read as empty cells, and are kept as they are."
                )
        else:
            self._book = _values_of(Workbook(data, name))
            self.notes = [f"The workbook has the values of every sheet of {name}; only an .xlsx input keeps formats."]
        self._sheet = self._book[_valid_title(title)]

    def value(self, row: int, column: int) -> Any:
        return self._sheet.cell(row + 1, column + 1).value

    def change(self, values: Mapping[Position, Any], highlighted: Iterable[Position]) -> None:
        for (row, column), value in values.items():
            set_cell(self._unmerged(row + 1, column + 1), value)
        for row, column in highlighted:
            self._sheet.cell(row + 1, column + 1).fill = HIGHLIGHT

    def _unmerged(self, row: int, column: int) -> Any:
        """A cell that can take a value of its own: the rows that it was merged with keep theirs."""
        cell = self._sheet.cell(row, column)
        if isinstance(cell, MergedCell) or isinstance(self._sheet._cells.get((row + 1, column)), MergedCell):
            for span in [span for span in self._sheet.merged_cells.ranges if cell.coordinate in span]:
                self._sheet.unmerge_cells(span.coord)
                for below in range(span.min_row + 1, span.max_row + 1):
                    set_cell(self._sheet.cell(below, span.min_col), span.start_cell.value)
        return self._sheet.cell(row, column)

    def add_column(self, row: int, column: int, name: str, values: Sequence[Any], styled_like: int) -> None:
        """Heads a new column in the style of an old one, and makes it wide enough for its values."""
        head = self._unmerged(row + 1, column + 1)
        set_cell(head, name)
        head._style = copy(self._sheet.cell(row + 1, styled_like + 1)._style)
        widths = self._sheet.column_dimensions
        if not any((span.min or 0) <= column + 1 <= (span.max or 0) for span in widths.values()):
            widths[get_column_letter(column + 1)].width = _column_width(name, values)
        # Sorting under a filter moves only the filter's columns, which would part the new cells from their rows.
        for area in (self._sheet.auto_filter, *self._sheet.tables.values()):
            _widen(area, row + 1, column + 1, name)

    def insert_row(self, row: int) -> None:
        self._sheet.insert_rows(row + 1)

    def save(self, path: Path) -> None:
        for sheet in self._book.worksheets:
            for cell in sheet._cells.values():  # iter_rows would make every empty cell between them too
                if isinstance(cell.value, float):
                    set_cell(cell, cell.value)
        _save(self._book, path)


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
        for at, cell in source._cells.items():
            if cell.data_type == "f" and sheet.cell(*at).value is None:
                sheet.cell(*at).value, kept = cell.value, True
    return kept


def _load(data: bytes, name: str, values: bool = True) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(io.BytesIO(data), data_only=values, rich_text=True)
    except (ValueError, TypeError, LookupError, SyntaxError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot copy the formats of {name} ({error}). {_OTHER_FORMAT}") from error


def _losses(parts: zipfile.ZipFile) -> list[str]:
    sheets = [name for name in parts.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)]
    notes = []
    if any(re.search(rb"<(\w+:)?f[ >]", parts.read(name)) for name in sheets):
        notes.append(_FORMULAS)
    if any(name.startswith(("xl/drawings/drawing", "xl/vbaProject", "xl/slicers")) for name in parts.namelist()):
        notes.append("The workbook's charts may look different, and its shapes, slicers and macros are not copied.")
    return notes


def _valid_title(title: str) -> str:
    return re.sub(r"[\\*?:/\[\]]", "_", title)


def _values_of(source: Workbook) -> Any:
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title in source.titles:
        sheet = book.create_sheet(_valid_title(title))
        sheet.sheet_state = "visible" if title in source.visible else "hidden"
        original = source.sheet(title)
        for row, values in enumerate(original.values(), 1):
            for column, value in enumerate(values, 1):
                set_cell(sheet.cell(row, column), value)
        for (top, left), (bottom, right) in original.merged:
            sheet.merge_cells(start_row=top + 1, start_column=left + 1, end_row=bottom + 1, end_column=right + 1)
    return book
