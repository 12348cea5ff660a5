"""What a worksheet can hold, and in which type."""

import datetime
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from likewise.errors import InputError
from likewise.files.cell_text import cell_text, python_value

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767
# Excel's own "neutral" yellow, on which black text stays legible.
HIGHLIGHT = "FFFFEB9C"
# Whole numbers from here on have more digits than a spreadsheet keeps.
_EXACT_WHOLE = 10**15
# What XML cannot hold is written as _xHHHH_, and so is the start of any text that looks like such a code.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})|\A\s(?=\s*\Z)")
_OTHER_FORMAT = "Write a .csv or .parquet file instead."


def check_fits(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            f"A worksheet holds {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns, "
            f"and this table has {rows:,} and {columns:,}. {_OTHER_FORMAT}"
        )


def sheet_value(value: Any) -> Any:
    """None for an empty cell, the value if a workbook has a type that holds it exactly, and else its escaped text."""
    value = value if isinstance(value, str) else python_value(value)
    if value is None or _has_sheet_type(value):
        return value
    text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", cell_text(value))
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"A worksheet's cell holds {MAX_CHARACTERS:,} characters, and one has {len(text):,}. {_OTHER_FORMAT}"
        )
    return text.encode(errors="replace").decode() or None


def _has_sheet_type(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, datetime.date | datetime.time):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1901) > 1900
    if isinstance(value, Decimal):
        return value.is_finite() and len(value.as_tuple().digits) <= 15
    return isinstance(value, datetime.timedelta) or (isinstance(value, int) and abs(value) < _EXACT_WHOLE)


def column_width(name: str, values: Sequence[Any]) -> int:
    return min(max(10, *(len(cell_text(value)) + 2 for value in (name, *values[:100]))), 60)
