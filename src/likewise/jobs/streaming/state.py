"""All that a stream must remember to go on exactly where it stopped, and its file."""

from collections import Counter, OrderedDict
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple, Self

from likewise.errors import InputError
from likewise.files.appending import Written
from likewise.files.archive import damaged, load_archive, save_archive
from likewise.jobs.streaming.roles import Classes, Roles
from likewise.methods.streams.asking import Asker
from likewise.methods.streams.learner import Learner
from likewise.methods.streams.tally import Tally

KIND = "stream"
# This many rows that were asked for can wait for their answers, and as many others.
MOST_WAITING = 10_000


class Unanswered(NamedTuple):
    """An unlabelled row: its number, its evidence, and what the model and the baselines made of it."""

    row: int
    cells: list[str]
    guesses: list[int]


@dataclass
class Waiting:
    """The newest unlabelled rows by id. Those that were asked for are not pushed out by the others."""

    asked: OrderedDict[str, Unanswered] = field(default_factory=OrderedDict)
    others: OrderedDict[str, Unanswered] = field(default_factory=OrderedDict)

    def add(self, key: str, row: Unanswered, asked: bool) -> None:
        if key in self.asked and not asked:  # the answer will be to the row that was asked for
            return
        self.take(key)
        rows = self.asked if asked else self.others
        rows[key] = row
        if len(rows) > MOST_WAITING:
            rows.popitem(last=False)

    def take(self, key: str) -> Unanswered | None:
        return self.asked.pop(key, None) or self.others.pop(key, None)


@dataclass
class Position:
    """How many records of the last input were read, and their checksum."""

    records: int = 0
    checksum: int = 0


@dataclass
class State:
    """`chunk` holds the cells and class of each row since the model last learned, which it does every `every` rows.

    `counts` are of rows, answers and the like, and `strays` of each column's unreadable cells.
    """

    learner: Learner
    roles: Roles
    classes: Classes
    every: int
    chunk: list[tuple[list[str], int]] = field(default_factory=list)
    waiting: Waiting = field(default_factory=Waiting)
    asker: Asker = field(default_factory=Asker)
    tally: Tally = field(default_factory=Tally)
    counts: Counter[str] = field(default_factory=Counter)
    strays: Counter[str] = field(default_factory=Counter)
    position: Position = field(default_factory=Position)
    written: Written = field(default_factory=Written)

    def save(self, path: Path) -> None:
        plain = {name: _fields(getattr(self, name)) for name in _PLAIN_PARTS}
        # Users' text is never a key, which the archive could take for one of its own.
        lists = {
            "waiting": [list(rows.items()) for rows in (self.waiting.asked, self.waiting.others)],
            "strays": list(self.strays.items()),
        }
        save_archive(path, KIND, vars(self) | plain | lists | {"learner": self.learner.to_json()})

    @classmethod
    def load(cls, path: Path) -> Self:
        kind, saved = load_archive(path)
        if kind != KIND:
            raise InputError(f"{path} is a saved model, not the state of a stream. Give --state another name.")
        try:
            waiting = (OrderedDict((key, Unanswered(*row)) for key, row in rows) for rows in saved["waiting"])
            parts: dict[str, Any] = {name: part(**saved[name]) for name, part in _PLAIN_PARTS.items()} | {
                "learner": Learner.from_json(saved["learner"]),
                "waiting": Waiting(*waiting),
                "counts": Counter(saved["counts"]),
                "strays": Counter(dict(saved["strays"])),
            }
            return cls(**saved | parts)
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(path) from error


_PLAIN_PARTS = {
    "roles": Roles,
    "classes": Classes,
    "asker": Asker,
    "tally": Tally,
    "position": Position,
    "written": Written,
}


def _fields(part: Any) -> dict[str, Any]:
    return {one.name: getattr(part, one.name) for one in fields(part)}
