"""From the records of a text file or a worksheet to its table: one set of rules for both."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.files.arrow import text_frame
from likewise.files.limits import check_cell_sizes
from likewise.files.records import HEAD_ROWS, Records
from likewise.table.header import (
    Header,
    Row,
    below_header,
    filled,
    find_header,
    footer_length,
    is_number,
    is_remark,
    rows_at,
    rows_like,
    unique_names,
)
from likewise.table.names import name_key
from likewise.table.sheet import Layout, Sheet
from likewise.words import counted, listed, shortened


def read_grid(records: Records, header: int | str | None, wanted: str | None, names: Row | None = None) -> Sheet:
    """The table among the records. `names` are those of a file whose columns are declared elsewhere."""
    found, titles, notes = read_header(records.head, records.name, "none" if names else header, wanted)
    if names:
        titles, notes = list(names), []
    columns = records.columns(found.start, len(titles))
    titles += [""] * (len(columns) - len(titles))
    is_data, row_notes = _data_rows(columns, None if found.row is None else titles, found.start)
    if not is_data.any():
        raise InputError(f"{records.name} has a header but no rows. If its one row is data, give --header none.")

    named = unique_names([title.strip() for title in titles])
    positions = {named[at]: at for at, title in enumerate(titles) if title.strip() or _has_text(columns[at])}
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


def read_header(
    head: Sequence[Row], name: str, asked: int | str | None, wanted: str | None
) -> tuple[Header, list[str], list[str]]:
    """The header among the first rows of a table or a stream, each column's title, and any note on the titles."""
    if not any(map(filled, head)):
        where = "" if len(head) < HEAD_ROWS else f" in its first {HEAD_ROWS} rows"
        raise InputError(f"{name} is empty{where}. It needs a row of column names and rows below it.")
    found = _locate_header(head, name, asked, wanted)
    return found, *_titles(head, name, found, asked is not None)


def _locate_header(head: Sequence[Row], name: str, asked: int | str | None, wanted: str | None) -> Header:
    if asked is None:
        return find_header(head, wanted)
    if str(asked).strip().lower() == "none":
        return Header(None, next((at for at, row in enumerate(head) if not is_remark(row)), 0))
    if not re.fullmatch(r"[1-9]\d{0,8}", str(asked)):
        raise InputError(f"--header is the number of the header's row, counted from 1, or none; not '{asked}'.")
    row = int(asked) - 1
    if row >= min(len(head), HEAD_ROWS - 1) or not filled(head[row]):
        cause = f"is beyond the first {HEAD_ROWS - 1}" if row >= HEAD_ROWS - 1 else "has no names"
        raise InputError(f"Row {asked} of {name} {cause}, so it cannot be the header. Give another --header.")
    return Header(row, below_header(head, row))


def _titles(head: Sequence[Row], name: str, found: Header, asked: bool) -> tuple[list[str], list[str]]:
    """The file's own name for each column, which may be blank or repeated, and any note on them."""
    below = [row for row in head[found.start :] if filled(row)]
    if found.row is None:
        usual = Counter(map(len, below)).most_common(1)[0][0]
        note = f"{name} has no header, so its columns are called column1, column2 and so on."
        return [""] * max(usual, len(below[0])), [note if asked else f"{note} If it has one, give --header ROW."]
    titles = list(head[found.row])
    if len(below) < 2 or any(len(row) != len(titles) + 1 for row in below) or not any(row[-1].strip() for row in below):
        return titles, []
    if not asked and not _has_row_names(below):
        raise InputError(
            f"The header of {name} (row {found.row + 1}) has {counted(len(titles), 'name')}, but the rows "
            f"have {len(titles) + 1:,} cells. Add the missing name, or put quotes round cells that hold the separator. "
            f"If it is the first column that has no name, give --header {found.row + 1}."
        )
    return ["", *titles], ["The header is one name short, so the first column is called column1."]


def _has_row_names(rows: Sequence[Row]) -> bool:
    """Whether names stand before measurements. Numbers that are all whole may have been split at a decimal comma."""
    rest = [cell.strip() for row in rows for cell in row[1:] if cell.strip() not in ("", "NA", "?")]
    return not any(is_number(row[0]) for row in rows) and all(map(is_number, rest)) and any("." in c for c in rest)


def _other_rows(head: Sequence[Row], columns: Sequence[pa.Array], start: int, skipped: Array) -> dict[int, Row]:
    """The rows that hold no data. Only the head still tells an empty line from a row of empty cells."""
    others = dict(enumerate(head[:start]))
    for row, cells in zip((skipped + start).tolist(), rows_at(columns, skipped), strict=True):
        others[row] = head[row] if row < len(head) else cells if any(cells) else []
    return others


def _has_text(column: pa.Array) -> bool:
    return bool(pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py())


def _data_rows(columns: Sequence[pa.Array], titles: Row | None, start: int) -> tuple[Array, list[str]]:
    """Which rows hold data, and notes on the others."""
    is_data = np.ones(len(columns[0]), bool)
    empty = rows_like(columns, [""] * len(columns))
    repeats = rows_like(columns, titles) if titles and len(filled(titles)) > 1 else empty[:0]
    is_data[empty] = is_data[repeats] = False
    rows = np.flatnonzero(is_data)
    footer = rows[len(rows) - footer_length(columns, rows) :]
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
    return is_data, [f"Not cases: {listed(kinds)}."] if kinds else []


def _header_notes(records: Records, found: Header) -> list[str]:
    top = found.start if found.row is None else found.row
    notes = []
    if above := sum(1 for row in records.head[:top] if filled(row)):
        notes.append(
            f"The table of {records.name} begins in row {top + 1}, below {counted(above, 'row')} of other text."
        )
    if found.start > top + 1:
        notes.append(f"Row {found.start} holds units, and is not a case.")
    return notes


def repeat_notes(titles: Row, wanted: str | None, name: str) -> list[str]:
    """A note on repeated column names. The wanted column must not be among them."""
    repeated = [title for title, count in Counter(filled(titles)).items() if count > 1]
    for title in repeated:
        if wanted is not None and name_key(title) == name_key(wanted):
            raise InputError(
                f"{name} has more than one column called '{title}'. Name the first as '{title} (1)' "
                f"or the second as '{title} (2)', or rename one in the file."
            )
    if not repeated:
        return []
    return [
        f"Repeated column names ({listed(map(shortened, repeated))}) are told apart by number, "
        f"as '{shortened(repeated[0])} (1)' and '{shortened(repeated[0])} (2)'."
    ]
