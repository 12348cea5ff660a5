"""Which rows of a file are not cases: titles and the header above them, and totals and footnotes below."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.table.names import name_key

# Titles and export details seldom run longer than this.
MAX_ROWS_ABOVE = 50
# So many columns at each end of a wide table say as much as all of them.
_EDGE_COLUMNS = 60
_NUMBER = re.compile(r"[-+−(]?[$€£¥]? ?[-−]?(\d[\d.,'’ \u00a0\u202f]*|[.,]\d+)([eE][-+]?\d+)?\)? ?[%$€£¥]?")
_COMMENT = re.compile(r"#|%|//|;;|```|sep=", re.IGNORECASE)
_NO_VALUE = re.compile(r"[-–—?.]*|n\.?/?a\.?|nan|null|none|unknown|missing|#.*[!?a]|-?inf", re.IGNORECASE)
_BRACKETED = re.compile(r"[(\[].{1,20}[)\]]")

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    """Rows are counted from 0. `row` holds the names, if any row does, and the data begin at `start`."""

    row: int | None
    start: int


def is_number(text: str) -> bool:
    return len(text) < 50 and _NUMBER.fullmatch(text) is not None


def filled(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def is_remark(row: Row) -> bool:
    """Whether a row is empty or a comment. A header may start with # too, but then it has further names."""
    cells = filled(row)
    return not cells or (len(cells) == 1 and _COMMENT.match(cells[0]) is not None)


@dataclass(frozen=True)
class _Candidate:
    """How a row that may be the header compares with the rows below it."""

    index: int
    cells: int  # filled cells
    words: int  # distinct cells that are not numbers
    headings: int  # words above columns of numbers
    values: int  # cells like those below them
    wanted: bool

    @property
    def is_data(self) -> bool:
        # One stray word does not make a header of a long row of numbers.
        return not self.wanted and 2 * self.values >= self.cells and self.values > 4 * self.headings


def _shape(text: str) -> str:
    """What ids, dates and numbers of one column have in common: G12 and G7 are both G9."""
    return "9" if is_number(text) else re.sub(r"\d+", "9", text[:50])


class _FirstRows:
    """The first rows of a file, without their remarks."""

    def __init__(self, head: Sequence[Row], wanted: str | None) -> None:
        self.head, self.wanted = head, None if wanted is None else name_key(wanted)
        indices = [index for index, row in enumerate(head) if not is_remark(row)]
        width = max(map(len, head), default=0)
        columns = [column for column in range(width) if column < _EDGE_COLUMNS or column >= width - _EDGE_COLUMNS]
        self.rows = {at: [head[at][c].strip() if c < len(head[at]) else "" for c in columns] for at in indices}
        self.shapes = {at: [_shape(cell) for cell in row] for at, row in self.rows.items()}

    def compared(self, index: int) -> list[tuple[str, bool, bool]]:
        """Each filled cell of a row, whether it stands above numbers, and whether it is like the cells below."""
        row = self.rows[index]
        below = [other for other in self.rows if other > index and self.rows[other] != row]
        result = []
        for column, (cell, shape) in enumerate(zip(row, self.shapes[index], strict=True)):
            if _NO_VALUE.fullmatch(cell):
                continue
            cells = [self.rows[other][column] for other in below]
            shapes = Counter(self.shapes[other][column] for other in below)
            count = sum(n for text, n in shapes.items() if not _NO_VALUE.fullmatch(text))
            alike = cell in cells or ("9" in shape and 2 * shapes[shape] > count)
            result.append((cell, 2 * shapes["9"] > count, alike and not _is_heading_year(cell, cells)))
        return result

    def candidate(self, index: int) -> _Candidate:
        compared, whole = self.compared(index), filled(self.head[index])
        numbering = _is_numbering([cell for cell, _, _ in compared], self._next(index))
        # The target's name may be one of its labels too, as "spam" is, but then the whole row is like those below.
        is_label = all(alike for _, _, alike in compared) and not numbering
        return _Candidate(
            index,
            cells=len(compared),
            words=len({cell for cell in whole if not is_number(cell)}),
            headings=sum(numbers and not alike and not is_number(cell) for cell, numbers, alike in compared),
            values=0 if numbering else sum(alike for _, _, alike in compared),
            wanted=self.wanted in set(map(name_key, whole)) and not is_label,
        )

    def _next(self, index: int) -> Sequence[Row]:
        return [row for other, row in self.rows.items() if other > index][:10]


def _is_heading_year(cell: str, below: Row) -> bool:
    years = [re.fullmatch(r"(19|20)\d\d", text) is not None for text in (cell, *below)]
    return years[0] and not any(years[1:])


def _rises(row: Row) -> bool:
    """Whether a row has three or more numbers in even steps, or eight or more that only rise or only fall."""
    numbers = [float(cell.replace(",", ".")) for cell in row if re.fullmatch(r"\d{1,15}([.,]\d+)?", cell)]
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    steady = all(step > 0 for step in steps) or all(step < 0 for step in steps)
    return steady and (len(steps) >= 7 or (len(steps) >= 2 and max(steps) - min(steps) < 1e-6))


def _is_numbering(row: Row, below: Sequence[Row]) -> bool:
    """Whether the numbers of a row are names, as 0, 1, 2 and wavelengths are."""
    return _rises(row) and 2 * sum(map(_rises, below)) <= len(below)


def find_header(head: Sequence[Row], wanted: str | None = None) -> Header:
    """The header among the first rows of a file. `wanted` is a name that it is expected to have.

    >>> find_header([["Birds of 2024"], [], ["name", "mass"], ["tui", "120"], ["kea", "900"]])
    Header(row=2, start=3)
    >>> find_header([["tui", "120"], ["kea", "900"]])
    Header(row=None, start=0)
    """
    top = _FirstRows(head, wanted)
    if not top.rows:
        first = next((index for index, row in enumerate(head) if filled(row)), 0)
        return Header(first, first + 1)
    indices = list(top.rows)
    usual = median(len(filled(head[index])) for index in indices[len(indices) // 2 :])
    best = previous = top.candidate(indices[0])
    for index in indices[1:MAX_ROWS_ABOVE]:
        candidate = top.candidate(index)
        is_title = 2 * len(filled(head[best.index])) <= usual and not best.wanted and head[best.index][0].strip() != ""
        if candidate.is_data and previous.is_data and previous.index == index - 1 and not is_title:
            break
        follows_gap = index - 1 not in top.rows
        if _is_better(candidate, best, is_title, follows_gap, index != indices[-1]):
            best = candidate
        previous = candidate
    if best.is_data:
        return Header(None, best.index)
    return Header(best.index, below_header(head, best.index))


def _is_better(later: _Candidate, best: _Candidate, is_title: bool, follows_gap: bool, has_rows: bool) -> bool:
    """Whether a row has a better claim than the best above it, which takes more than being fuller."""
    if not has_rows:
        return False
    if is_title and later.cells > best.cells:
        return True
    if later.is_data or (best.wanted and not later.wanted):
        return False
    if later.wanted and not best.wanted:
        return later.words >= best.words or later.headings > 0
    if later.values:
        return False
    if follows_gap and later.headings:
        return later.words >= best.words and later.headings >= best.headings
    return later.words > best.words and (later.headings > best.headings or follows_gap)


def below_header(head: Sequence[Row], row: int) -> int:
    """Where the data begin: below the header, and below a row of units if there is one."""
    top = _FirstRows(head[row + 1 :], None)
    if 0 not in top.rows or len(top.rows) < 3:
        return row + 1
    compared = top.compared(0)
    unit_like = [
        (_BRACKETED.fullmatch(cell) is not None or cell in ("$", "€", "£", "%")) and not alike
        for cell, _, alike in compared
    ]
    short = [numbers and len(cell) <= 12 and not is_number(cell) and not alike for cell, numbers, alike in compared]
    is_units = all(map(max, unit_like, short)) and (sum(short) > 1 or any(map(min, unit_like, short)))
    return row + 1 + is_units


def unique_names(names: Sequence[str]) -> list[str]:
    """A name for every column, and no name twice.

    >>> unique_names(["a", "b", "", "a"])
    ['a (1)', 'b', 'column3', 'a (2)']
    """
    names = [name if name.strip() else f"column{index}" for index, name in enumerate(names, 1)]
    counts, numbers = Counter(names), Counter[str]()
    result = []
    for name in names:
        unique = name
        while counts[name] > 1 and unique in counts:
            numbers[name] += 1
            unique = f"{name} ({numbers[name]})"
        result.append(unique)
    return result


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
    return np.asarray(texts.filter(pc.match_substring_regex(texts, r"^-?\d{1,18}(\.\d+)?$")).cast(pa.float64()))
