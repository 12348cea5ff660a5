"""Typing columns whose cells have not all arrived.

A column that is constant so far stays evidence, for it may yet vary. One that is empty or ambiguous so far waits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.files.codec import stored
from likewise.table.columns import Column, Kind, Numbers
from likewise.table.names import matching_columns
from likewise.table.numbers import usable
from likewise.table.schema import Field, Schema
from likewise.table.screen import filled_only_where_labelled

WAITING = "not typed yet: "
EMPTY = f"{WAITING}empty so far"
# Past this many levels a column forgets the older half, which is still more than the rows that a model remembers.
MOST_LEVELS = 8000


@stored("typed", "screen", "lenient", "kinds", "conventions")
@dataclass(frozen=True)
class Intake:
    """How cells are taken. `screen` sets ids aside; with `lenient`, a cell that cannot be read is empty."""

    typed: bool = True
    screen: bool = False
    lenient: bool = False
    kinds: dict[str, str] = field(default_factory=dict)
    conventions: dict[str, Any] = field(default_factory=dict)

    def schema(self, cells: pd.DataFrame, labelled: Array) -> Schema:
        """What these rows show each column to be."""
        try:
            schema = self._fit(cells, screen=False)
            ids = [one for one in self._fit(cells, screen=True).fields if one.kind is Kind.ID] if self.screen else []
        except InputError as error:
            if not self.lenient:
                raise
            bare = self._fit(cells[[]], screen=False)
            if cells.shape[1] == 1:
                return replace(bare, fields=(Field(cells.columns[0], Kind.IGNORED, f"{WAITING}{error}"),))
            return replace(bare, fields=tuple(self.schema(cells[[name]], labelled).fields[0] for name in cells))
        columns = self.read(schema, cells)
        reasons = {column.name: EMPTY for column in columns if column.empty.all()}
        if self.screen:
            unasked = [column for column in columns if not matching_columns(column.name, self.kinds)]
            reasons |= dict.fromkeys(filled_only_where_labelled(unasked, labelled), "filled only on labelled rows")
        aside = {one.name: one for one in (*ids, *(Field(name, Kind.IGNORED, why) for name, why in reasons.items()))}
        return replace(schema, fields=tuple(aside.get(one.name, one) for one in schema.fields))

    def with_late_columns(self, schema: Schema, cells: pd.DataFrame, labelled: Array) -> Schema:
        """New and waiting columns that these rows settle are put last, so that the others keep their places."""
        settled = {one.name for one in schema.fields if not one.why.startswith(WAITING)}
        late = [name for name in cells.columns.tolist() if name not in settled and _has_values(cells[name])]
        typed = self.schema(cells[late], labelled).fields if late else ()
        if all(one.why.startswith(WAITING) for one in typed):
            return schema
        return replace(schema, fields=(*(one for one in schema.fields if one.name not in late), *typed))

    def read(self, schema: Schema, cells: pd.DataFrame) -> list[Column]:
        if self.typed and (numbers := _plain_numbers(schema, cells)):
            return numbers
        try:
            return schema.read(cells, typed=self.typed)
        except InputError:
            if not self.lenient:
                raise
        return [self._read_alone(replace(schema, fields=(one,)), cells[[one.name]]) for one in schema.evidence]

    def _read_alone(self, schema: Schema, cells: pd.DataFrame) -> Column:
        if not self._readable(schema, cells):
            readable = np.array([self._readable(schema, cells[at : at + 1]) for at in range(len(cells))])
            cells = cells.where(readable[:, None], None)
        return schema.read(cells, typed=self.typed)[0]

    def _readable(self, schema: Schema, cells: pd.DataFrame) -> bool:
        try:
            schema.read(cells, typed=self.typed)
        except InputError:
            return False
        return True

    def _fit(self, cells: pd.DataFrame, screen: bool) -> Schema:
        kinds = {found: Kind(kind) for name, kind in self.kinds.items() for found in matching_columns(name, cells)}
        return Schema.fit(cells, typed=self.typed, kinds=kinds, screen=screen, **self.conventions)


def ambiguities(schema: Schema) -> dict[str, str]:
    """The columns that have cells but could not be typed, each with the cause and the remedy."""
    waiting = (one for one in schema.fields if one.why.startswith(WAITING) and one.why != EMPTY)
    return {one.name: one.why.removeprefix(WAITING) for one in waiting}


def with_bounded_levels(schema: Schema) -> Schema:
    """A level that is forgotten here comes back with the next labelled row that has it."""
    if all(len(one.levels) <= MOST_LEVELS for one in schema.fields):
        return schema
    return replace(schema, fields=tuple(map(_newer_levels, schema.fields)))


def without_levels(schema: Schema) -> Schema:
    return replace(schema, fields=tuple(replace(one, levels=()) for one in schema.fields))


def meanings(fields: Sequence[Field]) -> list[tuple[object, ...]]:
    """What must stay the same for rows that were read earlier to be comparable with later ones."""
    return [(one.name, one.kind, one.number.decimal == ",", one.date.order, one.length) for one in fields]


def _plain_numbers(schema: Schema, cells: pd.DataFrame) -> list[Column]:
    """A frame of floats in one piece: taking its columns one by one would cost as much as predicting a chunk."""
    names = [one.name for one in schema.evidence if one.kind is Kind.NUMBER]
    if len(names) < len(schema.evidence) or names != cells.columns.tolist():
        return []
    values = cells.to_numpy()
    return list(map(Numbers, names, usable(values, schema.conventions.missing).T)) if values.dtype == float else []


def _newer_levels(one: Field) -> Field:
    return replace(one, levels=one.levels[-MOST_LEVELS // 2 :]) if len(one.levels) > MOST_LEVELS else one


def _has_values(cells: pd.Series) -> bool:
    return any(not isinstance(value, str) or value for value in cells.dropna().tolist())
