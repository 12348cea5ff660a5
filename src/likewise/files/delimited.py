"""Delimited text (CSV, TSV and their kin): its dialect, and its records as a whole table or as a stream."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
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
# Arrow parses a block at a time, and no row may be longer than one.
_BLOCK_BYTES = 1 << 25
# Lines are joined this many at a time, so that the file is never held twice.
_WRITTEN_ROWS = 50_000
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


class QuoteError(ValueError):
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

        Both parsers would let an unclosed quote swallow the rows below it, so that raises `QuoteError` here.
        """
        if not self.quoted or b'"' not in data:
            return self
        cell = rb'(?:%b|[^"%b][^%b]*+|)' % (_QUOTED, self._ends, self._ends)
        valid = rb"\A(?:%b[%b])*+" % (cell, self._ends)
        if len(data) > _QUOTES_SAMPLE_BYTES:
            # RE2 is much faster on a whole file. It has no possessive quantifiers, and needs none.
            pattern = (valid + cell + rb"\z").replace(b"++", b"").replace(b"*+", b"*").decode()
            if pc.match_substring_regex(pa.scalar(data, pa.large_binary()), pattern).as_py():
                return self
        offset = found.end() if (found := re.match(valid, data)) else 0
        if re.compile(cell).fullmatch(data, offset):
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
            raise overlong_cell(f"A row of {name}") from error

    @property
    def _ends(self) -> bytes:
        """The characters that end a cell, for a regular expression."""
        return rb"\x%02x\r\n" % ord(self.sep)


class Delimited:
    """A whole text in UTF-8 as records. Python's reader takes the head and any ragged rows, and Arrow's the bulk."""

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
        has_bom = self._data.startswith(codecs.BOM_UTF8, ends[-1])
        return pa.py_buffer(codecs.BOM_UTF8 + body.to_pybytes()) if has_bom else body

    def _parsed(self, body: pa.Buffer, length: int) -> tuple[pa.Table, dict[int, list[str]]]:
        """The rows that have `length` cells, and the others by their position."""
        ragged: dict[int, str] = {}

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            ragged[row.number - 1] = row.text
            return "skip"

        names = [str(at) for at in range(length)]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(body),
                # Arrow numbers the ragged rows only when it reads on one thread.
                arrow_csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=names),
                arrow_csv.ParseOptions(
                    delimiter=self._dialect.sep,
                    quote_char='"' if self._dialect.quoted else False,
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
        rows = self._dialect.rows("".join(f"{text}\n" for text in ragged.values()).encode(), self.name)
        return table, {number: row for number, (row, _) in zip(ragged, rows, strict=True)}

    def _long_row(self, number: int, width: int) -> InputError:
        above = 0
        rows = self._dialect.rows(self._data, self.name)
        for _ in range(number):
            above = next(rows)[1]
        return InputError(
            f"Line {above + 1} of {self.name} {wrong_width(next(rows)[0], width)}. "
            "Put quotes round a cell that holds the separator, or take the extra cells "
            "out. If the header is elsewhere or the separator another, give --header ROW or --sep."
        )


def wrong_width(row: Sequence[str], width: int) -> str:
    return f"has {counted(len(row), 'cell')}, but the table has {counted(width, 'column')}"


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
    for block in blocks(len(columns[0]) + len(others), 1, _WRITTEN_ROWS):
        positions = range(block.start, block.stop)
        count = len(positions) - len(other_lines.keys() & positions)
        cells = [_quote(column.slice(done, count), sep) for column in columns]
        lines = iter(pc.binary_join_element_wise(*cells, text_scalar(sep)).to_pylist())
        done += count
        yield newline.join(other_lines[at] if at in other_lines else next(lines) for at in positions) + newline
