"""All that a stream must remember to go on exactly where it stopped: how it starts, and its file."""

import zlib
from collections import Counter, OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from likewise.catalog import STREAM_METHODS, check_choice
from likewise.errors import InputError
from likewise.files.archive import damaged, load_archive, save_archive
from likewise.files.codec import decode, encode, stored
from likewise.files.output import Appender
from likewise.files.records import Record
from likewise.graphs.attribute import AttributeGraph
from likewise.jobs.stream.roles import ClassEncoder, Roles
from likewise.methods.active.stream import StreamSampler
from likewise.methods.online.abdg import FadingAbDG
from likewise.methods.online.classifier import ONLINE_LEARNERS, OnlineClassifier
from likewise.methods.online.drift import PrequentialErrors
from likewise.table.columns import Kind
from likewise.table.names import matching_columns, name_key
from likewise.table.schema import Schema, asked_kinds, conventions_of
from likewise.table.stream_schema import StreamSchema

KIND = "stream"
# Learning every 10 rows follows a restless stream a little better, and takes twice as long.
CHUNK_ROWS = 25
# This many rows that were asked for can wait for their answers, and as many others.
MAX_PENDING = 10_000


class PendingRow(NamedTuple):
    """An unlabelled row: its number, its evidence, and what the model and the baselines predicted."""

    row: int
    cells: list[str]
    predictions: list[int]


@dataclass
class PendingRows:
    """The newest unlabelled rows by id. Those that were asked for are not pushed out by the others."""

    asked: OrderedDict[str, PendingRow] = field(default_factory=OrderedDict)
    others: OrderedDict[str, PendingRow] = field(default_factory=OrderedDict)

    def add(self, key: str, row: PendingRow, asked: bool) -> None:
        if key in self.asked and not asked:  # the answer will be to the row that was asked for
            return
        self.pop(key)
        rows = self.asked if asked else self.others
        rows[key] = row
        if len(rows) > MAX_PENDING:
            rows.popitem(last=False)

    def pop(self, key: str) -> PendingRow | None:
        return self.asked.pop(key, None) or self.others.pop(key, None)


@stored("records", "checksum")
@dataclass
class Offset:
    """How many records of the last input were read, and their checksum."""

    records: int = 0
    checksum: int = 0

    def advance(self, records: Sequence[Record]) -> None:
        """A line's end is left out of the checksum, since a file's last line gains one when the file grows."""
        text = "".join(record.text.rstrip("\r\n") + "\n" for record in records)
        self.records += len(records)
        self.checksum = zlib.crc32(text.encode(errors="replace"), self.checksum)


@dataclass
class State:
    """`chunk` holds the cells and class of each row since the model last learned, which it does every `chunk_rows`.

    `counts` are of rows, answers and the like, and `unreadable` of each column's cells that were taken as empty.
    """

    method: str
    columns: StreamSchema
    classifier: OnlineClassifier
    roles: Roles
    classes: ClassEncoder
    chunk_rows: int
    chunk: list[tuple[list[str], int]] = field(default_factory=list)
    pending: PendingRows = field(default_factory=PendingRows)
    sampler: StreamSampler = field(default_factory=StreamSampler)
    errors: PrequentialErrors = field(default_factory=PrequentialErrors)
    counts: Counter[str] = field(default_factory=Counter)
    unreadable: Counter[str] = field(default_factory=Counter)
    offset: Offset = field(default_factory=Offset)
    appender: Appender = field(default_factory=Appender)

    def save(self, path: Path) -> None:
        """The keys are those of format 1. Users' text is never one, since the archive could take it for its own."""
        columns, classifier = self.columns, self.classifier
        reading = {"kinds": columns.kinds, "conventions": columns.conventions}
        learner = {
            "method": self.method,
            "intake": {"typed": False, "screen": True, "lenient": True} | reading,
            "schema": columns.schema,
            "model": classifier.model and classifier.model.to_json(),
            "tempering": classifier.calibration_loss,
            "frequencies": classifier.class_counts,
            "rows": columns.n_rows,
            "kept": [[part.columns.tolist(), part.to_numpy(object).tolist()] for part in columns.buffer],
            "kept_codes": columns.buffer_codes,
            "next_review": columns.retype_at,
            "since_renewal": columns.labels_since_refit,
        }
        content = {
            "learner": learner,
            "roles": self.roles,
            "classes": self.classes,
            "every": self.chunk_rows,
            "chunk": self.chunk,
            "waiting": [list(rows.items()) for rows in (self.pending.asked, self.pending.others)],
            "asker": self.sampler,
            "tally": self.errors,
            "counts": self.counts,
            "strays": list(self.unreadable.items()),
            "position": self.offset,
            "written": self.appender,
        }
        save_archive(path, KIND, encode(content))


def state_of(path: Path, kind: str, content: dict[str, Any]) -> State:
    """The state in what `load_archive` found at `path`."""
    if kind != KIND:
        raise InputError(f"{path} is a saved model, not the state of a stream. Give --state another name.")
    try:
        saved = content["learner"]
        learner = ONLINE_LEARNERS[saved["method"]]
        columns = StreamSchema(
            typed=False,
            kinds=saved["intake"]["kinds"],
            conventions=saved["intake"]["conventions"],
            refits=learner.needs_refits,
            schema=decode(Schema, saved["schema"]),
            n_rows=saved["rows"],
            buffer=[pd.DataFrame(rows, columns=names, dtype=object) for names, rows in saved["kept"]],
            buffer_codes=saved["kept_codes"],
            retype_at=saved["next_review"],
            labels_since_refit=saved["since_renewal"],
        )
        model = saved["model"] and learner.with_json(saved["model"])
        return State(
            saved["method"],
            columns,
            OnlineClassifier(learner, model, saved["tempering"], saved["frequencies"]),
            decode(Roles, content["roles"]),
            decode(ClassEncoder, content["classes"]),
            content["every"],
            decode(list[tuple[list[str], int]], content["chunk"]),
            PendingRows(*(OrderedDict((key, PendingRow(*row)) for key, row in rows) for rows in content["waiting"])),
            decode(StreamSampler, content["asker"]),
            decode(PrequentialErrors, content["tally"]),
            Counter(content["counts"]),
            Counter(dict(content["strays"])),
            decode(Offset, content["position"]),
            decode(Appender, content["written"]),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(path) from error


def rule_counts(path: Path, state: State) -> tuple[AttributeGraph, Schema, str, tuple[str, ...]]:
    """What `rules` needs of the state at `path`: the graph of counts, the schema, the target's name and the classes."""
    if state.method != "abdg":
        raise InputError(f"{path} remembers rows, not rules. For rules, start a stream with --method abdg.")
    if not isinstance(model := state.classifier.model, FadingAbDG):
        raise InputError(f"{path} has learned no label yet, so it has no rules. Let the stream run on.")
    return model.graph, state.columns.schema, state.roles.target, state.classes.names


@dataclass(frozen=True)
class Settings:
    """What shapes the model. An option that is None is taken from the saved state, if there is one."""

    target: str
    method: str | None = None
    chunk_rows: int | None = None
    id: str | None = None
    ignore: Sequence[str] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    missing: Sequence[str] | None = None
    decimal: str | None = None
    dates: str | None = None

    def state(self, path: Path | None) -> State:
        fresh = self._fresh()
        if path is None or not path.exists():
            return fresh
        saved = state_of(path, *load_archive(path))
        given = {"--method": self.method, "--chunk": self.chunk_rows}
        for (option, old), new in zip(_options(saved).items(), _options(fresh).values(), strict=True):
            if given.get(option, new) and new != old:
                was = f"with {option} {old}" if old else f"without {option}"
                raise InputError(f"{path} was started {was}. Keep to that, or start afresh with another --state.")
        return saved

    def _fresh(self) -> State:
        check_choice("--method", method := self.method or "auto", STREAM_METHODS)
        conventions_of(self.missing, self.decimal, self.dates)
        if self.id and name_key(self.id) == name_key(self.target):
            raise InputError(f"'{self.target}' cannot be both --target and --id. Choose another column for one.")
        kinds = asked_kinds(self.kinds, list(self.kinds))
        declared = any(kinds.pop(name) is Kind.CATEGORY for name in matching_columns(self.target, kinds))
        conventions = {"missing": self.missing and list(self.missing), "decimal": self.decimal, "dates": self.dates}
        words = {name: kind.value for name, kind in kinds.items()}
        learner, roles = ONLINE_LEARNERS[method], Roles(self.target, self.id, list(self.ignore))
        columns = StreamSchema(typed=False, kinds=words, conventions=conventions, refits=learner.needs_refits)
        chunk_rows = self.chunk_rows or CHUNK_ROWS
        return State(method, columns, OnlineClassifier(learner), roles, ClassEncoder(declared), chunk_rows)


def _options(state: State) -> dict[str, Any]:
    roles, columns = state.roles, state.columns
    return {
        "--target": name_key(roles.target),
        "--method": state.method,
        "--chunk": state.chunk_rows,
        "--id": roles.id and name_key(roles.id),
        "--ignore": ", ".join(sorted(map(name_key, roles.ignore))),
        "--kind": ", ".join(sorted(f"{name_key(name)}={kind}" for name, kind in columns.kinds.items())),
        **{f"--{name}": value for name, value in columns.conventions.items()},
    }
