"""The table among the rows of a text file or a worksheet: its columns, and which rows are totals, notes or empty."""

import re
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
from likewise.table.header import (
    Header,
    Row,
    filled,
    is_number,
    read_header,
    repeat_notes,
)
from likewise.table.names import unique_names
from likewise.table.sheet import Layout, Sheet
from likewise.words import counted, listed

# More rows than this at the foot of a table are data, whatever they look like.
MAX_FOOTER_ROWS = 8
# So many rows above the foot show what a case looks like.
_SAMPLE_ROWS = 100
_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|totale|totaal|sum|summe|suma|soma|somme|gesamt(summe|ergebnis)?|mean|average"
    r"|合计|合計|итого)( (general|général|geral))?( ?\(.*\))? ?:?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(
    r"(sources?|notes?|totals?) ?:|(generated|exported|printed) (on|by|at|from) "
    r"|[#*†] |©|```$|\(\d+ rows?( affected)?\)$",
    re.IGNORECASE,
)


class Records(Protocol):
    """Rows are counted from 0 at the top of the file, empty ones included."""

    name: str

    @property
    def head(self) -> list[list[str]]:
        """The first HEAD_ROWS rows."""

    def columns(self, start: int, width: int) -> list[pa.Array]:
        """The rows from `start` on as at least `width` columns of text, with "" for an empty cell."""


def read_grid(records: Records, header: int | str | None, wanted: str | None, names: Row | None = None) -> Sheet:
    """The table among the records. `names` are those of a file whose columns are declared elsewhere."""
    found, titles, notes = read_header(records.head, records.name, "none" if names else header, wanted)
    if names:
        titles, notes = list(names), []
    columns = records.columns(found.start, len(titles))
    titles += [""] * (len(columns) - len(titles))
    is_data, row_notes = _data_rows(columns, None if found.row is None else titles, found.start)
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
    for row, cells in zip((skipped + start).tolist(), _rows_at(columns, skipped), strict=True):
        others[row] = head[row] if row < len(head) else cells if any(cells) else []
    return others


def _data_rows(columns: Sequence[pa.Array], titles: Row | None, start: int) -> tuple[Array, list[str]]:
    """Which rows hold data, and notes on the others."""
    is_data = np.ones(len(columns[0]), bool)
    empty = _rows_like(columns, [""] * len(columns))
    repeats = _rows_like(columns, titles) if titles and len(filled(titles)) > 1 else empty[:0]
    is_data[empty] = is_data[repeats] = False
    rows = np.flatnonzero(is_data)
    footer = rows[len(rows) - _footer_length(columns, rows) :]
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


def _rows_like(columns: Sequence[pa.Array], texts: Row) -> Array:
    """The rows whose cells are these texts, outer spaces aside. Each column narrows the search."""
    rows = None
    for column, text in zip(columns, texts, strict=True):
        same = pc.equal(pc.utf8_trim_whitespace(column if rows is None else column.take(rows)), text.strip())
        rows = np.flatnonzero(same) if rows is None else rows[np.asarray(same)]
        if not len(rows):
            break
    return np.asarray(rows)


def _rows_at(columns: Sequence[pa.Array], rows: Array) -> list[list[str]]:
    if not len(rows):
        return []
    positions = pa.array(rows)
    return [list(row) for row in zip(*(column.take(positions).to_pylist() for column in columns), strict=True)]


def _footer_length(columns: Sequence[pa.Array], rows: Array) -> int:
    """How many of the last of `rows`, which are those that are not empty, are totals or notes."""
    if len(columns) < 2:
        return 0
    last = rows[-_SAMPLE_ROWS:]
    texts = [[cell.strip() for cell in row] for row in _rows_at(columns, last)]
    gaps = np.flatnonzero(np.diff(last) > 1) + 1
    # Rows that stand apart at the foot need less to give them away.
    apart = int(gaps[-1]) if len(gaps) and len(last) - gaps[-1] <= MAX_FOOTER_ROWS else len(last)
    length = 0
    while length < min(MAX_FOOTER_ROWS, len(last) - 1):
        at = len(last) - 1 - length
        row, above = texts[at], texts[: min(at, apart)]
        if not (
            _is_footnote(row, above)
            or _is_named_total(row, above, columns)
            or (at >= apart and _is_sparse(row, above))
            or _is_sum(row, above, columns, rows[: -1 - length])
        ):
            break
        length += 1
    return length


def _is_footnote(row: Row, above: Sequence[Row]) -> bool:
    alone = len(filled(row)) == 1 and _FOOTNOTE.match(row[0]) is not None
    return alone and not any(_FOOTNOTE.match(other[0]) and len(filled(other)) > 1 for other in above)


def _is_named_total(row: Row, above: Sequence[Row], columns: Sequence[pa.Array]) -> bool:
    """A word such as Total that is no value of its column, and otherwise only numbers, over columns of numbers."""
    first, *others = [at for at, cell in enumerate(row) if cell.strip("-–— ") and not is_number(cell)] or [0]
    if others or not _TOTAL.fullmatch(row[first]):
        return False
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(columns[first]))
    # Average can be a grade that only the last row has, so such a row must also leave out what cases have.
    is_grade = row[first].lower() in ("mean", "average") and not _left_out(row, above)
    # After other cells, even Total may be a value, such as a kind of loss.
    is_value = any(row[:first]) and not _left_out(row, above)
    return pc.equal(cells, row[first].lower()).true_count == 1 and not is_grade and not is_value


def _always_filled(above: Sequence[Row]) -> list[int]:
    cases = above[:-MAX_FOOTER_ROWS] or above[:1]
    return [at for at, cells in enumerate(zip(*cases, strict=True)) if all(cells)]


def _left_out(row: Row, above: Sequence[Row]) -> int:
    return sum(not row[at] for at in _always_filled(above))


def _is_sparse(row: Row, above: Sequence[Row]) -> bool:
    """A sentence or a few figures, in a row that leaves out most of what every case has."""
    cells = filled(row)
    is_sentence = len(cells) == 1 and cells[0].count(" ") > 2 and all(other[0].count(" ") < 3 for other in above)
    is_figures = not row[0] and all(map(is_number, cells))
    left_out = _left_out(row, above)
    return (is_sentence or is_figures) and left_out > 1 and 2 * left_out > len(_always_filled(above))


def _is_sum(row: Row, above: Sequence[Row], columns: Sequence[pa.Array], cases: Array) -> bool:
    """A row with no name, in which every number is the sum of its column."""
    positions = [at for at, cell in enumerate(row) if cell]
    if len(cases) < 4 or not all(is_number(row[at]) for at in positions) or not _left_out(row, above):
        return False
    proven = False
    for at in positions:
        values = _numbers(columns[at].take(cases))
        total = _numbers(pa.array([row[at]]))
        if not len(total) or not np.isclose(total[0], values.sum(), rtol=1e-4):
            return False
        proven |= bool(np.count_nonzero(values) > 2 and total[0] > values.max())
    return proven


def _numbers(texts: pa.Array) -> Array:
    texts = pc.replace_substring(pc.utf8_trim_whitespace(texts), ",", ".")
    return np.asarray(texts.filter(matches(texts, r"^-?\d{1,18}(\.\d+)?$")).cast(pa.float64()))
