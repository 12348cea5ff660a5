"""One run of a stream: its inputs and its output are taken up where the last run left them, and its state is saved."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from threading import Event

import pandas as pd

from likewise import progress
from likewise.errors import InputError
from likewise.files.cell_text import cell_text, decimal_mark, implied_mark
from likewise.files.formats import Format, ending, output_format, output_separator, unpacked
from likewise.files.output import Appender, check_output
from likewise.files.records import Record
from likewise.files.text import STANDARD_STREAM
from likewise.jobs.stream.prequential import Prequential, Row
from likewise.jobs.stream.state import Offset, State
from likewise.report.stream import RunLog, StreamReport
from likewise.table.opening import Hints
from likewise.table.record_stream import RecordStream, open_stream
from likewise.words import counted, listed

# However short the interval, a large state is not saved for more than a tenth of the time.
WORK_PER_SAVE = 10
# The summary lists the numbers of this many malformed lines.
LISTED_LINES = 100

Batch = tuple[RecordStream, list[Record]]


@dataclass
class Run:
    """An `output` of None becomes standard output for a pipe, and else NAME.stream.EXT.

    `warn` is told of each line that is passed over, and of each column that cannot be typed.
    """

    state: State
    inputs: Sequence[Path]
    hints: Hints
    stop: Event
    output: Path | None
    force: bool
    state_path: Path | None
    save_every: float
    warn: Callable[[str], None]
    log: RunLog = field(default_factory=RunLog)
    has_written: bool = False
    _folder: Path = Path()
    _unsaved: bool = False
    _save_at: float = 0.0
    _warned: set[str] = field(default_factory=set)

    def run(self, ask: float | None, seed: int) -> StreamReport:
        """Until the input ends, the run is told to stop, or nobody reads its output any more."""
        state, log, prequential = self.state, self.log, Prequential(self.state, ask, seed)
        log.earlier_rows, batches = state.counts["rows"], self._unread()
        if self.output:
            self._continues(self.output)
        with suppress(BrokenPipeError):
            for stream, records in batches:
                if records:
                    self._process(prequential, stream, records)
                if time.monotonic() >= self._save_at:
                    self._save()
        self._save()
        log.stopped = self.stop.is_set()
        if not state.counts["rows"] and not log.stopped:
            readable = " that can be read" * bool(log.malformed)
            raise InputError(f"There are no rows{readable} in {listed(self.inputs)}. Give CSV or JSON Lines.")
        return StreamReport(
            log,
            method=state.method,
            target=state.roles.target,
            has_id=bool(state.roles.id),
            asking=ask is not None,
            chunk_rows=state.chunk_rows,
            schema=state.columns.schema,
            class_counts=dict(zip(state.classes.names, state.classes.counts, strict=True)),
            errors=state.errors,
            counts=state.counts,
            unreadable=state.unreadable,
            notes=state.columns.notes,
            listed=state.listed,
        )

    def _unread(self) -> Iterator[Batch]:
        """Files that begin with just what the last run read are taken up where it stopped. Other input is all new."""
        saved = self.state.offset
        if saved.records and all(str(path) != STANDARD_STREAM and path.is_file() for path in self.inputs):
            batches, seen = self._batches(), Offset()
            for stream, records in batches:
                count = saved.records - seen.records
                seen.advance(records[:count])
                if seen == saved:
                    self.log.skipped = saved.records
                    return chain([(stream, records[count:])], batches)
                if seen.records == saved.records:
                    break
        if not self.stop.is_set():
            self.state.offset = Offset()
        return self._batches()

    def _batches(self) -> Iterator[Batch]:
        try:
            for path in self.inputs:
                stream = open_stream(path, self.hints, self.stop)
                self._folder = (Path() if stream.source.is_pipe else path.parent).absolute()
                if self.stop.is_set() and not stream.source.is_pipe:
                    return
                if stream.names is not None:
                    self.state.check_header(stream.names, stream.sep)
                yield from ((stream, records) for records in stream.batches)
        except InputError:  # the input broke off, but what was learned from it is sound
            self._save()
            raise

    def _process(self, prequential: Prequential, stream: RecordStream, records: list[Record]) -> None:
        """Rows are written before the state that holds them is saved, so that a kill loses none from a file."""
        state, log = self.state, self.log
        log.codec = stream.encoding.codec
        for record in records:
            if record.error:
                self.warn(f"Passed over line {record.line} of {stream.source.name}: it {record.error}.")
                log.malformed += 1
                log.malformed_lines += [record.line] * (log.malformed <= LISTED_LINES)
        if rows := list(prequential.process([record.values for record in records if not record.error], self._folder)):
            self._write(rows, prequential.output_names(rows[0]), stream)
        state.offset.advance(records)
        self._unsaved = bool(state.counts["rows"])
        # A stream may never reach its summary, so a column without a kind is named at once.
        for name, cause in state.columns.ambiguities().items():
            if name not in self._warned:
                self._warned.add(name)
                self.warn(f"{cause.rstrip('.')}. The column is not used until later rows settle this.")
        right = f", {state.errors.accuracy()[0]:.1%} right" if state.errors.n_scored else ""
        progress.report(counted(state.counts["rows"], "row") + right, 0)

    def _continues(self, path: Path) -> bool:
        """Whether the last run's output is to be added to. If not, it must be one that may be written afresh."""
        if str(path) == STANDARD_STREAM:
            return False
        if output_format(path) in (Format.WORKBOOK, Format.PARQUET):
            raise InputError(f"A {ending(path)} file cannot grow row by row. Give -o a .csv, .tsv or .jsonl name.")
        continues = (self.log.skipped > 0 or not self.force) and self.state.appender.wrote(path)
        check_output(path, self.inputs, self.force or continues)
        return continues

    def _write(self, rows: Sequence[Row], names: list[str], stream: RecordStream) -> None:
        """The first rows open the file, under `names`."""
        state = self.state
        path = self.output = self.output or _default_output(self.inputs[0], stream)
        if not self.has_written:
            if not self._continues(path):
                state.appender = _new_appender(path, stream, rows[0], names)
            elif state.appender.sep and stream.names is not None and not set(names) <= set(state.appender.names):
                raise InputError(f"{path} has other columns than these rows. Choose another name with -o.")
            elif not self.log.skipped:  # what a killed run wrote after its last save cannot be made again, so it stays
                state.appender.catch_up(path)
            self.has_written = True
        state.appender.append(path, rows, stream.encoding.bom)
        if state.appender.sep:
            self.log.left_out |= set().union(*rows).difference(state.appender.names)

    def _save(self) -> None:
        if self.state_path and self._unsaved:
            started, self._unsaved = time.monotonic(), False
            self.state.save(self.state_path)
            self._save_at = started + max(self.save_every, WORK_PER_SAVE * (time.monotonic() - started))


def _default_output(first_input: Path, stream: RecordStream) -> Path:
    if stream.source.is_pipe:
        return Path(STANDARD_STREAM)
    written = Format.JSON_LINES if stream.names is None else Format.TSV if stream.sep == "\t" else Format.CSV
    return Path(f"{unpacked(first_input).stem}.stream{written.value}")


def _new_appender(path: Path, stream: RecordStream, first: Row, names: list[str]) -> Appender:
    """In the input's dialect. The `first` row's own cells show the decimal mark."""
    as_json = stream.names is None if str(path) == STANDARD_STREAM else output_format(path) is Format.JSON_LINES
    if as_json:
        return Appender(sep=None)
    sep, cells = output_separator(path, stream.sep), [cell_text(value) for value in first.values()][:-3]
    decimal = implied_mark(sep) or decimal_mark(pd.DataFrame([cells]), stream.sep)
    return Appender(0, 0, names, sep, decimal, stream.encoding.codec, stream.encoding.newline)


def check_side_outputs(
    inputs: Sequence[Path], rows: Path | None, state: Path | None, plot: Path | None, force: bool
) -> None:
    """Refuse, before any row is read, a state or a plot that cannot be written."""
    named = [path.resolve() for path in (rows, state, plot) if path]
    if len(set(named)) < len(named):
        raise InputError("-o, --state and --plot each need a file of their own. Give them different names.")
    if state:
        check_output(state, inputs, force=True)
    if plot:
        from likewise.report.plots import check_plot_output

        check_plot_output(plot, inputs, force)
