"""Separated text (CSV, TSV and their kin) as records."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from likewise.errors import InputError
from likewise.files.limits import MOST_CELL_BYTES, check_memory, check_width, overlong_cell
from likewise.files.quoting import quotes_enclose, single_spaced, tidy_quotes
from likewise.files.records import HEAD_ROWS, text_scalar, transposed
from likewise.words import counted

# The sniffer costs a second a megabyte, and a few hundred cells settle the matter.
_SAMPLE_BYTES = 16_000
# Arrow parses a block at a time, and no row may be longer than one.
_BLOCK_BYTES = 1 << 25
# ASCII's unit separator stands in where a file has one column.
_NO_SEP = "\x1f"
_SEP_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_SEP_LINE = re.compile(rb'"?sep=([!#-~\t])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)


def separator(data: bytes, asked: str | None) -> str | None:
    """The separator that was asked for, or that the file names or shows. A file with none has one column."""
    if asked is not None:
        sep = _SEP_NAMES.get(asked.lower(), asked)
        if len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0':
            raise InputError(f"--sep is one character such as ';' or '|', or the word tab or space, not '{asked}'.")
        return sep
    if named := _SEP_LINE.match(data):
        return named[1].decode()
    import clevercsv

    sample = data[:_SAMPLE_BYTES]
    if len(data) > _SAMPLE_BYTES:
        sample = sample.rpartition(b"\n")[0] or sample
    try:
        dialect = clevercsv.Sniffer().sniff(sample.decode(errors="ignore"), delimiters=",;\t")
    except clevercsv.Error as error:
        raise InputError(f"Cannot tell what separates the cells ({error}). Name the separator with --sep.") from error
    return (dialect and dialect.delimiter) or None


class Delimited:
    """The records of a text in UTF-8. Python's reader takes the head and any ragged rows, and Arrow's the bulk."""

    def __init__(self, data: bytes, sep: str | None, name: str) -> None:
        self.name, self._sep = name, sep or _NO_SEP
        self._data = single_spaced(data) if sep == " " else tidy_quotes(data, self._sep)
        self._quoted = quotes_enclose(self._data, self._sep, name)
        self.head: list[list[str]] = []
        self._lines = [0]  # how many lines lie above each row of the head
        for row, lines in islice(self._rows(self._data), HEAD_ROWS):
            check_width(len(row), name)
            self.head.append(row)
            self._lines.append(lines)

    def _rows(self, data: bytes) -> Iterator[tuple[list[str], int]]:
        """Each row, with the line that it ends on."""
        csv.field_size_limit(max(csv.field_size_limit(), MOST_CELL_BYTES))
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
        reader = csv.reader(text, delimiter=self._sep, quoting=csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE)
        try:
            for row in reader:
                yield row, reader.line_num
        except csv.Error as error:
            raise overlong_cell(f"A row of {self.name}") from error

    def columns(self, start: int, width: int) -> list[pa.Array]:
        if start >= len(self.head):
            return transposed([], width)
        body = self._from_line(self._lines[start])
        lengths = Counter(len(row) for row in self.head[start:] if row)
        usual = lengths.most_common(1)[0][0] if lengths else width
        check_memory(len(self._data), width * self._data.count(b"\n"), self.name)
        table, ragged = self._parsed(body, usual)
        rows, columns = len(table), list(table.columns)
        del table  # so that each column's chunks make room for the next
        for at in range(len(columns)):
            columns[at] = columns[at].combine_chunks()
        columns += [pa.repeat(text_scalar(""), rows)] * (width - usual)
        regular = np.delete(np.arange(rows + len(ragged)), list(ragged))
        long = [number for number, row in ragged.items() if "".join(row[width:]).strip()]
        for extra in columns[width:]:
            long += regular[np.asarray(pc.not_equal(pc.utf8_trim_whitespace(extra), ""))][:1].tolist()
        if long:
            raise self._long_row(start + min(long), width)
        if not ragged:
            return columns[:width]
        order = np.argsort(np.concatenate([regular, list(ragged)]), kind="stable")
        pairs = zip(columns[:width], transposed(list(ragged.values()), width), strict=True)
        return [pa.concat_arrays(pair).take(order) for pair in pairs]

    def _from_line(self, line: int) -> pa.Buffer:
        ends = [0, *(end.end() for end in islice(re.finditer(rb"\r\n?|\n", self._data), line))]
        body = pa.py_buffer(self._data).slice(ends[-1])
        # Arrow would take a byte-order mark off the first cell, so it is given one of its own to take.
        marked = self._data.startswith(codecs.BOM_UTF8, ends[-1])
        return pa.py_buffer(codecs.BOM_UTF8 + body.to_pybytes()) if marked else body

    def _parsed(self, body: pa.Buffer, length: int) -> tuple[pa.Table, dict[int, list[str]]]:
        """The rows that have `length` cells, and the others by their position."""
        ragged: dict[int, str] = {}

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            ragged[row.number - 1] = row.text
            return "skip"

        names = [str(place) for place in range(length)]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(body),
                # Arrow numbers the ragged rows only when it reads on one thread.
                arrow_csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=names),
                arrow_csv.ParseOptions(
                    delimiter=self._sep,
                    quote_char='"' if self._quoted else False,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                arrow_csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid as error:
            raise InputError(
                f"{self.name} has a row of more than {_BLOCK_BYTES // 10**6} MB, and the limit for a cell is 1 MB. "
                "Shorten it, or look for a stray quote that runs several rows together."
            ) from error
        rows = self._rows("".join(f"{text}\n" for text in ragged.values()).encode())
        return table, {number: row for number, (row, _) in zip(ragged, rows, strict=True)}

    def _long_row(self, number: int, width: int) -> InputError:
        above = 0
        rows = self._rows(self._data)
        for _ in range(number):
            above = next(rows)[1]
        return InputError(
            f"Line {above + 1} of {self.name} has {counted(len(next(rows)[0]), 'cell')}, but the table has "
            f"{counted(width, 'column')}. Put quotes round a cell that holds the separator, or take the extra cells "
            "out. If the header is elsewhere or the separator another, give --header ROW or --sep."
        )
