"""The table among the rows of a text file or a worksheet: its columns, and which rows hold data."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.errors import NoRowsError
from likewise.files.arrow import text_frame
from likewise.files.limits import check_cell_sizes
from likewise.table.distinct import matches
from likewise.table.footer import rows_at, totals_and_notes
from likewise.table.header import (
    Header,
    Row,
    filled,
    read_header,
    repeat_notes,
)
from likewise.table.names import unique_names
from likewise.table.sheet import Layout, Sheet
from likewise.words import counted, listed

_ALL_ROWS = " If that is wrong, give --all-rows."


class Records(Protocol):
    """Rows are counted from 0 at the top of the file, empty ones included."""

    name: str

    @property
    def head(self) -> list[list[str]]:
        """The first HEAD_ROWS rows."""

    def columns(self, start: int, width: int) -> list[pa.Array]:
        """The rows from `start` on as at least `width` columns of text, with "" for an empty cell."""


def read_grid(
    records: Records, header: int | str | None, wanted: str | None, names: Row | None = None, all_rows: bool = False
) -> Sheet:
    """The table among the records. `names` are those of a file whose columns are declared elsewhere.

    With `all_rows`, none is taken for units, totals or notes.
    """
    found, titles, notes = read_header(records.head, records.name, "none" if names else header, wanted, all_rows)
    if names:
        titles, notes = list(names), []
    columns = records.columns(found.start, len(titles))
    titles += [""] * (len(columns) - len(titles))
    is_data, row_notes = _data_rows(columns, None if found.row is None else titles, found.start, all_rows)
    if not is_data.any():
        raise NoRowsError(f"{records.name} has a header but no rows. If its one row is data, give --header none.")

    named = unique_names([title.strip() for title in titles])
    used = (at for at, title in enumerate(titles) if title.strip() or matches(columns[at], r"[^\s\pZ]").any())
    positions = {named[at]: at for at in used}
    for name, at in positions.items():
        check_cell_sizes(columns[at], name, found.start + 1, records.name)
    skipped, rows = np.flatnonzero(~is_data), np.flatnonzero(is_data) + found.start
    others = _other_rows(records.head, columns, found.start, skipped)
    if found.row is not None and len(records.head[found.row]) < len(titles):
        others[found.row] = titles
    kept = [columns[at].filter(is_data) if len(skipped) else columns[at] for at in positions.values()]
    return Sheet(
        text_frame(kept, list(positions)),
        typed=False,
        name=records.name,
        notes=(*_header_notes(records, found), *notes, *row_notes, *repeat_notes(titles, wanted, records.name)),
        titles={name: titles[at] for name, at in positions.items() if found.row is not None},
        lines=rows + 1,
        layout=Layout(found.row, rows, positions, len(columns), others),
    )


def _other_rows(head: Sequence[Row], columns: Sequence[pa.Array], start: int, skipped: Array) -> dict[int, Row]:
    """The rows that hold no data. Only the head still tells an empty line from a row of empty cells."""
    others = dict(enumerate(head[:start]))
    for row, cells in zip((skipped + start).tolist(), rows_at(columns, skipped), strict=True):
        others[row] = head[row] if row < len(head) else cells if any(cells) else []
    return others


def _data_rows(columns: Sequence[pa.Array], titles: Row | None, start: int, all_rows: bool) -> tuple[Array, list[str]]:
    """Which rows hold data, and notes on the others."""
    is_data = np.ones(len(columns[0]), bool)
    empty = _rows_like(columns, [""] * len(columns))
    repeats = _rows_like(columns, titles) if titles and len(filled(titles)) > 1 else empty[:0]
    is_data[empty] = is_data[repeats] = False
    rows = np.flatnonzero(is_data)
    footer = rows[:0] if all_rows else totals_and_notes(columns, rows)
    is_data[footer] = False
    # Empty rows below the last one with text are not worth a word.
    inner = int(np.count_nonzero(empty < rows.max(initial=0)))
    kinds = [counted(inner, "empty row")] if inner else []
    for found, one, many in (
        (repeats, "repeat of the header", "repeats of the header"),
        (footer, "row of totals or notes", "rows of totals or notes"),
    ):
        if len(found):
            where = f"row{'s' * (len(found) > 1)} {listed(found + start + 1, 4)}"
            kinds.append(f"{counted(len(found), one, many)} ({where})")
    return is_data, [f"Not cases: {listed(kinds)}.{_ALL_ROWS * bool(len(footer))}"] if kinds else []


def _header_notes(records: Records, found: Header) -> list[str]:
    top = found.start if found.row is None else found.row
    notes = []
    if above := sum(1 for row in records.head[:top] if filled(row)):
        notes.append(
            f"The table of {records.name} begins in row {top + 1}, below {counted(above, 'row')} of other text."
        )
    if more := range(top + 2, found.start + 1):
        rows = f"Rows {listed(more)} say" if len(more) > 1 else f"Row {found.start} says"
        notes.append(f"{rows} more about the columns, and the cases begin in row {found.start + 1}.{_ALL_ROWS}")
    return notes


def _rows_like(columns: Sequence[pa.Array], texts: Row) -> Array:
    """The rows whose cells are these texts, outer spaces aside. Each column narrows the search."""
    rows = None
    for column, text in zip(columns, texts, strict=True):
        same = pc.equal(pc.utf8_trim_whitespace(column if rows is None else column.take(rows)), text.strip())
        rows = np.flatnonzero(same) if rows is None else rows[np.asarray(same)]
        if not len(rows):
            break
    return np.asarray(rows)
