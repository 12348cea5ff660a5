"""Quotes in separated text. Arrow's reader lets an unclosed one swallow the rows below, so they are checked first."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from likewise.errors import InputError
from likewise.files.text import line_number

_QUOTED = rb'"(?:[^"]++|"")*+"'
# Spaces before quotes are a habit of the whole file, so its start shows them.
_SAMPLE_BYTES = 1 << 16


def tidy_quotes(data: bytes, sep: str) -> bytes:
    """Text without the spaces round its quoted cells, which would otherwise be split at their separators.

    >>> tidy_quotes(b'1, "a, b" , c', ",")
    b'1,"a, b", c'
    """
    edge = re.escape(sep.encode()) + rb"\r\n"
    cell = re.compile(rb"(?<![^%b]) *+(%b) *(?=[%b]|\Z)" % (edge, _QUOTED, edge))
    sample = data[:_SAMPLE_BYTES]
    return data if sep == " " or cell.sub(rb"\1", sample) == sample else cell.sub(rb"\1", data)


def single_spaced(data: bytes) -> bytes:
    """Columns that were lined up with spaces, as cells with one space between them."""
    return re.sub(
        rb"(%b)|(?<![^\r\n])[ \t]++|[ \t]++(?![^\r\n])|([ \t]++)" % _QUOTED,
        lambda found: found[1] or (b" " if found[2] else b""),
        data,
    )


def quotes_enclose(data: bytes, sep: str, name: str) -> bool:
    """Whether quotes enclose cells. They are plain text in a TSV file with a cell such as `"Yes" she said`."""
    if b'"' not in data:
        return True
    edge = rf"\x{ord(sep):02x}\r\n"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{edge}][^{edge}]*|)'
    if pc.match_substring_regex(pa.scalar(data, pa.large_binary()), rf"\A(?:{cell}[{edge}])*{cell}\z").as_py():
        return True
    sound = re.match(rf'(?:(?:{_QUOTED.decode()}|[^"{edge}][^{edge}]*+|)[{edge}])*+'.encode(), data)
    start = sound.end() if sound else 0
    if sep == "\t" and re.compile(rb'"[^"\t\r\n]*"[^"]').match(data, start):
        return False
    raise InputError(
        f"Line {line_number(data, start)} of {name} opens a quote that is not closed at the end of its cell. "
        'Close it, or if it belongs to the text, double it and put the whole cell in quotes: "a ""b"" c".'
    )
