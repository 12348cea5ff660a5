"""The SQLite file in which `serve` keeps answers. Events are only ever added, so nothing that was confirmed is lost."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, fields
from pathlib import Path

from likewise.errors import InputError
from likewise.files.permissions import create_private

# Raise this, and migrate the older file in `create`, whenever the table changes.
SCHEMA_VERSION = 2
APPLICATION_ID = int.from_bytes(b"lkws")
_SIGNATURE = b"SQLite format 3\x00"
_TABLE = """CREATE TABLE events (
    number INTEGER PRIMARY KEY, target TEXT NOT NULL, key TEXT NOT NULL, name TEXT NOT NULL, action TEXT NOT NULL,
    label TEXT, undoes INTEGER, predicted TEXT, labels INTEGER, expected REAL)"""
_ADDED_COLUMNS = ("low REAL", "high REAL", "drawn_from INTEGER", "drawn_among INTEGER", "batch INTEGER", "slot INTEGER")
# A hash of each cell of a row, by which it is found again when the table's columns have changed.
_FINGERPRINTS = "CREATE TABLE IF NOT EXISTS fingerprints (key TEXT PRIMARY KEY, cells TEXT NOT NULL)"


@dataclass(frozen=True)
class Event:
    """What happened to the row with this `key`, which the user knew by `name`, or with no key to the class `name`.

    A row gets its `label` by "answer", by "review", or with others in "bulk". It may get a "skip" or a "clear". It is
    logged as "shown" when the user first sees a suggestion for it, and again if it is then drawn as a check.

    A class is "known" from the table or the options, or "described" by the user, with any description as its `label`.
    Its `slot` gives its key and colour. It may get a "rename" to a `label`, which merges it if that is a class, or a
    "remove". An "undo" takes back one event, and the events of one `batch` are taken back together.

    A check has the size of the table that it was `drawn_from`, and the number of unlabelled rows that it was
    `drawn_among`. The model then `expected` this accuracy, between `low` and `high`, from so many `labels`. Format 1
    has the hidden class `predicted` for its blind answers. They are no checks, since it did not mark the skipped ones.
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
    drawn_among: int | None = None
    batch: int | None = None
    slot: int | None = None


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
            self._check(database)
            present = {column[1] for column in database.execute("PRAGMA table_info(events)")}
            for column in (one for one in _ADDED_COLUMNS if one.split()[0] not in present):
                database.execute(f"ALTER TABLE events ADD COLUMN {column}")
            database.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
            database.execute(_FINGERPRINTS)
            database.execute("COMMIT")

    def fingerprints(self) -> dict[str, str]:
        """By key. Format 1 has none."""
        with self._connected() as database:
            has_any = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'fingerprints'").fetchone()
            return dict(database.execute("SELECT key, cells FROM fingerprints")) if has_any else {}

    def events(self, after: int = 0) -> list[Event]:
        with self._connected() as database:
            self._check(database)
            rows = database.execute("SELECT * FROM events WHERE number > ? ORDER BY number", (after,))
            return [Event(*row) for row in rows]

    def add(self, events: Sequence[Event], fingerprints: Mapping[str, str]) -> bool:
        """All are on the disk when this returns True. None is if another program has taken their numbers."""
        places = ",".join("?" * len(fields(Event)))
        with self._connected() as database:
            database.execute("BEGIN IMMEDIATE")
            if events and database.execute("SELECT 1 FROM events WHERE number >= ?", (events[0].number,)).fetchone():
                return False
            database.executemany(f"INSERT INTO events VALUES ({places})", ([*vars(one).values()] for one in events))
            database.executemany("INSERT OR IGNORE INTO fingerprints VALUES (?, ?)", fingerprints.items())
            database.execute("COMMIT")
            return True

    def _check(self, database: sqlite3.Connection) -> None:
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
