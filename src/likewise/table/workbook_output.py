"""A table as an .xlsx workbook: the input's own with the changes put in, or a new one."""

import datetime
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from likewise.files.cell_text import column_text
from likewise.files.workbook_copy import WorkbookCopy
from likewise.files.workbook_writing import Place, check_fits, write_new
from likewise.table.intact import Layout, Sheet

# So many cells at the top of a column show what type it holds.
_SAMPLE_ROWS = 200


def write_workbook(frame: pd.DataFrame, path: Path, like: Sheet, whole: bool, marks: pd.DataFrame | None) -> list[str]:
    check_fits(len(frame) + 1, frame.shape[1])
    marked = [] if marks is None else [(name, np.flatnonzero(marks[name])) for name in marks if name in frame]
    if not (whole and like.layout and like.layout.workbook):
        places = {(int(row), frame.columns.get_loc(name)) for name, rows in marked for row in rows}
        write_new(
            path, [like.title(name) for name in frame], [like.values(cells) for _, cells in frame.items()], places
        )
        return []
    layout = like.layout
    book = WorkbookCopy(like.layout.workbook, layout.title, like.name)
    columns = layout.places_of(list(frame.columns))
    check_fits(int(layout.rows[-1]) + 2, max(columns.values()) + 1)
    added = [name for name in frame if name not in layout.places]
    header, rows = _header_row(book, layout, bool(added))
    changes: dict[Place, Any] = {}
    for name in added:
        values = like.values(frame[name])
        book.add_column(header, columns[name], name, values, styled_like=max(layout.places.values()))
        changes |= {(row, columns[name]): value for row, value in zip(rows, values, strict=True)}
    for name, column in layout.places.items():
        cells = frame[name] if name in frame else pd.Series("", frame.index)
        changed = np.flatnonzero(pc.not_equal(column_text(cells), column_text(like.cells[name]))).tolist()
        held = {type(book.value(row, column)) for row in rows[:_SAMPLE_ROWS]} if changed else set()
        changes |= {(rows[row], column): _like_its_column(cells.iloc[row], held) for row in changed}
    book.change(changes, [(rows[row], columns[name]) for name, places in marked for row in places])
    book.save(path)
    return book.notes


def _header_row(book: WorkbookCopy, layout: Layout, needed: bool) -> tuple[int, list[int]]:
    """The rows of the header and of the cases. New columns need names, so a table without a header gets one."""
    first = int(layout.rows[0])
    if layout.header is not None or not needed:
        return first if layout.header is None else layout.header, layout.rows.tolist()
    book.insert_row(first)
    book.change({(first, column): name for name, column in layout.places.items()}, [])
    return first, (layout.rows + 1).tolist()


def _like_its_column(value: Any, held: set[type]) -> Any:
    """A new text as a number, a date or a truth value, where its column holds such."""
    if not isinstance(value, str):
        return value
    if bool in held and value in ("TRUE", "FALSE"):
        return value == "TRUE"
    if held & {int, float} and re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d\d?)?", value):
        return float(value)
    if datetime.datetime in held:
        with suppress(ValueError):
            return datetime.datetime.fromisoformat(value)
    return value
