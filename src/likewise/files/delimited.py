"""Delimited text (CSV, TSV and their kin): finding its dialect, splitting it into cells, and joining cells again."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from likewise.arrays import blocks
from likewise.errors import InputError
from likewise.files.cell_text import text_array, text_scalar, transposed
from likewise.files.limits import HEAD_ROWS, MAX_CELL_BYTES, check_memory, check_width, overlong_cell
from likewise.words import counted

# The sniffer costs a second a megabyte, and a few hundred cells settle the matter.
_SAMPLE_BYTES = 16_000
# Spaces before quotes are a habit of the whole file, so its start shows them.
_QUOTES_SAMPLE_BYTES = 1 << 16
# Arrow parses a block at a time. Large blocks keep a wide table's columns in few pieces.
_BLOCK_BYTES = 1 << 25
# Rows pass through Python this many at a time, so that the file is never held twice.
_BATCH_ROWS = 5000
# ASCII's unit separator stands in where a file has one column.
_NO_SEP = "\x1f"
_SEP_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_SEP_LINE = re.compile(rb'"?sep=([!#-~\t])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
BAD_QUOTE = "opens a quote that is not closed at the end of its cell"
_QUOTED = rb'"(?:[^"]++|"")*+"'


def find_separator(data: bytes, asked: str | None) -> str | None:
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


class RecordError(ValueError):
    """Why a record cannot be read. A table is then refused, and a stream goes on with the next."""


class QuoteError(RecordError):
    """A quote on this `line`, from 1, does not enclose its cell. If it `is_open`, more text may yet close it."""

    def __init__(self, data: bytes, offset: int) -> None:
        super().__init__(BAD_QUOTE)
        self.line = len(data[: offset + 1].splitlines())
        self.is_open = re.compile(_QUOTED).match(data, offset) is None


@dataclass(frozen=True)
class Dialect:
    """How a text in UTF-8 is split into cells. Unless it is `quoted`, a quote is a character like any other."""

    sep: str
    quoted: bool = True

    def strip_padding(self, data: bytes) -> bytes:
        """Without the spaces that line columns up, or that stand round quoted cells and would hide their quotes.

        >>> Dialect(",").strip_padding(b'1, "a, b" , c'), Dialect(" ").strip_padding(b' 1   "a  b" ')
        (b'1,"a, b", c', b'1 "a  b"')
        """
        if self.sep == " ":
            spaces = rb"(%b)|(?<![^\r\n])[ \t]++|[ \t]++(?![^\r\n])|([ \t]++)" % _QUOTED
            return re.sub(spaces, lambda found: found[1] or (b" " if found[2] else b""), data)
        cell = re.compile(rb"(?<![^%b]) *+(%b) *(?=[%b]|\Z)" % (self._ends, _QUOTED, self._ends))
        sample = data[:_QUOTES_SAMPLE_BYTES]
        return data if b'"' not in sample or cell.sub(rb"\1", sample) == sample else cell.sub(rb"\1", data)

    def check_quotes(self, data: bytes) -> Self:
        """The dialect that the quotes show. They are plain text in TSV that has a cell such as `"Yes" she said`.

        Arrow and `csv` would let an unclosed quote swallow the rows below it, so that raises `QuoteError` here.
        """
        if not self.quoted or b'"' not in data:
            return self
        # RE2 passes a sound file several times faster than `re`, which is left to find the place in an unsound one.
        cell = rb'(?:"(?:[^"]|"")*"|[^"%b][^%b]*|)' % (self._ends, self._ends)
        sound = (rb"\A(?:%b[%b])*%b\z" % (cell, self._ends, cell)).decode()
        if (
            len(data) > _QUOTES_SAMPLE_BYTES
            and pc.match_substring_regex(pa.scalar(data, pa.large_binary()), sound).as_py()
        ):
            return self
        # Text without quotes, a quote inside a bare cell, or a quoted cell.
        valid = re.match(rb'(?:[^"]++|(?<=[^%b])"|%b(?![^%b]))*+' % (self._ends, _QUOTED, self._ends), data)
        if (offset := valid.end() if valid else 0) == len(data):
            return self
        if self.sep == "\t" and re.compile(rb'"[^"\t\r\n]*"[^"]').match(data, offset):
            return replace(self, quoted=False)
        raise QuoteError(data, offset)

    def rows(self, data: bytes, name: str = "the stream") -> Iterator[tuple[list[str], int]]:
        """Each row, with the line that it ends on."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_BYTES))
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
        reader = csv.reader(text, delimiter=self.sep, quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE)
        try:
            for row in reader:
                yield row, reader.line_num
        except csv.Error as error:
            raise overlong_cell(f"Line {reader.line_num} of {name}") from error

    @property
    def _ends(self) -> bytes:
        """The characters that end a cell, for a regular expression."""
        return rb"\x%02x\r\n" % ord(self.sep)


class Delimited:
    """A whole text in UTF-8 as rows. Arrow reads it several times faster than `csv`, which can name a bad line."""

    def __init__(self, data: bytes, sep: str | None, name: str) -> None:
        dialect = Dialect(sep or _NO_SEP)
        self.name, self._data = name, dialect.strip_padding(data)
        try:
            self._dialect = dialect.check_quotes(self._data)
        except QuoteError as error:
            raise InputError(
                f"Line {error.line} of {name} {error}. "
                'Close it, or if it belongs to the text, double it and put the whole cell in quotes: "a ""b"" c".'
            ) from error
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
        ragged: dict[int, str] = {}

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            ragged[row.number - 1 - self._lines[start]] = row.text
            return "skip"

        chunked = arrow_csv.read_csv(
            pa.BufferReader(self._data),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=_BLOCK_BYTES, skip_rows=self._lines[start], column_names=names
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
        columns = [chunked.pop(0).combine_chunks() for _ in names]  # each column's chunks make room for the next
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
    others = "" if sep == ";" else ";"  # commas stay bare, for the sake of decimal commas
    needed = pc.match_substring_regex(texts, rf'["\r\n\t\x{ord(sep):02x}{others}]|^\x{{feff}}')
    if not needed.true_count:
        return texts
    quote, nothing = text_scalar('"'), text_scalar("")
    enclosed = pc.binary_join_element_wise(quote, pc.replace_substring(texts, '"', '""'), quote, nothing)
    return pc.if_else(needed, enclosed, texts)


def join_rows(rows: Sequence[Sequence[str]], sep: str) -> list[str]:
    """Each row as a line without its end."""
    cells = iter(_quote(text_array(list(chain(*rows))), sep).to_pylist())
    return [sep.join(islice(cells, len(row))) for row in rows]


def delimited_text(
    columns: Sequence[pa.Array], others: Mapping[int, Sequence[str]], sep: str, newline: str
) -> Iterator[str]:
    """The text of a file in parts. `others` are further rows, such as the header, by their position among all rows.

    >>> "".join(delimited_text([text_array(["1", "2"]), text_array(["a,b", ""])], {0: ["x", "y"]}, ",", "\\n"))
    'x,y\\n1,"a,b"\\n2,\\n'
    """
    other_lines, done = dict(zip(others, join_rows(list(others.values()), sep), strict=True)), 0
    for block in blocks(len(columns[0]) + len(others), 1, _BATCH_ROWS):
        positions = range(block.start, block.stop)
        count = len(positions) - len(other_lines.keys() & positions)
        cells = [_quote(column.slice(done, count), sep) for column in columns]
        lines = iter(pc.binary_join_element_wise(*cells, text_scalar(sep)).to_pylist())
        done += count
        yield newline.join(other_lines[at] if at in other_lines else next(lines) for at in positions) + newline
