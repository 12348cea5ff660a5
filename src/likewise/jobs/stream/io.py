"""A stream's inputs and its output, each taken up where the last run left it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from threading import Event

import pandas as pd

from likewise.errors import InputError
from likewise.files.cell_text import cell_text, decimal_mark, implied_mark
from likewise.files.formats import Format, ending, output_format, output_separator, unpacked
from likewise.files.output import Appender, check_output
from likewise.files.records import Record
from likewise.files.text import STANDARD_STREAM
from likewise.jobs.stream.prequential import Row
from likewise.jobs.stream.state import Offset, State
from likewise.table.names import find_column
from likewise.table.opening import Hints
from likewise.table.record_stream import RecordStream, open_stream

Batch = tuple[RecordStream, list[Record]]


@dataclass(frozen=True)
class Inputs:
    paths: Sequence[Path]
    hints: Hints
    stop: Event

    def unread(self, state: State) -> tuple[Iterator[Batch], int]:
        """The batches to come, and how many records were passed over.

        Files that begin with just what the last run read are taken up where it stopped. Any other input is all new.
        """
        saved = state.offset
        if saved.records and all(str(path) != STANDARD_STREAM and path.is_file() for path in self.paths):
            batches, seen = self._batches(state), Offset()
            for stream, records in batches:
                count = saved.records - seen.records
                seen.advance(records[:count])
                if seen == saved:
                    return chain([(stream, records[count:])], batches), saved.records
                if seen.records == saved.records:
                    break
        if not self.stop.is_set():
            state.offset = Offset()
        return self._batches(state), 0

    def _batches(self, state: State) -> Iterator[Batch]:
        for path in self.paths:
            stream = open_stream(path, self.hints, self.stop)
            if self.stop.is_set() and not stream.source.is_pipe:
                return
            if stream.names is not None:
                _check_header(state, stream.names, stream.sep)
            yield from ((stream, records) for records in stream.batches)


def _check_header(state: State, names: list[str], sep: str) -> None:
    """A header must have the columns that the options name. Later ones need only those that the model uses."""
    roles, columns = state.roles, state.columns
    wanted = {"--id": [roles.id] if roles.id else []}
    if state.counts["rows"]:
        wanted["the earlier rows had it"] = [one.name for one in columns.schema.evidence]
    else:
        roles.target = find_column(roles.target, names, "--target")
        wanted |= {"--ignore": roles.ignore, "--kind": list(columns.kinds)}
        columns.conventions["decimal"] = columns.conventions["decimal"] or implied_mark(sep)
    for role, asked in wanted.items():
        for name in asked:
            find_column(name, names, role)
    roles.check_evidence(names)


@dataclass
class Output:
    """Where the rows go. A `path` of None becomes standard output for a pipe, and else NAME.stream.EXT.

    `left_out` names the columns that came after the header was written.
    """

    path: Path | None
    inputs: Sequence[Path]
    force: bool
    is_open: bool = False
    left_out: set[str] = field(default_factory=set)

    def continues(self, path: Path, state: State, resumed: bool) -> bool:
        """Whether the last run's output is to be added to. If not, it must be one that may be written afresh."""
        if str(path) == STANDARD_STREAM:
            return False
        if output_format(path) in (Format.WORKBOOK, Format.PARQUET):
            raise InputError(f"A {ending(path)} file cannot grow row by row. Give -o a .csv, .tsv or .jsonl name.")
        continues = (resumed or not self.force) and state.appender.wrote(path)
        check_output(path, self.inputs, self.force or continues)
        return continues

    def write(self, rows: Sequence[Row], names: list[str], stream: RecordStream, state: State, resumed: bool) -> None:
        """The first rows open the file, under `names`. `resumed` says that the input goes on from the last run's."""
        path = self.path = self.path or self._default_path(stream)
        if not self.is_open:
            if not self.continues(path, state, resumed):
                state.appender = _new_appender(path, stream, rows[0], names)
            elif state.appender.sep and stream.names is not None and not set(names) <= set(state.appender.names):
                raise InputError(f"{path} has other columns than these rows. Choose another name with -o.")
            elif not resumed:  # what a killed run wrote after its last save cannot be made again, so it stays
                state.appender.catch_up(path)
            self.is_open = True
        state.appender.append(path, rows, stream.encoding.bom)
        if state.appender.sep:
            self.left_out |= set().union(*rows).difference(state.appender.names)

    def _default_path(self, stream: RecordStream) -> Path:
        if stream.source.is_pipe:
            return Path(STANDARD_STREAM)
        written = Format.JSON_LINES if stream.names is None else Format.TSV if stream.sep == "\t" else Format.CSV
        return Path(f"{unpacked(self.inputs[0]).stem}.stream{written.value}")


def _new_appender(path: Path, stream: RecordStream, first: Row, names: list[str]) -> Appender:
    """In the input's dialect. The `first` row's own cells show the decimal mark."""
    as_json = stream.names is None if str(path) == STANDARD_STREAM else output_format(path) is Format.JSON_LINES
    if as_json:
        return Appender(sep=None)
    sep, cells = output_separator(path, stream.sep), [cell_text(value) for value in first.values()][:-3]
    decimal = implied_mark(sep) or decimal_mark(pd.DataFrame([cells]), stream.sep)
    return Appender(0, 0, names, sep, decimal, stream.encoding.codec, stream.encoding.newline)
