"""A table as a workbook: the input's own with the changed cells set, or a new one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from likewise.files.cell_text import column_text
from likewise.files.workbook.editing import WorkbookCopy
from likewise.files.workbook.new import write_new
from likewise.files.workbook.package import Position, damage_explained
from likewise.files.workbook.values import check_fits
from likewise.table.sheet import Layout, Sheet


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
    added = [name for name in frame if name not in layout.columns]
    new_header = bool(added) and layout.header is None  # new columns need names
    header = int(layout.rows[0]) if layout.header is None else layout.header
    with damage_explained(like.name):
        book = WorkbookCopy(layout.workbook, layout.title, like.name, layout.rows.tolist(), new_header)
        columns = replace(layout, width=max(layout.width, book.width)).positions(list(frame.columns))
        check_fits(book.rows[-1] + 1, max(columns.values()) + 1)
        for name, column in layout.columns.items() if new_header else ():
            book.set_cells(column, {header: name})
        for name in added:
            book.add_column(header, columns[name], name, like.values(frame[name]), max(layout.columns.values()))
        _set_changed_cells(book, frame.reindex(columns=list(layout.columns), fill_value=""), like.cells, layout)
        return book.save(path, [(book.rows[row], columns[name]) for row, name in highlighted])


def _set_changed_cells(book: WorkbookCopy, new: pd.DataFrame, old: pd.DataFrame, layout: Layout) -> None:
    """A value that was merged down over a changed cell is written again in each of its rows."""
    rows = np.array(book.rows)
    changed = {name: np.array(pc.not_equal(column_text(new[name]), column_text(old[name]))) for name in new}
    emptied = set[Position]()
    for name, column in layout.columns.items():
        if changed[name].any():
            emptied |= book.unmerge(column, set(rows[changed[name]].tolist()))
    for name, column in layout.columns.items():
        chosen = changed[name] | np.isin(rows, [row for row, at in emptied if at == column])
        book.set_cells(column, dict(zip(rows[chosen].tolist(), new[name][chosen], strict=True)))
