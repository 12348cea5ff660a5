"""Rows as records, one by one: those of JSON Lines, whether a table or a stream, and those of a delimited stream."""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pandas as pd

from likewise.errors import InputError
from likewise.files.arrow import TEXT
from likewise.files.cell_text import text_array
from likewise.files.delimited import padded
from likewise.files.dialect import BAD_QUOTE, Dialect, QuoteError, RecordError
from likewise.files.limits import MAX_COLUMNS, MAX_LINE_CHARACTERS, check_cell_sizes, check_memory, check_width

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
# In a stream a quoted cell may run over this many lines; past that, the quote is taken for a stray one.
MAX_QUOTED_LINES = 500
# On a pipe, rows must not wait that long: this many whole rows after an open quote show it to be stray.
WHOLE_ROWS_AFTER_QUOTE = 3


@dataclass(frozen=True, slots=True)
class Record:
    """A row: its `values` by column, or an `error`. `text` is what was read, and `line` where it began."""

    line: int
    text: str
    values: dict[str, Any]
    error: str = ""


def _check_line(text: str) -> None:
    """Refuse a line that was cut off, or that could not be decoded."""
    if len(text) >= MAX_LINE_CHARACTERS:
        raise RecordError(f"has more than {MAX_LINE_CHARACTERS // 10**6} million characters")
    if _NOT_TEXT.search(text):
        raise RecordError("holds bytes that are not text (for Windows text, pass --encoding cp1252)")


def json_records(batches: Iterable[list[str]]) -> Iterator[list[Record]]:
    """The records in each batch of a stream's lines."""
    first = 1
    for lines in batches:
        yield [_json_record(line, text) for line, text in enumerate(lines, first) if text.strip()]
        first += len(lines)


def _json_record(line: int, text: str) -> Record:
    try:
        _check_line(text)
        values = json.loads(text.lstrip("\ufeff"))
        if not isinstance(values, dict):
            raise RecordError('holds no object, such as {"column": value}')
        if len(values) > MAX_COLUMNS:
            raise RecordError(f"has {len(values):,} keys, and the limit is {MAX_COLUMNS:,}")
        if re.search(r"\\u[dD]", text) and _NOT_TEXT.search(json.dumps(values, ensure_ascii=False)):
            raise RecordError("has half of a character in a \\u escape")
    except RecordError as error:
        return Record(line, text, {}, str(error))
    except (ValueError, RecursionError) as error:
        return Record(line, text, {}, f"is not JSON ({getattr(error, 'msg', 'too large').lower()})")
    return Record(line, text, values)


def read_json_lines(data: bytes, name: str) -> tuple[pd.DataFrame, list[int]]:
    """The rows, and the line of each. In a file that is one array, each item counts as a line."""
    texts: Iterable[str] = map(bytes.decode, data.splitlines())
    if re.match(rb"\s*\[", data):
        try:
            texts = [json.dumps(row) for row in json.loads(data)]
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not one array of JSON ({error}). Write one object a line.") from error
    elif _is_one_object(data):
        raise InputError(
            f"{name} is one JSON object that holds the whole table. likewise reads JSON Lines, with an object for "
            'each row, or one array of such objects. In pandas, save it with to_json(orient="records", lines=True).'
        )
    rows = {}
    for record in (_json_record(line, text) for line, text in enumerate(texts, 1) if text.strip()):
        if record.error:
            raise InputError(f"Line {record.line} of {name} {record.error}. Mend it: each line holds one whole object.")
        rows[record.line] = record.values
    names = list(dict.fromkeys(chain.from_iterable(rows.values())))
    check_width(len(names), name)
    check_memory(len(data), len(rows) * len(names), name)
    return pd.DataFrame({key: _column([row.get(key) for row in rows.values()], key, name) for key in names}), list(rows)


def _is_one_object(data: bytes) -> bool:
    """As pandas saves a frame by default, and as web services answer."""
    try:
        whole = json.loads(data if b"\n{" not in data.strip() else b"")
    except (ValueError, RecursionError):
        return False
    held = list(whole.values()) if isinstance(whole, dict) else []
    has_rows = any(isinstance(one, list) and one and isinstance(one[0], dict | list) for one in held)
    return bool(held) and (has_rows or all(isinstance(one, dict | list) for one in held) or b"\n" in data.strip())


def _column(values: list[Any], key: str, name: str) -> pd.Series:
    """Values in the dtype that gives each back as it came, so that 1 does not become 1.0."""
    types = set(map(type, values)) - {type(None)}
    if types <= {str}:
        texts = text_array(values)
        check_cell_sizes(texts, key, 1, name)
        return pd.Series(texts, dtype=TEXT)
    if types == {int} and all(abs(value or 0) < 2**63 for value in values):
        return pd.Series(values, dtype="Int64" if None in values else "int64")
    if types == {bool}:
        return pd.Series(values, dtype="boolean" if None in values else "bool")
    return pd.Series(values, dtype=float if types == {float} else object)


def json_line(row: Mapping[str, Any]) -> str:
    """A row of JSON values. Half of a character, which UTF-8 cannot hold, is escaped."""
    return json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace").decode() + "\n"


@dataclass
class DelimitedStream:
    """The records of a stream under `names`, from line number `line` on. `header` is its header's own cells."""

    dialect: Dialect
    names: Sequence[str]
    header: Sequence[str]
    line: int
    is_pipe: bool

    def __post_init__(self) -> None:
        self._held: list[str] = []  # the lines of a record whose quote is still open

    def records(self, lines: Iterable[str], *, last: bool = False) -> Iterator[Record]:
        """The records that these lines complete. Empty rows and repeats of the header are none."""
        queue = deque(lines)
        while queue or (last and self._held):
            if queue:
                self._held.append(queue.popleft())
            try:
                cells, problem = self._cells("".join(self._held)), ""
            except RecordError as error:
                if isinstance(error, QuoteError) and error.is_open and (queue or not last) and not self._is_stray():
                    continue
                cells, problem = [], str(error) if len(self._held) == 1 else BAD_QUOTE
                problem += ' (give --quotes backslash for \\")' * ('\\"' in self._held[0] and not self.dialect.quotes)
                queue.extendleft(reversed(self._held[1:]))  # only the first line is to blame
                del self._held[1:]
            line, text = self.line, "".join(self._held)
            self.line, self._held = line + len(self._held), []
            if problem or ("".join(cells).strip() and cells != self.header):
                yield Record(line, text, dict(zip(self.names, cells, strict=False)), problem)

    def _cells(self, text: str) -> list[str]:
        _check_line(text)
        data = self.dialect.normalised(text.lstrip("\ufeff").encode())
        dialect = self.dialect.checked(data, width := len(self.names))
        try:
            cells = [cell for row, _ in dialect.rows(data) for cell in row]
        except InputError as error:
            raise RecordError("has a cell of more than 1 MB") from error
        cells = padded(cells, width, min_cells=width / 2 if text.strip() else 0)  # a fragment of a row is no row
        self.dialect = dialect
        return cells

    def _is_stray(self) -> bool:
        after = self._held[1:][-WHOLE_ROWS_AFTER_QUOTE:]
        whole = sum(text.count(self.dialect.sep) == len(self.names) - 1 for text in after)
        return len(self._held) > MAX_QUOTED_LINES or (self.is_pipe and whole == WHOLE_ROWS_AFTER_QUOTE)
