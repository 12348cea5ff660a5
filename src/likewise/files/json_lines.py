"""JSON Lines: one object a row."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from likewise.errors import InputError
from likewise.files.arrow import TEXT
from likewise.files.cell_text import plain
from likewise.files.limits import check_cell_sizes, check_memory, check_width
from likewise.files.records import text_array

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


def json_lines_text(names: Sequence[str], columns: Sequence[Sequence[Any]]) -> Iterator[str]:
    for values in zip(*columns, strict=True):
        line = json.dumps(dict(zip(names, map(plain, values), strict=True)), ensure_ascii=False)
        yield line.encode(errors="backslashreplace").decode() + "\n"
