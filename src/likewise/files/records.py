"""Records: rows of cells before anything is known about them, as columns for a table and one by one for a stream."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa

from likewise.files.limits import MAX_LINE_CHARACTERS

# Enough rows to tell titles and names from data.
HEAD_ROWS = 200
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class Records(Protocol):
    """Rows are counted from 0 at the top of the file, empty ones included."""

    name: str

    @property
    def head(self) -> list[list[str]]:
        """The first HEAD_ROWS rows."""

    def columns(self, start: int, width: int) -> list[pa.Array]:
        """The rows from `start` on as at least `width` columns of text, with "" for an empty cell."""


@dataclass(frozen=True, slots=True)
class Record:
    """A stream's row: its `values` by column, or an `error`. `text` is what was read, and `line` where it began."""

    line: int
    text: str
    values: dict[str, Any]
    error: str = ""


class RecordError(ValueError):
    """Why a record cannot be read. A table is then refused, and a stream goes on with the next."""


def check_line(text: str) -> None:
    """Refuse a stream's line that was cut off, or that could not be decoded."""
    if len(text) >= MAX_LINE_CHARACTERS:
        raise RecordError(f"has more than {MAX_LINE_CHARACTERS // 10**6} million characters")
    if _NOT_TEXT.search(text):
        raise RecordError("holds bytes that are not text (for Windows text, pass --encoding cp1252)")


def text_array(texts: Iterable[str | None]) -> pa.Array:
    return pa.array(texts, pa.large_string())


def text_scalar(text: str | None) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def transposed(rows: Sequence[Sequence[str | None]], width: int) -> list[pa.Array]:
    """Rows as `width` columns; a short row has empty cells."""
    return [text_array([row[at] if at < len(row) else "" for row in rows]) for at in range(width)]
