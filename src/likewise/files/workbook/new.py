"""New workbooks, written by openpyxl. Text is never written as a formula."""

import errno
import io
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import openpyxl
from lxml import etree
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter

from likewise.files.workbook.package import Position
from likewise.files.workbook.reading import Workbook
from likewise.files.workbook.values import HIGHLIGHT, check_fits, column_width, sheet_value


@contextmanager
def _disk_errors() -> Iterator[None]:
    """openpyxl writes its temporary files through lxml, which reports a full disk as IO_ENOSPC and not as OSError."""
    try:
        yield
    except etree.SerialisationError as error:
        number = getattr(errno, str(error).removeprefix("IO_"), errno.EIO)
        raise OSError(number, os.strerror(number)) from error


@_disk_errors()
def write_new(
    path: Path, names: Sequence[str], columns: Sequence[Sequence[Any]], highlighted: Collection[Position]
) -> None:
    """One sheet, with the names in its first row. `highlighted` counts rows from below the names."""
    check_fits(len(columns[0]) + 1, len(names))
    book, highlight = openpyxl.Workbook(write_only=True), PatternFill("solid", fgColor=HIGHLIGHT)
    sheet = book.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    for at, (name, values) in enumerate(zip(names, columns, strict=True)):
        sheet.column_dimensions[get_column_letter(at + 1)].width = column_width(name, values)
    try:
        for row, values in enumerate([names, *zip(*columns, strict=True)], -1):
            cells = [WriteOnlyCell(sheet) for _ in values]
            for at, (cell, value) in enumerate(zip(cells, values, strict=True)):
                _set_cell(cell, value)
                if row < 0:
                    cell.font = Font(name="Calibri", size=11, bold=True)
                elif (row, at) in highlighted:
                    cell.fill = highlight
            sheet.append(cells)
    finally:
        sheet.close()
    path.write_bytes(_packed(book))


@_disk_errors()
def values_as_xlsx(source: Workbook) -> bytes:
    """The values and merged cells of every sheet, in the same order."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title in source.titles:
        sheet = book.create_sheet(re.sub(r"[\\*?:/\[\]]", "_", title))
        sheet.sheet_state = "visible" if title in source.visible else "hidden"
        original = source.sheet(title)
        for row, values in enumerate(original.values(), 1):
            for column, value in enumerate(values, 1):
                if value != "":
                    _set_cell(sheet.cell(row, column), value)
        for (top, left), (bottom, right) in original.merged:
            sheet.merge_cells(start_row=top + 1, start_column=left + 1, end_row=bottom + 1, end_column=right + 1)
    return _packed(book)


def _set_cell(cell: Any, value: Any) -> None:
    cell.value = value = sheet_value(value)
    if isinstance(value, float):
        cell.value, cell.data_type = repr(value), "n"  # openpyxl would round the 17th digit away
    elif isinstance(value, str):
        cell.data_type = "s"


def _packed(book: Any) -> bytes:
    # Built in memory, since openpyxl leaves its archive open when the disk fills.
    packed = io.BytesIO()
    book.save(packed)
    return packed.getvalue()
