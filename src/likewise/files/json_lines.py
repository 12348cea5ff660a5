"""JSON Lines: one object a row."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from likewise.errors import InputError
from likewise.files.arrow import TEXT
from likewise.files.limits import MAX_COLUMNS, check_cell_sizes, check_memory, check_width
from likewise.files.records import Record, RecordError, check_line, text_array

_BETWEEN_ROWS = re.compile(r"\s*")


def read_json_lines(text: str, name: str) -> tuple[pd.DataFrame, list[int]]:
    """The rows, and the line of each. A file that is one array of objects is welcome too."""
    rows, lines = [], []
    for line, value in _values(text, name):
        for row in value if isinstance(value, list) else [value]:
            if not isinstance(row, dict):
                raise InputError(f'Line {line} of {name} holds no object. Write each row as {{"column": value}}.')
            rows.append(row)
            lines.append(line if row is value else len(rows))
    names = list(dict.fromkeys(key for row in rows for key in row))
    check_width(len(names), name)
    check_memory(len(text), len(rows) * len(names), name)
    try:
        columns = {key.encode().decode(): _column([row.get(key) for row in rows], key, name) for key in names}
    except UnicodeError as error:
        raise InputError(f"{name} has half of a character in a \\u escape. Export it again.") from error
    return pd.DataFrame(columns), lines


def _values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while (gap := _BETWEEN_ROWS.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise InputError(f"Line {line} of {name} is not JSON ({error}). Mend or remove it.") from error
        yield line, value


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


def json_records(batches: Iterable[list[str]]) -> Iterator[list[Record]]:
    """The records in each batch of a stream's lines."""
    first = 1
    for lines in batches:
        yield [_record(line, text) for line, text in enumerate(lines, first) if text.strip()]
        first += len(lines)


def _record(line: int, text: str) -> Record:
    try:
        check_line(text)
        values = json.loads(text.lstrip("\ufeff"))
        if not isinstance(values, dict):
            raise RecordError('holds no object, such as {"column": value}')
        if len(values) > MAX_COLUMNS:
            raise RecordError(f"has more than {MAX_COLUMNS:,} keys")
        if "\\u" in text:
            check_line(json.dumps(values, ensure_ascii=False))
    except RecordError as error:
        return Record(line, text, {}, str(error))
    except (ValueError, RecursionError) as error:
        return Record(line, text, {}, f"is not JSON ({getattr(error, 'msg', 'too large').lower()})")
    return Record(line, text, values)


def json_line(row: Mapping[str, Any]) -> str:
    """A row of JSON values. Half of a character, which UTF-8 cannot hold, is escaped."""
    return json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace").decode() + "\n"
