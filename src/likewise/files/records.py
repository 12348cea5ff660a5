"""Rows of text before anything is known about them: what text files and worksheets have in common."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import pyarrow as pa

# Enough rows to tell titles and names from data.
HEAD_ROWS = 200


class Records(Protocol):
    """Rows are counted from 0 at the top of the file, empty ones included."""

    name: str

    @property
    def head(self) -> list[list[str]]:
        """The first HEAD_ROWS rows."""

    def columns(self, start: int, width: int) -> list[pa.Array]:
        """The rows from `start` on as at least `width` columns of text, with "" for an empty cell."""


def text_array(texts: Iterable[str | None]) -> pa.Array:
    return pa.array(texts, pa.large_string())


def text_scalar(text: str | None) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def transposed(rows: Sequence[Sequence[str | None]], width: int) -> list[pa.Array]:
    """Rows as `width` columns; a short row has empty cells."""
    return [text_array([row[place] if place < len(row) else "" for row in rows]) for place in range(width)]
