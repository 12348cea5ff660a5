"""Writing .xlsx workbooks, in which text is never a formula."""

import datetime
import io
import math
import re
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter

from likewise.errors import InputError
from likewise.files.cell_text import EXACT_IN_SHEETS, cell_text, is_null

# A row and a column, both from 0.
Place: TypeAlias = tuple[int, int]

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_576, 16_384, 32_767
# Excel's own "neutral" yellow, on which black text stays legible.
MARK = PatternFill("solid", fgColor="FFFFEB9C")
# What XML cannot hold is written as _xHHHH_, and so is the start of any text that looks like such a code.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})|\A\s(?=\s*\Z)")
OTHER_FORMAT = "Write a .csv or .parquet file instead."


def check_fits(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        raise InputError(
            f"A worksheet holds {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns, "
            f"and this table has {rows:,} and {columns:,}. {OTHER_FORMAT}"
        )


def put(cell: Any, value: Any) -> None:
    """Sets a cell's value, as text if a workbook has no type that holds it exactly."""
    if isinstance(value, np.floating | np.integer | np.bool_):
        value = float(str(value)) if isinstance(value, np.floating) else value.item()
    if is_null(value) or (isinstance(value, str) and not value):
        cell.value = None
    elif isinstance(value, float) and math.isfinite(value):
        cell.value, cell.data_type = repr(value), "n"  # openpyxl would round the 17th digit away
    elif _has_sheet_type(value):
        cell.value = value
    else:
        text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", cell_text(value))
        if len(text) > MOST_CHARACTERS:
            raise InputError(
                f"A cell of a worksheet holds {MOST_CHARACTERS:,} characters, and one has {len(text):,}. {OTHER_FORMAT}"
            )
        cell.value, cell.data_type = text.encode(errors="replace").decode(), "s"


def _has_sheet_type(value: Any) -> bool:
    if isinstance(value, datetime.date | datetime.time):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1901) > 1900
    if isinstance(value, Decimal):
        return value.is_finite() and len(value.as_tuple().digits) <= 15
    return isinstance(value, datetime.timedelta) or (isinstance(value, int) and abs(value) < EXACT_IN_SHEETS)


def write_new(path: Path, names: Sequence[str], columns: Sequence[Sequence[Any]], marked: Collection[Place]) -> None:
    """One sheet, with the names in its first row. `marked` counts rows from below the names."""
    check_fits(len(columns[0]) + 1, len(names))
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    for place, (name, values) in enumerate(zip(names, columns, strict=True)):
        sheet.column_dimensions[get_column_letter(place + 1)].width = column_width([name, *values[:100]])
    try:
        for row, values in enumerate([names, *zip(*columns, strict=True)], -1):
            cells = [WriteOnlyCell(sheet) for _ in values]
            for place, (cell, value) in enumerate(zip(cells, values, strict=True)):
                put(cell, value)
                if row < 0:
                    cell.font = Font(name="Calibri", size=11, bold=True)
                elif (row, place) in marked:
                    cell.fill = MARK
            sheet.append(cells)
    finally:
        sheet.close()
    save_book(book, path)


def save_book(book: Any, path: Path) -> None:
    # Built in memory, since openpyxl leaves its archive open when the disk fills.
    packed = io.BytesIO()
    book.save(packed)
    path.write_bytes(packed.getbuffer())


def column_width(values: Iterable[Any]) -> int:
    return min(max(10, *(len(cell_text(value)) + 2 for value in values)), 60)
