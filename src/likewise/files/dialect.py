"""How delimited text is split into cells: its quotes, and the stray ones that would run rows together."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from likewise.errors import InputError
from likewise.files.limits import HEAD_ROWS, MAX_CELL_BYTES, overlong_cell
from likewise.files.text import line_at

QUOTES = ("double", "backslash", "none")
BAD_QUOTE = "opens a quote that is not closed at the end of its cell"
# Spaces before quotes are a habit of the whole file, so its start shows them.
_SAMPLE_BYTES = 1 << 16
# A quote has run rows together if this share of the lines that it spans are whole rows.
_WHOLE_ROWS = 0.8
# Fewer lines of an address or a letter can each have as many commas as a row, by chance.
_MANY_LINES = 6
# A file with more cells of several lines than this means them.
_MAX_STRAYS = 10
_QUOTED = rb'"(?:[^"]++|"")*+"'


class RecordError(ValueError):
    """Why a record cannot be read. A table is then refused, and a stream goes on with the next."""


class QuoteError(RecordError):
    """A quote on this `line`, from 1, does not enclose its cell. If it `is_open`, more text may yet close it."""

    def __init__(self, data: bytes, offset: int, message: str = BAD_QUOTE) -> None:
        super().__init__(message)
        self.line = line_at(data, offset)
        self.is_open = re.compile(_QUOTED).match(data, offset) is None
        self.remedy = "If quotes are plain text in this file, give --quotes none. "
        if message != BAD_QUOTE:
            self.remedy += "If these lines are one cell, give --quotes double."
        elif re.compile(rb'[^\r\n]*\\"').match(data, offset):
            self.remedy = "It has a backslash before a quote, so give --quotes backslash."
        else:
            self.remedy += 'Else close it, or double it and put the whole cell in quotes: "a ""b"" c".'


@dataclass(frozen=True)
class Dialect:
    """How a text in UTF-8 is split into cells. `quotes` says how a quote inside a quoted cell is written.

    With "none", a quote is a character like any other. None is "double", unless the text shows otherwise.
    """

    sep: str
    quotes: str | None = None

    def __post_init__(self) -> None:
        if self.quotes not in (None, *QUOTES):
            raise InputError(f"--quotes is double, backslash or none, not '{self.quotes}'.")

    @property
    def quoted(self) -> bool:
        return self.quotes != "none"

    def normalised(self, data: bytes) -> bytes:
        r"""As RFC 4180 has it: without escapes, or spaces that line columns up or stand round quoted cells.

        >>> Dialect(",").normalised(b'1, "a, b" , c'), Dialect(" ").normalised(b' 1   "a  b" ')
        (b'1,"a, b", c', b'1 "a  b"')
        >>> Dialect(",", "backslash").normalised(rb'"a \"b\" c",d\,e')
        b'"a ""b"" c","d,e"'
        """
        if self.quotes == "backslash" and b"\\" in data:
            cells = rb'(?s) *+"(?:[^"\\]++|\\.|"")*+"?|(?:[^\\%b]++|\\.)++' % self._ends
            data = re.sub(cells, lambda cell: self._unescaped(cell[0]) if b"\\" in cell[0] else cell[0], data)
        quoted = _QUOTED if self.quoted else b"(?!)"
        if self.sep == " ":
            spaces = rb"(%b)|(?<![^\r\n])[ \t]++|[ \t]++(?![^\r\n])|([ \t]++)" % quoted
            return re.sub(spaces, lambda found: found[1] or (b" " if found[2] else b""), data)
        cell = re.compile(rb"(?<![^%b]) *+(%b) *(?=[%b]|\Z)" % (self._ends, quoted, self._ends))
        sample = data[:_SAMPLE_BYTES]
        return data if b'"' not in sample or cell.sub(rb"\1", sample) == sample else cell.sub(rb"\1", data)

    def _unescaped(self, cell: bytes) -> bytes:
        """Other backslashes stay, as in a path or in \\N."""
        escape = rb'\\(["\\%b])' % self._ends
        if cell.lstrip().startswith(b'"'):
            return re.sub(escape, lambda found: found[1].replace(b'"', b'""'), cell)
        return b'"%b"' % re.sub(escape, rb"\1", cell).replace(b'"', b'""')

    def checked(self, data: bytes, width: int | None = None) -> Self:
        """The dialect that the quotes show. They are plain text in TSV that has a cell such as `"Yes" she said`.

        Arrow and `csv` would let a stray quote swallow the rows below it, so that raises `QuoteError` here.
        A `width` says that the data are one record of a table with so many columns.
        """
        if not self.quoted or b'"' not in data:
            return self
        may_be_text = self.sep == "\t" and self.quotes is None
        if (offset := self._first_fault(data)) < len(data):
            if may_be_text and re.compile(rb'"[^"\t\r\n]*"[^"]').match(data, offset):
                return replace(self, quotes="none")
            raise QuoteError(data, offset)
        if self.quotes is None and (cell := self._joined_rows(data, width)):
            more = len(cell[1].splitlines()) - 1
            if may_be_text and width is None and more >= _MANY_LINES:
                return replace(self, quotes="none")
            raise QuoteError(data, cell.start(1), f"opens a quote that takes in what look like whole rows ({more:,})")
        return self

    def _first_fault(self, data: bytes) -> int:
        # RE2 passes a sound file several times faster than `re`, which is left to find the place in an unsound one.
        cell = rb'(?:"(?:[^"]|"")*"|[^"%b][^%b]*|)' % (self._ends, self._ends)
        if len(data) > _SAMPLE_BYTES and _holds(data, rb"\A(?:%b[%b])*%b\z" % (cell, self._ends, cell)):
            return len(data)
        # Text without quotes, a quote inside a bare cell, or a quoted cell.
        valid = re.match(rb'(?:[^"]++|(?<=[^%b])"|%b(?![^%b]))*+' % (self._ends, _QUOTED, self._ends), data)
        return valid.end() if valid else 0

    def _joined_rows(self, data: bytes, width: int | None) -> re.Match[bytes] | None:
        """A quoted cell whose lines are whole rows: one stray quote has opened it, and another has closed it."""
        if len(data) > _SAMPLE_BYTES and not _holds(data, rb'[\r\n][^"\r\n]*(?:"[^"\r\n]*"[^"\r\n]*)*"[^"\r\n]*[\r\n]'):
            return None
        sep, cells = self.sep.encode(), list(self._cells_of_several_lines(data))
        head = Counter(line.count(sep) for line in data[:_SAMPLE_BYTES].splitlines()[:HEAD_ROWS] if sep in line)
        if not cells or not head:
            return None
        usual, suspects = head.most_common(1)[0][0] if width is None else width - 1, []
        for cell in (cell for cell in cells if cell[1].count(sep) >= usual > 0 and b'""' not in cell[1]):
            before = data[max(cell.start(1) - _SAMPLE_BYTES, 0) : cell.start(1) + 1].splitlines()[-1][:-1]
            lines = [line for line in (before + cell[1] + cell[2]).splitlines() if line]
            if sum(line.count(sep) == usual for line in lines) < _WHOLE_ROWS * len(lines):
                continue
            if len(lines) >= _MANY_LINES and usual > 1:
                return cell
            # In prose a space or the line's end comes after a comma.
            is_tight = sep + b" " not in cell[1] and re.search(re.escape(sep) + rb"[^\r\n]", cell[1])
            if len(lines) >= _MANY_LINES or sep == b"\t" or (is_tight and len(lines) + usual > 3):
                suspects.append(cell)
        are_strays = 2 * len(suspects) > len(cells) and len(cells) <= _MAX_STRAYS
        return suspects[0] if are_strays and (width is None or sep == b"\t") else None

    def _cells_of_several_lines(self, data: bytes) -> Iterator[re.Match[bytes]]:
        """Each such cell, and then the rest of its last line."""
        one_line = rb'(?:[^"]++|(?<=[^%b])"|"(?:[^"\r\n]++|"")*+")*+' % self._ends
        pattern, offset = re.compile(rb"%b(%b)(?=([^\r\n]*))" % (one_line, _QUOTED)), 0
        while cell := pattern.match(data, offset):
            offset = cell.end()
            yield cell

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


def _holds(data: bytes, pattern: bytes) -> bool:
    return bool(pc.match_substring_regex(pa.scalar(data, pa.large_binary()), pattern.decode()).as_py())
