"""What the answers file says about each row of a table."""

from dataclasses import dataclass, field
from typing import Any

from likewise.errors import InputError
from likewise.files.answer_log import AnswerLog, Event, active_events, blind_answers
from likewise.files.cell_text import text_array
from likewise.table.answers import AnswerFinder
from likewise.table.checks import outdated
from likewise.table.former_rows import fingerprints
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
    active: list[Event] = field(default_factory=list)
    rows: dict[str, int] = field(default_factory=dict)
    # For each entity: its latest event that was not undone, and the number of its latest answer, skip or undo.
    latest: dict[int, Event] = field(default_factory=dict)
    versions: dict[int, int] = field(default_factory=dict)
    # The entities drawn as checks, with their blind answers, and those that can no longer be answered blind.
    checks: dict[int, str | None] = field(default_factory=dict)
    shown: set[int] = field(default_factory=set)
    read_to: int = 0

    def refresh(self) -> bool:
        """Takes in what was added since, by this server or another. True if there was any."""
        added = self.log.events(self.read_to)
        if not added:
            return False
        self.read_to = added[-1].number
        added = [event for event in added if name_key(event.target) == name_key(self.target)]
        if new_keys := list({event.key for event in added} - self.rows.keys()):
            self._find_rows(new_keys)
        self.events += added
        self.versions |= {self.rows[event.key]: event.number for event in added if event.action != "shown"}
        self.shown |= {self.rows[event.key] for event in added if event.action != "undo" and not self._is_check(event)}
        blind = filter(self._is_check, blind_answers(self.events).values())
        self.checks = {self.rows[event.key]: event.label for event in blind if self.rows[event.key] >= 0}
        self.active = active_events(self.events)
        self.latest = {self.rows[event.key]: event for event in self.active if self.rows[event.key] >= 0}
        return True

    def _find_rows(self, keys: list[str]) -> None:
        table, stored = self.table, self.log.fingerprints()
        assert table.given is not None
        finder = AnswerFinder(table.sheet.cells, table.entities, table.id, self.target, table.given, None)
        rows = finder.by_key(text_array(keys), lambda lost: [stored.get(keys[at]) for at in lost]).tolist()
        self.rows |= zip(keys, rows, strict=True)
        self._store_fingerprints([row for key, row in zip(keys, rows, strict=True) if row >= 0 and key not in stored])

    def _store_fingerprints(self, rows: list[int]) -> None:
        """A row with an id needs none."""
        table = self.table
        if rows := [row for row in rows if not table.entities.ids[row].is_valid]:
            prints = fingerprints(table.sheet.cells.iloc[table.first_rows[rows]], self.target)
            self.log.add_fingerprints(dict(zip(table.keys[rows], prints, strict=True)))

    def _is_check(self, event: Event) -> bool:
        return bool(event.drawn_from and not outdated(event.drawn_from, self.table.size))

    def record(self, row: int, version: int | None, action: str, **details: Any) -> None:
        """Adds an event, unless the row is no longer at the `version` that the user saw."""
        key, [name] = next((key for key, known in self.rows.items() if known == row), ""), self.table.names([row])
        if not key:
            self._store_fingerprints([row])
            self.rows[key := self.table.keys[row]] = row
        while True:
            self.refresh()
            if version not in (None, self.versions.get(row, 0)):
                label = self.latest[row].label if row in self.latest else None
                now = f"is now '{label}'" if label else "has no answer now"
                raise StaleError(f"{name} was changed in another tab, and {now}. Yours was not saved.")
            if self.log.add(Event(self.read_to + 1, self.target, key, name, action, **details)):
                self.refresh()
                return

    @property
    def last(self) -> Event | None:
        """What an undo would take back."""
        return next((event for event in reversed(self.active) if self.rows[event.key] >= 0), None)

    @property
    def unmatched(self) -> list[Event]:
        lost = {event.key: event for event in self.active if self.rows[event.key] < 0}
        return [event for event in lost.values() if event.label is not None]

    def answers(self) -> dict[int, str]:
        return {row: event.label for row, event in self.latest.items() if event.label is not None}
