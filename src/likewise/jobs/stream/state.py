"""All that a stream must remember to go on exactly where it stopped, and its file."""

from collections import Counter, OrderedDict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from likewise.errors import InputError
from likewise.files.appending import Written
from likewise.files.archive import damaged, save_archive
from likewise.files.codec import decode, encode, stored
from likewise.graphs.attribute import AttributeGraph
from likewise.jobs.stream.roles import Classes, Roles
from likewise.methods.streams.asking import Asker
from likewise.methods.streams.fading import Fading
from likewise.methods.streams.learner import Learner
from likewise.methods.streams.tally import Tally
from likewise.table.schema import Schema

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


@stored("records", "checksum")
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
        content = {
            "learner": self.learner.to_json(),
            "roles": self.roles,
            "classes": self.classes,
            "every": self.every,
            "chunk": self.chunk,
            # Users' text is never a key, which the archive could take for one of its own.
            "waiting": [list(rows.items()) for rows in (self.waiting.asked, self.waiting.others)],
            "asker": self.asker,
            "tally": self.tally,
            "counts": self.counts,
            "strays": list(self.strays.items()),
            "position": self.position,
            "written": self.written,
        }
        save_archive(path, KIND, encode(content))


def state_of(path: Path, kind: str, content: dict[str, Any]) -> State:
    """The state in what `load_archive` found at `path`."""
    if kind != KIND:
        raise InputError(f"{path} is a saved model, not the state of a stream. Give --state another name.")
    try:
        return State(
            Learner.from_json(content["learner"]),
            decode(Roles, content["roles"]),
            decode(Classes, content["classes"]),
            content["every"],
            decode(list[tuple[list[str], int]], content["chunk"]),
            Waiting(*(OrderedDict((key, Unanswered(*row)) for key, row in rows) for rows in content["waiting"])),
            decode(Asker, content["asker"]),
            decode(Tally, content["tally"]),
            Counter(content["counts"]),
            Counter(dict(content["strays"])),
            decode(Position, content["position"]),
            decode(Written, content["written"]),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(path) from error


def rule_counts(path: Path, state: State) -> tuple[AttributeGraph, Schema, str, tuple[str, ...]]:
    """What `rules` needs of the state at `path`: the graph of counts, the schema, the target's name and the classes."""
    if state.learner.method != "abdg":
        raise InputError(f"{path} remembers rows, not rules. For rules, start a stream with --method abdg.")
    if not isinstance(model := state.learner.model, Fading):
        raise InputError(f"{path} has learned no label yet, so it has no rules. Let the stream run on.")
    return model.graph, state.learner.schema, state.roles.target, state.classes.names
