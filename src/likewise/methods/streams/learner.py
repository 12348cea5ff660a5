"""A stream model with all that it needs around it: the typing of its columns, and honest probabilities.

The first rows are too few to type a column by. So they are kept and typed again each time their number doubles,
and if a column then means something else, the model learns them afresh. An attribute graph's intervals and values go
stale, so for it the newest labelled rows stay kept, and it is made afresh from them at intervals.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from likewise.arrays import Array, blocks
from likewise.files.codec import decode, encode
from likewise.methods.streams.components import Components, GuessingComponents
from likewise.methods.streams.experts import Experts
from likewise.methods.streams.fading import Fading
from likewise.methods.streams.intake import Intake, meanings, with_bounded_levels, without_levels
from likewise.methods.streams.tempering import Tempering
from likewise.table.columns import Column, take
from likewise.table.schema import Schema
from likewise.table.target import Target

# A longer batch is learned in chunks of this many rows, so that its own drift is followed.
CHUNK = 50
# After this many rows the columns' kinds are settled.
OPENING_ROWS = 1600
# An attribute graph is made afresh after this many labels, from the newest `OPENING_ROWS` of them.
RENEWAL_LABELS = 800
# The class frequencies, which a row with no evidence gets, halve in 200 labels.
FREQUENCY_FADING = 0.5 ** (1 / 200)
# Rows are predicted in blocks of this many, whose distances stay in the cache.
PREDICTED_ROWS = 64


class Model(Protocol):
    """A stream method. It never changes: learning gives a new one."""

    @classmethod
    def start(cls, columns: Sequence[Column], labels: Target) -> Self: ...

    def shares(self, columns: Sequence[Column], classes: int) -> Array: ...

    def learned(self, columns: Sequence[Column], labels: Target) -> tuple[Self, Array | None]: ...

    def to_json(self) -> dict[str, Any]: ...

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self: ...


MODELS: dict[str, type[Model]] = {
    "auto": Experts,
    "kaoginc": Components,
    "kaogincssl": GuessingComponents,
    "abdg": Fading,
}


@dataclass(eq=False)
class Learner:
    """Classes are codes, in order of first appearance. `kept` holds the rows that may be learned afresh."""

    method: str
    intake: Intake = field(default_factory=Intake)
    schema: Schema = field(default_factory=lambda: Schema(()))
    model: Model | None = None
    tempering: Tempering = field(default_factory=Tempering)
    frequencies: Array = field(default_factory=lambda: np.zeros(0))
    rows: int = 0
    kept: list[pd.DataFrame] = field(default_factory=list)
    kept_codes: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    next_review: int = 0
    since_renewal: int = 0

    @property
    def classes(self) -> int:
        return len(self.frequencies)

    @property
    def _renews(self) -> bool:
        return MODELS[self.method] is Fading

    def read(self, cells: pd.DataFrame) -> list[Column]:
        return self.intake.read(self.schema, cells)

    def proba(self, columns: Sequence[Column], rows: int) -> Array:
        """Rows × classes. A row's probabilities do not depend on the rows that come with it."""
        proba = np.tile(self.frequencies / max(self.frequencies.sum(), 1e-300), (rows, 1))
        if self.model is not None:
            for block in blocks(rows, 1, PREDICTED_ROWS):
                part = columns if rows <= PREDICTED_ROWS else take(columns, block)
                filled = ~_blank(part)
                proba[block][filled] = self.tempering.proba(self.model.shares(part, self.classes))[filled]
        return proba

    def learn(self, cells: pd.DataFrame, codes: Array, columns: list[Column] | None = None) -> None:
        """Learn rows in arrival order; -1 is unlabelled. Pass `columns` if `read` has just made them of `cells`."""
        if len(cells) > CHUNK:
            for block in blocks(len(cells), 1, CHUNK):
                self.learn(cells[block], codes[block])
            return
        labels = Target.numbered(codes, max(self.classes, int(codes.max()) + 1))
        afresh = self._reviewed(cells, labels) if self.rows < OPENING_ROWS else self._renewed(cells, labels)
        if not afresh:
            schema = self._widened(cells, labels)
            if columns is None or schema is not self.schema:
                columns = self.intake.read(schema, cells)
            self.schema = schema
            if (held_out := self._teach(columns, labels)) is not None:
                self.tempering = self.tempering.learned(held_out, labels.without(np.flatnonzero(_blank(columns))))
        faded = FREQUENCY_FADING ** len(labels.known) * self.frequencies
        self.frequencies = labels.counts + np.r_[faded, np.zeros(labels.n_classes - self.classes)]
        self.rows += len(cells)

    def _widened(self, cells: pd.DataFrame, labels: Target) -> Schema:
        schema = self.intake.with_late_columns(self.schema, cells, labels.codes >= 0)
        if not len(labels.known):
            return schema
        labelled = cells if len(labels.known) == len(cells) else cells.iloc[labels.known]
        return (schema if self._renews else with_bounded_levels(schema)).widened(labelled, typed=self.intake.typed)

    def _teach(
        self, columns: list[Column], labels: Target, whole: tuple[list[Column], Target] | None = None
    ) -> Array | None:
        """A model starts with its first label, made to suit the `whole` of the rows that are at hand."""
        if not columns:
            return None
        labels = labels.without(np.flatnonzero(_blank(columns)))
        if self.model is None:
            if not len(labels.known):
                return None
            self.model = MODELS[self.method].start(*whole or (columns, labels))
        self.model, held_out = self.model.learned(columns, labels)
        return held_out

    def _reviewed(self, cells: pd.DataFrame, labels: Target) -> bool:
        """Keep the opening's rows and type them when that is due. True if the model has then learned them afresh."""
        kept, codes, afresh = [*self.kept, cells.copy()], np.r_[self.kept_codes, labels.codes], False
        late = self._renews and self.intake.with_late_columns(self.schema, cells, labels.codes >= 0) is not self.schema
        if late or len(codes) >= self.next_review:
            kept = [pd.concat(kept, ignore_index=True)]
            schema = self.intake.schema(kept[0], codes >= 0)
            afresh = self._renews or meanings(schema.evidence) != meanings(self.schema.evidence)
            self.schema, self.next_review = schema, min(2 * len(codes), OPENING_ROWS)
        self.kept, self.kept_codes = kept, codes
        if afresh:
            self._relearn(labels.n_classes)
        if len(codes) >= OPENING_ROWS and not self._renews:
            self.kept, self.kept_codes = [], codes[:0]
        return afresh

    def _renewed(self, cells: pd.DataFrame, labels: Target) -> bool:
        """Keep an attribute graph's labelled rows. True if it has just been made afresh from them."""
        if not self._renews:
            return False
        if len(labels.known):
            self.kept.append(cells.iloc[labels.known])
            self.kept_codes = np.r_[self.kept_codes, labels.codes[labels.known]]
            self.since_renewal += len(labels.known)
        schema = self.intake.with_late_columns(self.schema, cells, labels.codes >= 0)
        if self.since_renewal < RENEWAL_LABELS and meanings(schema.evidence) == meanings(self.schema.evidence):
            return False
        newest = np.flatnonzero(self.kept_codes >= 0)[-OPENING_ROWS:]
        kept = pd.concat([*self.kept, cells[:0]], ignore_index=True).iloc[newest]
        self.kept, self.kept_codes, self.since_renewal = [kept], self.kept_codes[newest], 0
        self.schema = without_levels(schema).widened(kept, typed=self.intake.typed)
        self._relearn(labels.n_classes)
        return True

    def _relearn(self, classes: int) -> None:
        self.model, columns, labels = None, self.read(self.kept[0]), Target.numbered(self.kept_codes, classes)
        for block in blocks(len(labels.codes), 1, CHUNK):
            part = take(columns, block)
            self._teach(part, Target.numbered(labels.codes[block], classes), (columns, labels))

    def to_json(self) -> dict[str, Any]:
        """JSON values and arrays, provided that the cells were texts or JSON values."""
        return vars(self) | {
            "intake": asdict(self.intake),
            "schema": encode(self.schema),
            "model": self.model and self.model.to_json(),
            "tempering": self.tempering.loss,
            "kept": [[part.columns.tolist(), part.to_numpy(object).tolist()] for part in self.kept],
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {
            "intake": Intake(**saved["intake"]),
            "schema": decode(Schema, saved["schema"]),
            "model": saved["model"] and MODELS[saved["method"]].from_json(saved["model"]),
            "tempering": Tempering(saved["tempering"]),
            "kept": [pd.DataFrame(rows, columns=names, dtype=object) for names, rows in saved["kept"]],
        }
        return cls(**saved | parts)


def _blank(columns: Sequence[Column]) -> Array:
    """The rows with no evidence at all."""
    blank = columns[0].empty
    for column in columns[1:]:
        if not blank.any():
            break
        blank = blank & column.empty
    return blank
