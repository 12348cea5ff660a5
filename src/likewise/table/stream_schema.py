"""Typing the columns of a stream, whose cells have not all arrived.

The first rows are too few to type a column by. So they are buffered and typed again each time their number doubles, and
if a column then means something else, they are replayed to the model. A column that is constant so far stays evidence,
for it may yet vary. One that is empty or ambiguous so far is pending.
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from likewise.arrays import Array, blocks
from likewise.errors import InputError
from likewise.files.pictures import PICTURE_NAME
from likewise.table.columns import Categories, Column, Kind, Numbers, Sets
from likewise.table.encoding import NO_MODEL, Encoders
from likewise.table.kinds import Field
from likewise.table.kinds.image import picture_of
from likewise.table.names import matching_columns
from likewise.table.raw_column import usable
from likewise.table.schema import Schema
from likewise.table.screening import filled_only_where_labelled

# After this many rows the columns' kinds are settled.
BUFFER_ROWS = 1600
# A model that needs refitting gets it after this many labels, on the newest `BUFFER_ROWS` of them.
REFIT_LABELS = 800
# Past this many levels a column forgets the older half, which is still more than the rows that a model remembers.
MAX_LEVELS = 8000
# How the reason of a pending field begins. States hold these words.
_PENDING = "not typed yet: "
_EMPTY = f"{_PENDING}empty so far"
# Three words in a row.
_PHRASE = r"[^\W\d]\S* +[^\W\d]\S* +[^\W\d]"


class Chunk(NamedTuple):
    """The class `codes` of some new rows, -1 where unlabelled, and the `columns` to learn.

    With `replay_codes` the model must start again: those and the columns are then of the buffered rows, new ones too.
    """

    codes: Array
    columns: list[Column]
    replay_codes: Array | None = None


@dataclass(eq=False)
class StreamSchema:
    """A `schema` that follows a stream.

    Cells are `typed` as a frame's are, or else text, where one that cannot be read is empty and stops nothing.
    `refits` is for a model whose intervals and levels go stale: the newest labelled rows stay buffered for it.
    `notes` are on the `encoders`.
    """

    typed: bool
    kinds: dict[str, str] = field(default_factory=dict)
    conventions: dict[str, Any] = field(default_factory=dict)
    refits: bool = False
    schema: Schema = field(default_factory=lambda: Schema(()))
    n_rows: int = 0
    buffer: list[pd.DataFrame] = field(default_factory=list)
    buffer_codes: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    retype_at: int = 0
    labels_since_refit: int = 0
    encoders: Encoders = Encoders(NO_MODEL, NO_MODEL)  # noqa: RUF009
    notes: list[str] = field(default_factory=list)

    @property
    def is_settled(self) -> bool:
        return self.n_rows >= BUFFER_ROWS

    def read(self, cells: pd.DataFrame, ready: Mapping[str, Column] | None = None) -> list[Column]:
        """The evidence columns of any rows, but for those that are `ready`. Reading changes nothing."""
        if not ready:
            return self._read(self.schema, cells)
        others = replace(self.schema, fields=tuple(one for one in self.schema.evidence if one.name not in ready))
        found = {**ready, **{column.name: column for column in self._read(others, cells)}}
        return [found[one.name] for one in self.schema.evidence]

    def longest_texts(self, cells: pd.DataFrame) -> list[Column]:
        """For rows that come before any kind is known: a column of each row's longest text, if any row has one."""
        phrases = ([cell for cell in row if re.search(_PHRASE, cell)] for row in cells.fillna("").to_numpy())
        texts = pd.DataFrame({"text": [max(row, key=len, default="") for row in phrases]})
        if not texts["text"].any():
            return []
        schema = Schema.fit(texts, typed=False, kinds={"text": Kind.TEXT})
        return replace(self.encoders, by_names=True).fit(schema, texts)[0].read(texts, typed=False)

    def chunks(
        self, cells: pd.DataFrame, codes: Array, size: int, columns: list[Column] | None = None
    ) -> Iterator[Chunk]:
        """Take in the next rows, `size` at a time. Pass `columns` if `read` has just made them of `cells`."""
        if len(cells) > size:
            for block in blocks(len(cells), 1, size):
                yield from self.chunks(cells[block], codes[block], size)
            return
        replay = self.refits and self._slide_buffer(cells, codes) if self.is_settled else self._retype(cells, codes)
        if replay:
            chunk = Chunk(codes, self.read(self.buffer[0]), self.buffer_codes)
        else:
            earlier, self.schema = self.schema, self._widened(cells, codes >= 0, columns)
            chunk = Chunk(codes, columns if columns is not None and self.schema is earlier else self.read(cells))
        self.n_rows += len(cells)
        if self.is_settled and not self.refits:
            self.buffer, self.buffer_codes = [], codes[:0]
        yield chunk

    def with_full_paths(self, names: list[str], rows: list[list[str]], folder: Path) -> None:
        """Makes the rows' paths of pictures absolute, since they may be read again when the input is another."""
        kinds = {one.name: one.kind for one in self.schema.fields if not one.why.startswith(_PENDING)}
        kinds |= self._asked(names)
        for at, name in enumerate(names):
            for row in rows if kinds.get(name, Kind.IMAGE) is Kind.IMAGE else ():
                if at < len(row) and (name in kinds or re.search(PICTURE_NAME, row[at])):
                    row[at] = os.fspath(path) if isinstance(path := picture_of(row[at], folder), Path) else row[at]

    def ambiguities(self) -> dict[str, str]:
        """Once the kinds are settled, the columns that have cells but no kind, each with the cause and the remedy."""
        pending = (one for one in self.schema.fields if one.why.startswith(_PENDING) and one.why != _EMPTY)
        return {one.name: one.why.removeprefix(_PENDING) for one in pending} if self.is_settled else {}

    def _retype(self, cells: pd.DataFrame, codes: Array) -> bool:
        """Buffer the first rows, and type them all when that is due. True if they must then be replayed."""
        buffer, all_codes, replay = [*self.buffer, cells.copy()], np.r_[self.buffer_codes, codes], False
        late = self.refits and self._with_late_columns(cells, codes >= 0) is not self.schema
        if late or len(all_codes) >= self.retype_at:
            buffer = [pd.concat(buffer, ignore_index=True)]
            schema = self._encoded(buffer[0], all_codes >= 0)
            replay = self.refits or _signature(schema) != _signature(self.schema)
            self.schema, self.retype_at = schema, min(2 * len(all_codes), BUFFER_ROWS)
        self.buffer, self.buffer_codes = buffer, all_codes
        return replay

    def _slide_buffer(self, cells: pd.DataFrame, codes: Array) -> bool:
        """Buffer the labelled rows. True if the newest must now be replayed, with only their own levels."""
        if len(known := np.flatnonzero(codes >= 0)):
            self.buffer.append(cells.iloc[known])
            self.buffer_codes = np.r_[self.buffer_codes, codes[known]]
            self.labels_since_refit += len(known)
        schema = self._with_late_columns(cells, codes >= 0)
        if self.labels_since_refit < REFIT_LABELS and _signature(schema) == _signature(self.schema):
            return False
        newest = np.flatnonzero(self.buffer_codes >= 0)[-BUFFER_ROWS:]
        rows = pd.concat([*self.buffer, cells[:0]], ignore_index=True).iloc[newest]
        self.buffer, self.buffer_codes, self.labels_since_refit = [rows], self.buffer_codes[newest], 0
        without_levels = replace(schema, fields=tuple(replace(one, levels=()) for one in schema.fields))
        self.schema = without_levels.widened(rows, typed=self.typed)
        return True

    def _widened(self, cells: pd.DataFrame, labelled: Array, columns: list[Column] | None) -> Schema:
        """With late columns, and the labelled rows' new levels. A forgotten level comes back as a new one."""
        schema = self._with_late_columns(cells, labelled)
        if labelled.any():
            if not self.refits and any(len(one.levels) > MAX_LEVELS for one in schema.fields):
                schema = replace(schema, fields=tuple(map(_newer_levels, schema.fields)))
            if schema is not self.schema or columns is None or any(map(_may_lack_levels, columns)):
                schema = schema.widened(cells if labelled.all() else cells[labelled], typed=self.typed)
        return schema

    def _with_late_columns(self, cells: pd.DataFrame, labelled: Array) -> Schema:
        """New and pending columns that these rows settle are put last, so that the others keep their positions."""
        settled = {one.name for one in self.schema.fields if not one.why.startswith(_PENDING)}
        late = [name for name in cells.columns.tolist() if name not in settled and _has_values(cells[name])]
        typed = self._encoded(cells[late], labelled).fields if late else ()
        if all(one.why.startswith(_PENDING) for one in typed):
            return self.schema
        return replace(self.schema, fields=(*(one for one in self.schema.fields if one.name not in late), *typed))

    def _infer(self, cells: pd.DataFrame, labelled: Array) -> Schema:
        """What these rows show each column to be. Ids, row numbers and columns that leak the label are set aside."""
        try:
            schema = self._fit(cells, screen=False)
            ids = [one for one in self._fit(cells, screen=True).fields if one.kind is Kind.ID]
        except InputError as error:
            if self.typed:
                raise
            bare = self._fit(cells[[]], screen=False)
            if cells.shape[1] == 1:
                return replace(bare, fields=(Field(cells.columns[0], Kind.IGNORED, f"{_PENDING}{error}"),))
            return replace(bare, fields=tuple(self._infer(cells[[name]], labelled).fields[0] for name in cells))
        columns = self._read(schema, cells)
        unasked = [column for column in columns if not matching_columns(column.name, self.kinds)]
        reasons = {column.name: _EMPTY for column in columns if column.empty.all()}
        reasons |= dict.fromkeys(filled_only_where_labelled(unasked, labelled), "filled only on labelled rows")
        aside = {one.name: one for one in (*ids, *(Field(name, Kind.IGNORED, why) for name, why in reasons.items()))}
        return schema.with_fields(aside.values())

    def _encoded(self, cells: pd.DataFrame, labelled: Array) -> Schema:
        asked = list(self._asked(cells))
        schema, notes = self.encoders.fit(self._infer(cells, labelled), cells, asked)
        self.notes = notes or self.notes
        return schema

    def _fit(self, cells: pd.DataFrame, screen: bool) -> Schema:
        return Schema.fit(cells, typed=self.typed, kinds=self._asked(cells), screen=screen, **self.conventions)

    def _asked(self, columns: Collection[str]) -> dict[str, Kind]:
        """The `kinds`, by the names that these columns have."""
        return {found: Kind(kind) for name, kind in self.kinds.items() for found in matching_columns(name, columns)}

    def _read(self, schema: Schema, cells: pd.DataFrame) -> list[Column]:
        if self.typed:
            return _plain_numbers(schema, cells) or schema.read(cells)
        return _read_text(schema, cells) or [
            _read_leniently(replace(schema, fields=(one,)), cells[[one.name]]) for one in schema.evidence
        ]


def _read_text(schema: Schema, cells: pd.DataFrame) -> list[Column]:
    """The columns, or none if some cell cannot be read."""
    try:
        return schema.read(cells, typed=False)
    except InputError:
        return []


def _read_leniently(schema: Schema, cells: pd.DataFrame) -> Column:
    """The one column of a schema, in which the cells that cannot be read are empty."""
    if columns := _read_text(schema, cells):
        return columns[0]
    readable = np.array([bool(_read_text(schema, cells[at : at + 1])) for at in range(len(cells))])
    return schema.read(cells.where(readable[:, None], None), typed=False)[0]


def _signature(schema: Schema) -> list[tuple[object, ...]]:
    """What must stay the same for rows that were read earlier to be comparable with later ones."""
    return [
        (one.name, one.kind, one.number.decimal == ",", one.date.order, one.length, one.encoder)
        for one in schema.evidence
    ]


def _plain_numbers(schema: Schema, cells: pd.DataFrame) -> list[Column]:
    """A frame of floats in one piece: taking its columns one by one would cost as much as predicting a chunk."""
    names = [one.name for one in schema.evidence if one.kind is Kind.NUMBER]
    if len(names) < len(schema.evidence) or names != cells.columns.tolist():
        return []
    values = cells.to_numpy()
    return list(map(Numbers, names, usable(values, schema.conventions.missing).T)) if values.dtype == float else []


def _may_lack_levels(column: Column) -> bool:
    """A category that the schema has not met reads as empty."""
    return bool(column.empty.any()) if isinstance(column, Categories) else isinstance(column, Sets)


def _newer_levels(one: Field) -> Field:
    return replace(one, levels=one.levels[-MAX_LEVELS // 2 :]) if len(one.levels) > MAX_LEVELS else one


def _has_values(cells: pd.Series) -> bool:
    return any(not isinstance(value, str) or value for value in cells.dropna().tolist())
