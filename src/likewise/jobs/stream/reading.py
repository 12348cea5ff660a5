"""A stream's inputs, one after another, less what the last run has already read of them."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from threading import Event

from likewise.files.line_records import Record
from likewise.files.text import STANDARD_STREAM
from likewise.jobs.stream.state import Position, State
from likewise.table.feed import Feed, open_feed
from likewise.table.names import find_column
from likewise.table.opening import Hints

Batch = tuple[Feed, list[Record]]


@dataclass(frozen=True)
class Inputs:
    paths: Sequence[Path]
    hints: Hints
    stop: Event

    def unread(self, state: State) -> tuple[Iterator[Batch], int]:
        """The batches to come, and how many records were passed over.

        Files that begin with just what the last run read are taken up where it stopped. Any other input is all new.
        """
        saved = state.position
        if saved.records and all(str(path) != STANDARD_STREAM and path.is_file() for path in self.paths):
            batches, seen = self._batches(state), Position()
            for feed, records in batches:
                count = saved.records - seen.records
                advance(seen, records[:count])
                if seen == saved:
                    return chain([(feed, records[count:])], batches), saved.records
                if seen.records == saved.records:
                    break
        if not self.stop.is_set():
            state.position = Position()
        return self._batches(state), 0

    def _batches(self, state: State) -> Iterator[Batch]:
        for path in self.paths:
            feed = open_feed(path, self.hints, self.stop)
            if self.stop.is_set() and not feed.live:
                return
            if feed.names is not None:
                _check_header(state, feed.names)
                _settle_decimal(state, feed.sep)
            yield from ((feed, records) for records in feed.batches)


def _check_header(state: State, names: list[str]) -> None:
    """A header must have the columns that the options name. Later ones need only those that the model uses."""
    roles, learner = state.roles, state.learner
    wanted = {"--id": [roles.id] if roles.id else []}
    if state.counts["rows"]:
        wanted["the earlier rows had it"] = [field.name for field in learner.schema.evidence]
    else:
        roles.target = find_column(roles.target, names, "--target")
        wanted |= {"--ignore": roles.ignore, "--kind": list(learner.intake.kinds)}
    for role, asked in wanted.items():
        for name in asked:
            find_column(name, names, role)
    roles.check_evidence(names)


def _settle_decimal(state: State, sep: str) -> None:
    """Between commas, 1,234 is a thousand and more, as it is for the other commands."""
    conventions = state.learner.intake.conventions
    if sep == "," and not state.counts["rows"]:
        conventions["decimal"] = conventions["decimal"] or "."


def advance(position: Position, records: Sequence[Record]) -> None:
    """A line's end is left out of the checksum, since a file's last line gains one when the file grows."""
    position.records += len(records)
    text = "".join(record.text.rstrip("\r\n") + "\n" for record in records)
    position.checksum = zlib.crc32(text.encode(errors="replace"), position.checksum)
