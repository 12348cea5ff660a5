"""A file or a pipe as a feed of records: its format, its header, and then its rows as they arrive."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from threading import Event

from likewise.arrays import blocks
from likewise.errors import InputError
from likewise.files.arriving import Arriving
from likewise.files.cell_text import plain
from likewise.files.delimited import separator
from likewise.files.formats import Format, binary_format, text_format, unpacked
from likewise.files.limits import check_width
from likewise.files.line_records import Record, Separated, json_records
from likewise.files.records import HEAD_ROWS
from likewise.files.text import TextForm
from likewise.table.header import MOST_ROWS_ABOVE, Header, below_header, find_header, unique_names
from likewise.table.names import matching_columns
from likewise.table.opening import Hints
from likewise.table.sheet import open_sheet

# A format that must be read whole is passed on in batches of this many rows.
BATCH_ROWS = 1000


@dataclass(frozen=True)
class Feed:
    """`names` is None for JSON Lines, where any line may bring new ones. A batch is empty while a pipe is silent."""

    name: str
    names: list[str] | None
    batches: Iterator[list[Record]]
    live: bool = False
    form: TextForm = TextForm()  # noqa: RUF009
    sep: str = ","


def open_feed(path: Path, hints: Hints, stop: Event) -> Feed:
    """Waits for a pipe's header. `hints.wanted` is the target, by which that header is known."""
    if hints.header == 0 or (isinstance(hints.header, str) and hints.header.lower() != "none"):
        raise InputError(f"--header is the header's row, counted from 1, or the word none, not '{hints.header}'.")
    source = Arriving(path, hints.encoding, stop)
    if binary_format(source.start) or (not source.live and unpacked(path).with_suffix(".names").is_file()):
        return _whole_file(source, hints)
    form = source.text_form()
    batches = source.lines(form)
    head: list[str] = []
    while not "".join(head).strip() and (batch := next(batches, None)) is not None:
        head += batch
    if not "".join(head).strip():
        return Feed(source.name, None, iter(()), source.live)
    head[0] = head[0].removeprefix("\ufeff")
    form = replace(form, newline=head[0][len(head[0].rstrip("\r\n")) :] or "\n")
    start = "".join(head).encode(errors="replace")
    kind = text_format(path, start, source.name)
    if kind is Format.ARFF or (kind is Format.JSON_LINES and start.lstrip().startswith(b"[") and not source.live):
        return _whole_file(source, hints)
    if kind is Format.JSON_LINES:
        return Feed(source.name, None, _json_batches(chain([head], batches)), source.live, form)
    return _separated(source, form, head, batches, hints)


def _json_batches(batches: Iterator[list[str]]) -> Iterator[list[Record]]:
    line = 1
    for lines in batches:
        yield list(json_records(line, lines))
        line += len(lines)


def _separated(source: Arriving, form: TextForm, head: list[str], batches: Iterator[list[str]], hints: Hints) -> Feed:
    while not (top := _top_lines(head, hints, source.live)) and (batch := next(batches, None)) is not None:
        head += batch
    sep = _naming_separator(top[-1], hints) if top and source.live else None
    sep = sep or separator("".join(top or head).encode(errors="replace"), hints.sep) or ","
    texts = (text.encode(errors="replace").decode() for text in top or head)
    reader = csv.reader(texts, delimiter=sep, skipinitialspace=sep == " ")
    try:
        rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    except csv.Error as error:
        raise InputError(f"Cannot find the header of {source.name} ({error}). Is it a table of text?") from error
    header = _header(list(rows), hints, source)
    given = [""] * len(rows[0]) if header.row is None else rows[header.row]
    check_width(len(given), source.name)
    names, above = unique_names(given), ends[header.start - 1] if header.start else 0
    lines = Separated(names, given, sep, above + 1, source.live)

    def records() -> Iterator[list[Record]]:
        for batch in chain([head[above:]], batches):
            yield list(lines.records(batch))
        yield list(lines.records([], last=source.ended))

    return Feed(source.name, names, records(), source.live, form, sep)


def _top_lines(head: list[str], hints: Hints, live: bool) -> list[str]:
    """The lines that settle the header, if they have arrived. On a pipe they end with the header itself."""
    if not live:
        enough = HEAD_ROWS
    elif hints.header is not None:
        enough = hints.header if isinstance(hints.header, int) else 1
    else:
        naming = (at + 1 for at, text in enumerate(head[:MOST_ROWS_ABOVE]) if _naming_separator(text, hints))
        enough = next(naming, MOST_ROWS_ABOVE)
    return head[:enough] if len(head) >= enough else []


def _naming_separator(text: str, hints: Hints) -> str | None:
    """The separator that makes the target one of several cells of this line."""
    for sep in (separator(b"", hints.sep) or ",") if hints.sep else ",;\t":
        cells = [cell.strip().strip('"') for cell in text.split(sep)]
        if len(cells) > 1 and matching_columns(hints.wanted, cells):
            return sep
    return None


def _header(rows: list[list[str]], hints: Hints, source: Arriving) -> Header:
    if isinstance(hints.header, int):
        if hints.header > len(rows):
            raise InputError(f"--header is row {hints.header}, but {source.name} has only {len(rows)} at its top.")
        return Header(hints.header - 1, below_header(rows, hints.header - 1))
    if hints.header is not None:
        return Header(None, 0)
    if source.live and matching_columns(hints.wanted, rows[-1]):
        return Header(len(rows) - 1, len(rows))
    return find_header(rows, hints.wanted)


def _whole_file(source: Arriving, hints: Hints) -> Feed:
    if source.live:
        raise InputError(f"{source.name} is not CSV or JSON Lines, which a pipe must be. Give the file's name instead.")
    sheet = open_sheet(source.path, **vars(hints))
    names = [str(name) for name in sheet.cells.columns]

    def records() -> Iterator[list[Record]]:
        for block in blocks(len(sheet.cells), 1, BATCH_ROWS):
            if source.stop.is_set():
                return
            rows = (list(map(plain, row)) for row in sheet.cells.iloc[block].itertuples(index=False))
            numbered = enumerate(rows, block.start)
            yield [Record(sheet.line(at), repr(row), dict(zip(names, row, strict=True))) for at, row in numbered]

    return Feed(source.name, names, records())
