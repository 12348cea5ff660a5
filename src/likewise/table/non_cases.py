"""The rows below a header that are not cases: empty rows, the header again, totals and footnotes."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.table.header import Row, filled, is_number

# More rows than this at the foot of a table are data, whatever they look like.
MOST_FOOTER_ROWS = 8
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


def rows_like(columns: Sequence[pa.Array], texts: Row) -> Array:
    """The rows whose cells are these texts, outer spaces aside. Each column narrows the search."""
    rows = None
    for column, text in zip(columns, texts, strict=True):
        same = pc.equal(pc.utf8_trim_whitespace(column if rows is None else column.take(rows)), text.strip())
        rows = np.flatnonzero(same) if rows is None else rows[np.asarray(same)]
        if not len(rows):
            break
    return np.asarray(rows)


def rows_at(columns: Sequence[pa.Array], rows: Array) -> list[list[str]]:
    if not len(rows):
        return []
    positions = pa.array(rows)
    return [list(row) for row in zip(*(column.take(positions).to_pylist() for column in columns), strict=True)]


def footer_length(columns: Sequence[pa.Array], rows: Array) -> int:
    """How many of the last of `rows`, which are those that are not empty, are totals or notes."""
    if len(columns) < 2:
        return 0
    last = rows[-_SAMPLE_ROWS:]
    texts = [[cell.strip() for cell in row] for row in rows_at(columns, last)]
    gaps = np.flatnonzero(np.diff(last) > 1) + 1
    # Rows that stand apart at the foot need less to give them away.
    apart = int(gaps[-1]) if len(gaps) and len(last) - gaps[-1] <= MOST_FOOTER_ROWS else len(last)
    length = 0
    while length < min(MOST_FOOTER_ROWS, len(last) - 1):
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
    cases = above[:-MOST_FOOTER_ROWS] or above[:1]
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
    return np.asarray(texts.filter(pc.match_substring_regex(texts, r"^-?\d{1,18}(\.\d+)?$")).cast(pa.float64()))
