"""The answers so far: the log's events for one target, each matched to its row."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.files.answer_log import AnswerLog, Event, active_events
from likewise.files.cell_text import text_array
from likewise.table.answers import AnswerFinder
from likewise.table.names import name_key
from likewise.table.table import Table


class StaleError(InputError):
    """The page acted on something that has changed since it was shown."""


@dataclass
class History:
    """Not for two threads at once. `rows` gives each key's entity, or -1 if the table no longer has it."""

    table: Table
    target: str
    log: AnswerLog
    events: list[Event] = field(default_factory=list)
    standing: list[Event] = field(default_factory=list)
    rows: dict[str, int] = field(default_factory=dict)
    # For each entity: its latest event that stands, and the number of its latest event of any kind.
    latest: dict[int, Event] = field(default_factory=dict)
    versions: dict[int, int] = field(default_factory=dict)
    read_to: int = 0

    def refresh(self) -> bool:
        """Takes in what was added since, by this server or another. True if there was any."""
        added = self.log.events(self.read_to)
        if not added:
            return False
        self.read_to = added[-1].number
        added = [event for event in added if name_key(event.target) == name_key(self.target)]
        if new_keys := list({event.key for event in added} - self.rows.keys()):
            self.rows |= zip(new_keys, self._finder().by_key(text_array(new_keys)).tolist(), strict=True)
        self.events += added
        self.versions |= {self.rows[event.key]: event.number for event in added}
        self.standing = active_events(self.events)
        self.latest = {self.rows[event.key]: event for event in self.standing if self.rows[event.key] >= 0}
        return True

    def record(self, row: int, version: int, describe: Callable[[Event], Event]) -> None:
        """Adds the event that `describe` completes, unless the row is no longer at the `version` that the user saw."""
        key, [name] = self.table.keys[row], self.table.names([row])
        self.rows[key] = row
        while True:
            self.refresh()
            if self.versions.get(row, 0) != version:
                label = self.latest[row].label if row in self.latest else None
                now = f"is now '{label}'" if label else "has no answer now"
                raise StaleError(f"{name} was changed in another tab, and {now}. Yours was not saved.")
            if self.log.add(describe(Event(self.read_to + 1, self.target, key, name, ""))):
                self.refresh()
                return

    @property
    def last(self) -> Event | None:
        """What an undo would take back."""
        return next((event for event in reversed(self.standing) if self.rows[event.key] >= 0), None)

    @property
    def unmatched(self) -> list[Event]:
        lost = {event.key: event for event in self.standing if self.rows[event.key] < 0}
        return [event for event in lost.values() if event.label is not None]

    def answers(self) -> dict[int, str]:
        return {row: event.label for row, event in self.latest.items() if event.label is not None}

    def checks(self) -> list[bool]:
        """For each random question, oldest first, whether the hidden prediction is the row's answer."""
        checks = [event for event in self.standing if event.predicted and self.rows[event.key] >= 0]
        return [event.predicted == self.latest[self.rows[event.key]].label for event in checks]

    def skipped(self) -> Array:
        return np.array([row for row, event in self.latest.items() if event.action == "skip"], int)

    def _finder(self) -> AnswerFinder:
        table = self.table
        assert table.given is not None
        return AnswerFinder(table.sheet.cells, table.entities, table.id, self.target, table.given, None)


def with_answers(table: Table, answers: dict[int, str]) -> Table:
    assert table.target
    rows, labels = np.array(list(answers), int), pd.Series(list(answers.values()), dtype="str")
    return replace(table, target=table.target.answered(rows, labels, table.entity))
