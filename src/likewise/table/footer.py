"""The rows of a table that are totals or notes, and no cases."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.table.distinct import matches
from likewise.table.header import Row, filled, is_number

# More rows of figures than this at the foot of a table are data, whatever they look like.
MAX_TOTAL_ROWS = 8
# So many rows above the foot show what a case looks like.
_SAMPLE_ROWS = 100
_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|totale|totaal|sum|summe|suma|soma|somme|gesamt(summe|ergebnis)?|mean|average"
    r"|合计|合計|итого)( (general|général|geral))?( ?\(.*\))? ?:?",
    re.IGNORECASE,
)
_MAY_BE_GRADE = re.compile("mean|average", re.IGNORECASE)
_SUBTOTAL = r"(?i)(^|\s)(sub-? ?)?(total|ergebnis|summe):?\s*$|^\s*(sub-? ?)?total\s"
# A column with so many words in a cell may hold any sentence.
_SENTENCE_WORDS = 5
_FOOTNOTE = re.compile(
    r"(data )?(sources?|(foot)?notes?|totals?|quelle|fuente|fonte) ?:|(foot)?notes$|end of (report|file|data)$"
    r"|(generated|exported|printed|downloaded|last updated) ?(on |by |at |from |:)"
    r"|# |[*†‡]+ ?\S|[©¹²³]|(\(\w\)|\[\w\]|\d\)) |copyright |```$|\(\d+ rows?( affected)?\)$",
    re.IGNORECASE,
)


def rows_at(columns: Sequence[pa.Array], rows: Array) -> list[list[str]]:
    if not len(rows):
        return []
    positions = pa.array(rows)
    return [list(row) for row in zip(*(column.take(positions).to_pylist() for column in columns), strict=True)]


def totals_and_notes(columns: Sequence[pa.Array], rows: Array) -> Array:
    """Those among `rows`, which are the rows that are not empty."""
    if len(columns) < 2 or len(rows) < 2:
        return rows[:0]
    last = rows[-_SAMPLE_ROWS:]
    written = rows_at(columns, last)
    texts = [[cell.strip() for cell in row] for row in written]
    gaps = np.flatnonzero(np.diff(last) > 1) + 1
    end = _notes_start(written, gaps)
    # Rows that stand apart at the foot need less to give them away.
    apart = next((int(gap) for gap in gaps[::-1] if end - MAX_TOTAL_ROWS <= gap < end), end)
    for at in range(end - 1, max(end - 1 - MAX_TOTAL_ROWS, 0), -1):
        row, above = texts[at], texts[: min(at, apart)]
        if not (
            _is_named_total(row, above, columns)
            or (at >= apart and _is_figures(row, above))
            or _is_sum(row, above, columns, rows[: at - len(last)])
        ):
            break
        end = at
    named = {at for row in texts[end:] for at, cell in enumerate(row) if _TOTAL.fullmatch(cell)}
    return np.union1d(last[end:], [row for at in named for row in _subtotals(columns, at, rows)]).astype(np.intp)


def is_total_or_note(row: Row) -> bool:
    """By a row's own cells, which is all that a stream has.

    >>> [is_total_or_note(row) for row in (["Total", "20", ""], ["Total", "20", "oil"], ["Source: a survey", ""])]
    [True, False, True]
    """
    if len(row) < 2 or (all(row) and not is_number(row[-1])):
        return False
    first, *others = filled(row) or [""]
    is_total = _TOTAL.fullmatch(first) and others and all(map(is_number, others))
    is_total = is_total and row[0].strip() == first and not _MAY_BE_GRADE.fullmatch(first)
    return bool(is_total or ((len(row) > 2 or first.lower().startswith("source")) and _is_marked_note(row)))


def _is_alone(row: Row) -> bool:
    """One text in the first cell. If it has commas and no quotes, the later parts begin with a space."""
    return bool(row[0].strip()) and all(cell.startswith(" ") or not cell for cell in row[1:])


def _is_marked_note(row: Row) -> bool:
    return _is_alone(row) and _FOOTNOTE.match(row[0].strip()) is not None


def _notes_start(rows: Sequence[Row], gaps: Array) -> int:
    """Where the notes begin, among the last rows that have one text each: at the first that no case is like."""
    start = len(rows)
    while start > 1 and _is_alone(rows[start - 1]) and not all(rows[start - 1]):
        start -= 1
    cases = rows[:start]
    are_marked = any(_FOOTNOTE.match(row[0]) and len(filled(row)) > 1 for row in cases)
    most_words = max(len(row[0].split()) for row in cases)
    for at in range(start, len(rows)):
        is_apart, words = any(start <= gap <= at for gap in gaps), len(rows[at][0].split())
        # Rows that wait for a label lack it too, so a sentence must lack more than one cell or stand apart.
        is_sentence = words > most_words + 2 * (not is_apart) and words > 2 and most_words < _SENTENCE_WORDS
        are_texts = len(rows[at]) == 2 and most_words > 2
        if (_is_marked_note(rows[at]) and not are_marked) or (is_sentence and not are_texts):
            return next((int(gap) for gap in gaps[::-1] if start <= gap <= at), at)
    return len(rows)


def _subtotals(columns: Sequence[pa.Array], at: int, rows: Array) -> list[int]:
    """Above a grand total: rows such as `North Total`, which have only numbers else, and leave some cell empty."""
    named = rows[matches(columns[at].take(rows), _SUBTOTAL)]
    others = ([*row[:at], *row[at + 1 :]] for row in rows_at(columns, named))
    return [
        int(row)
        for row, cells in zip(named, others, strict=True)
        if filled(cells) and all(map(is_number, filled(cells))) and (len(cells) == 1 or not all(cells))
    ]


def _is_named_total(row: Row, above: Sequence[Row], columns: Sequence[pa.Array]) -> bool:
    """A word such as Total that is no value of its column, and otherwise only numbers, over columns of numbers."""
    first, *others = [at for at, cell in enumerate(row) if cell.strip("-–— ") and not is_number(cell)] or [0]
    if others or not _TOTAL.fullmatch(row[first]):
        return False
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(columns[first]))
    # Average can be a grade that only the last row has, so such a row must also leave out what cases have.
    is_grade = _MAY_BE_GRADE.fullmatch(row[first]) and not _left_out(row, above)
    # After other cells, even Total may be a value, such as a kind of loss.
    is_value = any(row[:first]) and not _left_out(row, above)
    return pc.equal(cells, row[first].lower()).true_count == 1 and not is_grade and not is_value


def _always_filled(above: Sequence[Row]) -> list[int]:
    cases = above[:-MAX_TOTAL_ROWS] or above[:1]
    return [at for at, cells in enumerate(zip(*cases, strict=True)) if all(cells)]


def _left_out(row: Row, above: Sequence[Row]) -> int:
    return sum(not row[at] for at in _always_filled(above))


def _is_figures(row: Row, above: Sequence[Row]) -> bool:
    """A few figures, in a row that leaves out most of what every case has."""
    left_out = _left_out(row, above)
    return not row[0] and all(map(is_number, filled(row))) and left_out > max(1, len(_always_filled(above)) / 2)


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
