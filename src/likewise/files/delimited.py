"""Delimited text (CSV, TSV and their kin): splitting it into cells, and joining cells again."""

import codecs
from bisect import bisect_left
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from likewise.arrays import blocks
from likewise.errors import InputError
from likewise.files.cell_text import text_array, text_scalar, transposed
from likewise.files.dialect import Dialect, QuoteError, RecordError
from likewise.files.limits import HEAD_ROWS, check_memory, check_width
from likewise.parallel import in_parallel
from likewise.words import counted

# Arrow parses a block at a time. Small blocks stay in the cache, and large ones keep many columns in few pieces.
_BLOCK_BYTES_A_COLUMN, _MIN_BLOCK_BYTES, _MAX_BLOCK_BYTES = 1 << 15, 1 << 21, 1 << 25
# Rows pass through Python this many at a time, so that the file is never held twice.
_BATCH_ROWS = 5000
# ASCII's unit separator stands in where a file has one column.
_NO_SEP = "\x1f"


class Delimited:
    """A whole text in UTF-8 as rows. Arrow reads it several times faster than `csv`, which can name a bad line."""

    def __init__(self, data: bytes, sep: str | None, name: str, quotes: str | None = None) -> None:
        dialect = Dialect(sep or _NO_SEP, quotes)
        self.name, self._data = name, dialect.normalised(data)
        try:
            self._dialect = dialect.checked(self._data)
        except QuoteError as error:
            raise InputError(f"Line {error.line} of {name} {error}. {error.remedy}") from error
        self.head: list[list[str]] = []
        self._lines = [0]  # how many lines lie above each row of the head
        for row, lines in islice(self._dialect.rows(self._data, name), HEAD_ROWS):
            check_width(len(row), name)
            self.head.append(row)
            self._lines.append(lines)

    def columns(self, start: int, width: int) -> list[pa.Array]:
        check_memory(len(self._data), width * self._data.count(b"\n"), self.name)
        # Arrow would take a second byte-order mark off the first cell.
        if start < len(self.head) and not self._data.startswith(codecs.BOM_UTF8):
            with suppress(pa.ArrowInvalid, RecordError):
                return self._arrow_columns(start, width)
        rows, batches = self._padded_rows(start, width), [transposed([], width)]
        while batch := list(islice(rows, _BATCH_ROWS)):
            batches.append(transposed(batch, width))
        return [pa.concat_arrays(parts) for parts in zip(*batches, strict=True)]

    def _arrow_columns(self, start: int, width: int) -> list[pa.Array]:
        """Arrow skips the rows of another width, and numbers them if it reads on one thread. They go in afterwards."""
        names, sep, quote = [str(at) for at in range(width)], self._dialect.sep, self._dialect.quoted and '"'
        block = min(max(width * _BLOCK_BYTES_A_COLUMN, _MIN_BLOCK_BYTES), _MAX_BLOCK_BYTES)
        ragged: dict[int, str] = {}

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            ragged[row.number - 1 - self._lines[start]] = row.text
            return "skip"

        chunked = arrow_csv.read_csv(
            pa.BufferReader(self._data),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=block, skip_rows=self._lines[start], column_names=names
            ),
            arrow_csv.ParseOptions(
                delimiter=sep,
                quote_char=quote,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())),
        ).columns
        columns = []
        while chunked:  # each column's chunks make room for the next
            columns.append(chunked.pop(0).combine_chunks())
            if columns[-1].nbytes > _MIN_BLOCK_BYTES:
                pa.default_memory_pool().release_unused()
        if not ragged:
            return columns
        rows = self._dialect.rows("".join(f"{text}\n" for text in ragged.values()).encode(), self.name)
        others = transposed([padded(row, width) for row, _ in rows], width)
        order = np.r_[np.delete(np.arange(len(columns[0]) + len(ragged)), list(ragged)), list(ragged)].argsort()
        return [pa.concat_arrays(pair).take(order) for pair in zip(columns, others, strict=True)]

    def _padded_rows(self, start: int, width: int) -> Iterator[list[str]]:
        for row, line in islice(self._dialect.rows(self._data, self.name), start, None):
            try:
                yield padded(row, width)
            except RecordError as error:
                if any(cell.endswith("\\") for cell in row):
                    raise InputError(
                        f"Line {line} of {self.name} {error}. "
                        "It has a backslash before a separator, so give --quotes backslash."
                    ) from error
                raise InputError(
                    f"Line {line} of {self.name} {error}. "
                    "Put quotes round a cell that holds the separator, or take the extra cells out. "
                    "If the header is elsewhere or the separator another, give --header ROW or --sep."
                ) from error


def padded(row: list[str], width: int, min_cells: float = 0) -> list[str]:
    """A row with at least `width` cells. It may leave off its last ones, or have further ones that are blank."""
    if len(row) < min_cells or "".join(row[width:]).strip():
        raise RecordError(f"has {counted(len(row), 'cell')}, but the table has {counted(width, 'column')}")
    return row + [""] * (width - len(row))


def _quote(texts: pa.Array, sep: str) -> pa.Array:
    """Quotes round the cells that need them. One with any usual separator gets them, or a reader might guess wrong."""
    marks = f'"\r\n\t;{sep}'  # commas stay bare, for the sake of decimal commas
    whole = pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), text_scalar(""))[0].as_py()
    if not any(mark in whole for mark in f"{marks}\ufeff"):
        return texts
    needed = pc.match_substring_regex(texts, "[" + "".join(rf"\x{{{ord(mark):x}}}" for mark in marks) + r"]|^\x{feff}")
    quote, nothing = text_scalar('"'), text_scalar("")
    enclosed = pc.binary_join_element_wise(quote, pc.replace_substring(texts, '"', '""'), quote, nothing)
    return pc.if_else(needed, enclosed, texts)


def join_rows(rows: Sequence[Sequence[str]], sep: str) -> list[str]:
    """Each row as a line without its end."""
    cells = iter(_quote(text_array(list(chain(*rows))), sep).to_pylist())
    return [sep.join(islice(cells, len(row))) for row in rows]


def delimited_text(
    columns: Sequence[pa.Array], others: Mapping[int, Sequence[str]], sep: str, newline: str
) -> Generator[str, None, None]:
    """The text of a file in parts. `others` are further rows, such as the header, by their position among all rows.

    >>> "".join(delimited_text([text_array(["1", "2"]), text_array(["a,b", ""])], {0: ["x", "y"]}, ",", "\\n"))
    'x,y\\n1,"a,b"\\n2,\\n'
    """
    other_lines, places = dict(zip(others, join_rows(list(others.values()), sep), strict=True)), sorted(others)

    def text(block: slice) -> str:
        before, through = bisect_left(places, block.start), bisect_left(places, block.stop)
        rows = slice(block.start - before, block.stop - through)
        cells = [_quote(column[rows].cast(pa.large_string()), sep) for column in columns]
        lines = pc.binary_join_element_wise(*cells, text_scalar(sep)).to_pylist()
        for at in places[before:through]:
            lines.insert(at - block.start, other_lines[at])
        return newline.join([*lines, ""])

    yield from in_parallel(text, blocks(len(columns[0]) + len(others), 1, _BATCH_ROWS))
