"""`stream`: predict each row as it arrives, write it out, and then learn from it."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from likewise import progress
from likewise.errors import InputError
from likewise.files.appending import Appender
from likewise.files.line_records import Record
from likewise.jobs.stream.reading import Batch, Inputs, advance
from likewise.jobs.stream.state import State
from likewise.jobs.stream.steps import Steps
from likewise.jobs.stream.writing import Destination
from likewise.methods.streams.intake import ambiguities
from likewise.methods.streams.learner import OPENING_ROWS
from likewise.table.feed import Feed
from likewise.words import counted, listed

# However short the interval, a large state is not saved for more than a tenth of the time.
WORK_PER_SAVE = 10


@dataclass
class Saver:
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
    """One run over some inputs. `warn` is told of each line that is passed over."""

    steps: Steps
    inputs: Inputs
    destination: Destination
    saver: Saver
    warn: Callable[[str], None]
    earlier: Counter[str] = field(default_factory=Counter)
    skipped: int = 0
    malformed: int = 0
    malformed_lines: list[int] = field(default_factory=list)
    encoding: str = "utf-8"
    output: Appender | None = None
    _warned: set[str] = field(default_factory=set)

    @property
    def state(self) -> State:
        return self.steps.state

    def run(self) -> None:
        """Until the input ends, the run is told to stop, or nobody reads its output any more."""
        state = self.state
        self.earlier = state.counts.copy()
        batches, self.skipped = self.inputs.unread(state)
        if self.destination.path:
            self.destination.continues(self.destination.path, state.written, bool(self.skipped))
        with suppress(BrokenPipeError):
            for feed, records in self._saved_on_failure(batches):
                if records:
                    self._take(feed, records)
                self.saver.save(state)
        self.saver.save(state, now=True)
        if not state.counts["rows"] and not self.inputs.stop.is_set():
            readable = " that can be read" * bool(self.malformed)
            raise InputError(f"There are no rows{readable} in {listed(self.inputs.paths)}. Give CSV or JSON Lines.")

    def _saved_on_failure(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """If the input breaks off, what was learned from it is sound."""
        try:
            yield from batches
        except InputError:
            self.saver.save(self.state, now=True)
            raise

    def _take(self, feed: Feed, records: list[Record]) -> None:
        """Rows are written before the state that holds them is saved, so that a kill loses none from a file."""
        state, self.encoding = self.state, feed.form.encoding
        for record in records:
            if record.fault:
                self.warn(f"Passed over line {record.line} of {feed.name}: {record.fault}.")
                self.malformed += 1
                self.malformed_lines += [record.line] * (len(self.malformed_lines) < 100)
        rows = list(self.steps.output([record.values for record in records if not record.fault]))
        if rows:
            if self.output is None:
                names = self.steps.header(rows[0])
                self.output = self.destination.opened(feed, rows[0], names, state.written, bool(self.skipped))
                state.written = self.output.written
            self.output.write(rows)
        advance(state.position, records)
        self._warn_of_ambiguities()
        self.saver.changed = bool(state.counts["rows"])
        right = f", {state.tally.accuracy()[0]:.1%} right" if state.tally.scored else ""
        progress.report(counted(state.counts["rows"], "row") + right, 0)

    def _warn_of_ambiguities(self) -> None:
        """A stream may never reach its summary, so a column that the opening left untyped is named at once."""
        if self.state.learner.rows >= OPENING_ROWS:
            for name, cause in ambiguities(self.state.learner.schema).items():
                if name not in self._warned:
                    self._warned.add(name)
                    self.warn(f"{cause.rstrip('.')}. The column is not used until later rows settle this.")
