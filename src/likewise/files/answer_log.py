"""The SQLite file in which `serve` keeps answers. Events are only ever added, so nothing that was confirmed is lost."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, dataclass
from pathlib import Path

from likewise.errors import InputError
from likewise.files.permissions import create_private

# Raise this, and migrate the older file in `create`, whenever the table changes.
SCHEMA_VERSION = 2
APPLICATION_ID = int.from_bytes(b"lkws")
_SIGNATURE = b"SQLite format 3\x00"
_TABLE = """CREATE TABLE events (
    number INTEGER PRIMARY KEY, target TEXT NOT NULL, key TEXT NOT NULL, name TEXT NOT NULL, action TEXT NOT NULL,
    label TEXT, undoes INTEGER, predicted TEXT, labels INTEGER, expected REAL, low REAL, high REAL,
    drawn_from INTEGER)"""
# A hash of each cell of a row, by which it is found again when the table's columns have changed.
_FINGERPRINTS = "CREATE TABLE IF NOT EXISTS fingerprints (key TEXT PRIMARY KEY, cells TEXT NOT NULL)"


@dataclass(frozen=True)
class Event:
    """An "answer", "review", "skip" or "undo" for the row with this `key`, which the user knew by `name`.

    A row is also logged as "shown" when the user first sees a suggestion for it, and again if it is then drawn.
    A check has the size of the table that it was `drawn_from`. The model then `expected` this accuracy, between `low`
    and `high`, from so many `labels`. Format 1 has the hidden class `predicted` for its blind answers. They are no
    checks, since it did not mark the random rows that were skipped.
    """

    number: int
    target: str
    key: str
    name: str
    action: str
    label: str | None = None
    undoes: int | None = None
    predicted: str | None = None
    labels: int | None = None
    expected: float | None = None
    low: float | None = None
    high: float | None = None
    drawn_from: int | None = None


def active_events(events: Iterable[Event]) -> list[Event]:
    """The answers and skips that have not been undone, oldest first."""
    kept: dict[int | None, Event] = {}
    for event in events:
        if event.action == "undo":
            kept.pop(event.undoes, None)
        elif event.action != "shown":
            kept[event.number] = event
    return list(kept.values())


def blind_answers(events: Sequence[Event]) -> dict[str, Event]:
    """By key, the last blind answer to each check, or its skip. An undo does not undo the draw."""
    return {event.key: event for event in (*events, *active_events(events)) if event.drawn_from}


def is_answer_log(path: Path) -> bool:
    try:
        if not path.is_file():  # a pipe can be read only once
            return False
        with path.open("rb") as file:
            return file.read(len(_SIGNATURE)) == _SIGNATURE
    except OSError:
        return False


@dataclass(frozen=True)
class AnswerLog:
    path: Path

    def create(self, inputs: Iterable[Path] = ()) -> None:
        """Makes the file, as private as the `inputs`, or migrates an older one. Another program's is refused."""
        with suppress(OSError):  # SQLite then meets the same fault, and names it
            create_private(self.path, inputs)
        with self._connected() as database:
            database.execute("BEGIN IMMEDIATE")
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                database.execute(_TABLE)
                database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                database.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
            if self._check(database) < SCHEMA_VERSION:
                for column in ("low REAL", "high REAL", "drawn_from INTEGER"):
                    database.execute(f"ALTER TABLE events ADD COLUMN {column}")
                database.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
            database.execute(_FINGERPRINTS)
            database.execute("COMMIT")

    def fingerprints(self) -> dict[str, str]:
        """By key. Format 1 has none."""
        with self._connected() as database:
            has_any = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'fingerprints'").fetchone()
            return dict(database.execute("SELECT key, cells FROM fingerprints")) if has_any else {}

    def add_fingerprints(self, by_key: Mapping[str, str]) -> None:
        with self._connected() as database:
            database.execute("BEGIN IMMEDIATE")
            database.executemany("INSERT OR IGNORE INTO fingerprints VALUES (?, ?)", by_key.items())
            database.execute("COMMIT")

    def events(self, after: int = 0) -> list[Event]:
        with self._connected() as database:
            self._check(database)
            rows = database.execute("SELECT * FROM events WHERE number > ? ORDER BY number", (after,))
            return [Event(*row) for row in rows]

    def add(self, event: Event) -> bool:
        """On the disk when this returns True. False if another program has taken the event's number."""
        with self._connected() as database:
            added = database.execute("INSERT OR IGNORE INTO events VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?)", astuple(event))
            return added.rowcount == 1

    def _check(self, database: sqlite3.Connection) -> int:
        """The file's schema version."""
        owner, version = (
            database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        if owner != APPLICATION_ID:
            raise InputError(f"{self.path} is not a file of answers that `likewise serve` wrote. Name another.")
        if version > SCHEMA_VERSION:
            raise InputError(
                f"{self.path} was written by a newer likewise (schema {version}; this one reads up to "
                f"{SCHEMA_VERSION}). Upgrade likewise to open it."
            )
        return int(version)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, isolation_level=None)) as database:
                database.execute("PRAGMA synchronous = EXTRA")
                yield database
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot use the answers file {self.path}: {error}. Check that its folder can be written and has "
                "room, or name another file with --answers."
            ) from error
