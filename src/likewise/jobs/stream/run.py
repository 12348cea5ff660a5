"""One run of a stream over some inputs, which saves its state as it goes."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from likewise import progress
from likewise.errors import InputError
from likewise.files.output import check_output
from likewise.files.records import Record
from likewise.jobs.stream.io import Batch, Inputs, Output
from likewise.jobs.stream.prequential import Prequential
from likewise.jobs.stream.state import State
from likewise.report.stream import RunLog, StreamReport
from likewise.table.record_stream import RecordStream
from likewise.words import counted, listed

# However short the interval, a large state is not saved for more than a tenth of the time.
WORK_PER_SAVE = 10
# The summary lists the numbers of this many malformed lines.
LISTED_LINES = 100


@dataclass
class Checkpointer:
    """Saves the state whenever it has changed and `seconds` have passed."""

    path: Path | None
    seconds: float
    changed: bool = False
    _due: float = 0.0

    def save(self, state: State, *, now: bool = False) -> None:
        started = time.monotonic()
        if self.path and self.changed and (now or started >= self._due):
            state.save(self.path)
            self.changed, self._due = False, started + max(self.seconds, WORK_PER_SAVE * (time.monotonic() - started))


@dataclass
class Run:
    """`warn` is told of each line that is passed over, and of each column that cannot be typed."""

    prequential: Prequential
    inputs: Inputs
    output: Output
    checkpointer: Checkpointer
    warn: Callable[[str], None]
    log: RunLog = field(default_factory=RunLog)
    _warned: set[str] = field(default_factory=set)

    def run(self) -> StreamReport:
        """Until the input ends, the run is told to stop, or nobody reads its output any more."""
        state, log = self.prequential.state, self.log
        log.earlier_rows = state.counts["rows"]
        batches, log.skipped = self.inputs.unread(state)
        if self.output.path:
            self.output.continues(self.output.path, state, bool(log.skipped))
        with suppress(BrokenPipeError):
            for stream, records in self._saved_on_failure(batches):
                if records:
                    self._process(stream, records)
                self.checkpointer.save(state)
        self.checkpointer.save(state, now=True)
        log.stopped, log.left_out = self.inputs.stop.is_set(), sorted(self.output.left_out)
        if not state.counts["rows"] and not log.stopped:
            readable = " that can be read" * bool(log.malformed)
            raise InputError(f"There are no rows{readable} in {listed(self.inputs.paths)}. Give CSV or JSON Lines.")
        return StreamReport(
            log,
            method=state.method,
            target=state.roles.target,
            has_id=bool(state.roles.id),
            asking=self.prequential.ask is not None,
            chunk_rows=state.chunk_rows,
            schema=state.columns.schema,
            class_counts=dict(zip(state.classes.names, state.classes.counts, strict=True)),
            errors=state.errors,
            counts=state.counts,
            unreadable=state.unreadable,
        )

    def _saved_on_failure(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """If the input breaks off, what was learned from it is sound."""
        try:
            yield from batches
        except InputError:
            self.checkpointer.save(self.prequential.state, now=True)
            raise

    def _process(self, stream: RecordStream, records: list[Record]) -> None:
        """Rows are written before the state that holds them is saved, so that a kill loses none from a file."""
        state, log = self.prequential.state, self.log
        log.codec = stream.encoding.codec
        for record in records:
            if record.error:
                self.warn(f"Passed over line {record.line} of {stream.source.name}: it {record.error}.")
                log.malformed += 1
                log.malformed_lines += [record.line] * (log.malformed <= LISTED_LINES)
        if rows := list(self.prequential.process([record.values for record in records if not record.error])):
            self.output.write(rows, self.prequential.output_names(rows[0]), stream, state, bool(log.skipped))
        state.offset.advance(records)
        self.checkpointer.changed = bool(state.counts["rows"])
        # A stream may never reach its summary, so a column without a kind is named at once.
        for name, cause in state.columns.ambiguities().items():
            if name not in self._warned:
                self._warned.add(name)
                self.warn(f"{cause.rstrip('.')}. The column is not used until later rows settle this.")
        right = f", {state.errors.accuracy()[0]:.1%} right" if state.errors.n_scored else ""
        progress.report(counted(state.counts["rows"], "row") + right, 0)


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
