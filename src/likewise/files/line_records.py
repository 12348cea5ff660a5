"""Arriving lines as records. A line that cannot be read becomes a record with a fault, and the others go on."""

import csv
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from likewise.files.arriving import LONGEST_LINE
from likewise.files.limits import MOST_CELL_BYTES, MOST_COLUMNS
from likewise.files.quoting import single_spaced, tidy_quotes
from likewise.words import counted

# A quoted cell may run over this many lines; past that, the quote is taken for a stray one.
MOST_QUOTED_LINES = 500
# On a pipe, rows must not wait that long: this many whole rows after an open quote show it to be stray.
WHOLE_ROWS_AFTER_QUOTE = 3
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Record:
    """`values` by column, or a `fault`. `text` is what was read, and `line` where it began."""

    line: int
    text: str
    values: dict[str, Any]
    fault: str = ""


def json_records(line: int, lines: Iterable[str]) -> Iterator[Record]:
    """One object a line, from line number `line` on."""
    for number, text in enumerate(lines, line):
        if text.strip():
            values, fault = _json_values(text.lstrip("\ufeff"))
            yield Record(number, text, values, fault)


def _json_values(text: str) -> tuple[dict[str, Any], str]:
    try:
        values = json.loads(text)
        unescaped = json.dumps(values, ensure_ascii=False) if "\\u" in text else text
    except (ValueError, RecursionError) as error:
        return {}, _text_fault(text) or f"it is not JSON ({getattr(error, 'msg', 'too large').lower()})"
    if not isinstance(values, dict):
        return {}, 'it holds no object, such as {"column": value}'
    if len(values) > MOST_COLUMNS:
        return {}, f"it has more than {MOST_COLUMNS:,} keys"
    return values, _text_fault(unescaped)


def _text_fault(text: str) -> str:
    if len(text) >= LONGEST_LINE:
        return f"it has more than {LONGEST_LINE // 10**6} million characters"
    return "it holds bytes that are not text (for Windows text, pass --encoding cp1252)" * bool(_NOT_TEXT.search(text))


class Separated:
    """Lines of separated cells under `names`. Lines inside an open quote are held until it closes."""

    def __init__(self, names: Sequence[str], header: Sequence[str], sep: str, line: int, live: bool) -> None:
        self._names, self._header, self._sep, self._line, self._live = names, list(header), sep, line, live
        self._held: list[str] = []
        csv.field_size_limit(max(csv.field_size_limit(), MOST_CELL_BYTES))

    def records(self, lines: Iterable[str], *, last: bool = False) -> Iterator[Record]:
        """The records that these lines complete. Empty rows and repeats of the header are none."""
        waiting = deque(lines)
        while waiting or (last and self._held):
            if waiting:
                self._held.append(waiting.popleft())
            cells, fault = self._cells("".join(self._held))
            if cells is None and not fault:
                if (waiting or not last) and not self._is_stray_quote():
                    continue
                fault = "it opens a quote that is never closed"
            if fault and len(self._held) > 1:  # only the first line is to blame
                waiting.extendleft(reversed(self._held[1:]))
                self._held, fault = self._held[:1], "it opens a quote that is not closed at the end of its cell"
            line, text = self._line, "".join(self._held)
            self._line, self._held = line + len(self._held), []
            if fault or cells is None:
                yield Record(line, text, {}, fault)
            elif "".join(cells).strip() and cells != self._header:
                yield Record(line, text, dict(zip(self._names, cells, strict=False)))

    def _cells(self, text: str) -> tuple[list[str] | None, str]:
        """The cells or a fault, or neither while a quote is open."""
        if fault := _text_fault(text):
            return None, fault
        try:
            cells = split_cells(text, self._sep)
        except csv.Error as error:
            if "end of data" in str(error):
                return None, ""
            return None, "it has a cell of more than 1 MB" if "limit" in str(error) else "it has a misplaced quote"
        width = len(self._names)
        # A row may leave off its last cells, but a scrap of one is no row.
        if "".join(cells[width:]).strip() or (2 * len(cells) < width and text.strip()):
            return None, f"it has {counted(len(cells), 'cell')}, but the table has {counted(width, 'column')}"
        return cells + [""] * (width - len(cells)), ""

    def _is_stray_quote(self) -> bool:
        after = self._held[1:][-WHOLE_ROWS_AFTER_QUOTE:]
        whole = sum(text.count(self._sep) == len(self._names) - 1 for text in after)
        return len(self._held) > MOST_QUOTED_LINES or (self._live and whole == WHOLE_ROWS_AFTER_QUOTE)


def split_cells(text: str, sep: str) -> list[str]:
    """One row's cells. Raises `csv.Error` if its quotes are not in order.

    >>> split_cells('1, "a, b",c\\r\\n', ",")
    ['1', 'a, b', 'c']
    """
    text = text.lstrip("\ufeff")
    if sep == " ":
        text = single_spaced(text.encode(errors="replace")).decode()
    if '"' in text:
        try:
            tidy = tidy_quotes(text.encode(errors="replace"), sep).decode()
            return next(csv.reader([tidy], delimiter=sep, strict=True))
        except csv.Error as error:
            if sep != "\t" or "expected after" not in str(error):  # between tabs, "Yes" she said is plain text
                raise
    cells = text.rstrip("\r\n").split(sep)
    if len(text) > MOST_CELL_BYTES and max(map(len, cells)) > MOST_CELL_BYTES:
        raise csv.Error("field larger than field limit")
    return cells
