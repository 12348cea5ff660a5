"""A file or a pipe as batches of records: its format and header, found as a table's are, and then its rows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from threading import Event

from likewise.arrays import blocks
from likewise.errors import InputError
from likewise.files.cell_text import json_value
from likewise.files.dialect import Dialect, QuoteError
from likewise.files.formats import Format, binary_format, text_format, unpacked
from likewise.files.limits import HEAD_ROWS, check_width
from likewise.files.records import DelimitedStream, Record, json_records
from likewise.files.separator import SEPARATORS, asked_separator, find_separator
from likewise.files.text import Encoding, LineReader
from likewise.table.footer import is_total_or_note
from likewise.table.header import MAX_ROWS_ABOVE, read_header
from likewise.table.misreading import check_readable
from likewise.table.names import matching_columns, unique_names
from likewise.table.opening import Hints, open_file

# A format that must be read whole is passed on in batches of this many rows.
BATCH_ROWS = 1000


@dataclass(frozen=True)
class RecordStream:
    """`names` is None for JSON Lines, where any line may bring new ones. A batch is empty while a pipe is silent."""

    source: LineReader
    names: list[str] | None
    batches: Iterator[list[Record]]
    encoding: Encoding = field(default_factory=Encoding)
    sep: str = ","


def open_stream(path: Path, hints: Hints, stop: Event) -> RecordStream:
    """Waits for a pipe's header. `hints.wanted` is the target, by which that header is known."""
    source = LineReader(path, stop)
    if binary_format(source.start) or (not source.is_pipe and unpacked(path).with_suffix(".names").is_file()):
        return _whole_file(source, hints)
    encoding = source.encoding(hints.encoding)
    batches = source.batches(encoding.codec)
    head: list[str] = []
    while not "".join(head).strip():
        if (batch := next(batches, None)) is None:
            return RecordStream(source, None, iter(()))
        head += batch
    head[0] = head[0].removeprefix("\ufeff")
    encoding = replace(encoding, newline=head[0][len(head[0].rstrip("\r\n")) :] or "\n")
    start = "".join(head).encode(errors="replace")
    found = text_format(path, start, source.name)
    if found is Format.ARFF or (found is Format.JSON_LINES and start.lstrip().startswith(b"[") and not source.is_pipe):
        return _whole_file(source, hints)
    if found is Format.JSON_LINES:
        return RecordStream(source, None, json_records(chain([head], batches)), encoding)

    while len(head) < _head_length(head, hints, source.is_pipe) and (batch := next(batches, None)) is not None:
        head += batch
    parser = _parser(head[: _head_length(head, hints, source.is_pipe)], source, hints, encoding, found)

    def records() -> Iterator[list[Record]]:
        for lines in chain([head[parser.line - 1 :]], batches):
            yield [_unless_total(one, hints) for one in parser.records(lines)]
        yield [_unless_total(one, hints) for one in parser.records([], last=source.ended)]

    return RecordStream(source, list(parser.names), records(), encoding, parser.dialect.sep)


def _unless_total(record: Record, hints: Hints) -> Record:
    is_case = record.error or hints.all_rows or not is_total_or_note(list(record.values.values()))
    return record if is_case else replace(record, values={}, error="holds totals or a note (if not, give --all-rows)")


def _head_length(lines: list[str], hints: Hints, is_pipe: bool) -> int:
    """How many lines settle the header. On a pipe they end with the header itself, so that no row is held back."""
    if not is_pipe:
        return HEAD_ROWS
    if isinstance(hints.header, int):
        return max(hints.header, 1)
    for count, text in enumerate(lines[:MAX_ROWS_ABOVE], 1):
        if text.strip() if hints.header is not None else _header_separator(text, hints):
            return count
    return MAX_ROWS_ABOVE


def _header_separator(text: str, hints: Hints) -> str | None:
    """The separator that makes the target one of several cells of this line."""
    for sep in asked_separator(hints.sep) if hints.sep else SEPARATORS:
        cells = [cell.strip().strip('"') for cell in text.split(sep)]
        if len(cells) > 1 and matching_columns(hints.wanted, cells):
            return sep
    return None


def _parser(head: list[str], source: LineReader, hints: Hints, encoding: Encoding, found: Format) -> DelimitedStream:
    """For the lines below the header that `head` holds."""
    data = "".join(head).encode(errors="replace")
    sep = source.is_pipe and _header_separator(head[-1], hints)
    dialect = Dialect(sep or find_separator(data, hints.sep, found is Format.TSV) or ",", hints.quotes)
    with suppress(QuoteError):  # the line is named when the stream gets there
        dialect = dialect.checked(data := dialect.normalised(data))
    rows, ends = zip(*dialect.rows(data, source.name), strict=True)
    check_readable(rows, hints.wanted, encoding.codec, source.name)
    named = source.is_pipe and hints.header is None and matching_columns(hints.wanted, rows[-1])
    header, titles, _ = read_header(
        rows, source.name, len(rows) if named else hints.header, hints.wanted, bool(hints.all_rows)
    )
    check_width(len(titles), source.name)
    return DelimitedStream(dialect, unique_names(titles), titles, (0, *ends)[header.start] + 1, source.is_pipe)


def _whole_file(source: LineReader, hints: Hints) -> RecordStream:
    if source.is_pipe:
        raise InputError(f"{source.name} is not CSV or JSON Lines, which a pipe must be. Give the file's name instead.")
    sheet = open_file(source.path, hints)
    names = [str(name) for name in sheet.cells.columns]

    def records() -> Iterator[list[Record]]:
        for block in blocks(len(sheet.cells), 1, BATCH_ROWS):
            if source.stop.is_set():
                return
            rows = (list(map(json_value, row)) for row in sheet.cells.iloc[block].itertuples(index=False))
            numbered = enumerate(rows, block.start)
            yield [Record(sheet.line(at), repr(row), dict(zip(names, row, strict=True))) for at, row in numbered]

    return RecordStream(source, names, records())
