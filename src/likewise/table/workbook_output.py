"""A table as a workbook: the input's own with the changed cells set, or a new one."""

import datetime
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from likewise.files.cell_text import EXACT_NUMBER, column_text
from likewise.files.workbook import WorkbookCopy, check_fits, write_new
from likewise.table.sheet import Sheet

# So many cells at the top of a workbook's column show what type it holds.
_SAMPLE_ROWS = 200


def write_workbook(
    frame: pd.DataFrame, path: Path, like: Sheet, whole: bool, highlight: pd.DataFrame | None
) -> list[str]:
    """The input's own workbook with the changes put in, or a new one."""
    check_fits(len(frame) + 1, frame.shape[1])
    flags = {} if highlight is None else highlight
    highlighted = [(int(row), name) for name in flags if name in frame for row in np.flatnonzero(flags[name])]
    if not (whole and (layout := like.layout) and layout.workbook):
        titles, values = [like.title(name) for name in frame], [like.values(cells) for _, cells in frame.items()]
        write_new(path, titles, values, {(row, frame.columns.get_loc(name)) for row, name in highlighted})
        return []
    book = WorkbookCopy(layout.workbook, layout.title, like.name)
    columns, rows = layout.positions(list(frame.columns)), layout.rows.tolist()
    check_fits(rows[-1] + 2, max(columns.values()) + 1)
    added = [name for name in frame if name not in layout.columns]
    header = rows[0] if layout.header is None else layout.header
    changes: dict[tuple[int, int], Any] = {}
    if added and layout.header is None:  # new columns need names
        book.insert_row(header)
        book.change({(header, column): name for name, column in layout.columns.items()}, [])
        rows = [row + 1 for row in rows]
    for name in added:
        new = like.values(frame[name])
        book.add_column(header, columns[name], name, new, styled_like=max(layout.columns.values()))
        changes |= {(row, columns[name]): value for row, value in zip(rows, new, strict=True)}
    for name, column in layout.columns.items():
        cells = frame[name] if name in frame else pd.Series("", frame.index)
        changed = np.flatnonzero(pc.not_equal(column_text(cells), column_text(like.cells[name]))).tolist()
        types = {type(book.value(row, column)) for row in rows[:_SAMPLE_ROWS]} if changed else set()
        changes |= {(rows[row], column): _like_its_column(cells.iloc[row], types) for row in changed}
    book.change(changes, [(rows[row], columns[name]) for row, name in highlighted])
    book.save(path)
    return book.notes


def _like_its_column(value: Any, types: set[type]) -> Any:
    """A new text as a number, a date or a truth value, where its column holds such."""
    if not isinstance(value, str):
        return value
    if bool in types and value in ("TRUE", "FALSE"):
        return value == "TRUE"
    if types & {int, float} and re.fullmatch(EXACT_NUMBER, value):
        return float(value)
    if datetime.datetime in types:
        with suppress(ValueError):
            return datetime.datetime.fromisoformat(value)
    return value
