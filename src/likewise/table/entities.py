"""Entities: the rows that share an id, folded into one."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from likewise.arrays import Array
from likewise.table.columns import Column
from likewise.table.distinct import Distinct, texts_of
from likewise.table.empty import filled_names
from likewise.table.spelling import id_spelling, positions


@dataclass(frozen=True)
class Entities:
    """`of_row` numbers the entities as they first appear. `ids` has one text an entity, null where it has none."""

    of_row: Array
    first_rows: Array
    ids: pa.Array

    @classmethod
    def unnamed(cls, rows: int) -> Self:
        """Every row by itself."""
        return cls(np.arange(rows), np.arange(rows), pa.nulls(rows, pa.large_string()))

    @classmethod
    def by_id(cls, cells: pd.Series, typed: bool, fold: bool) -> Self:
        """With `fold`, rows with the same id are one entity. A row without an id is always by itself."""
        written = filled_names(texts_of(cells), typed, None)
        spelled = Distinct.of(id_spelling(written.texts))
        codes, rows = written.spread(spelled.codes, -1), np.arange(len(cells))
        of_row = pd.factorize(np.where(codes < 0, -1 - rows, codes))[0] if fold else rows
        first_rows = np.flatnonzero(np.diff(np.maximum.accumulate(of_row), prepend=-1))
        return cls(of_row, first_rows, spelled.texts.take(pa.array(codes[first_rows], mask=codes[first_rows] < 0)))

    @property
    def size(self) -> int:
        return len(self.first_rows)

    def find(self, cells: pd.Series) -> Array:
        """The entity that each cell names, or -1."""
        texts = texts_of(cells)
        found = positions(texts, self.ids)
        if (missed := found < 0).any():
            others = Distinct.of(texts.filter(missed))
            found[missed] = others.spread(positions(id_spelling(others.texts), self.ids), -1)
        return found

    def aggregated(self, column: Column, keep_kind: bool = False) -> Column:
        """The column with one row an entity: the mean of its numbers, and all of its categories."""
        return column if self.size == len(self.of_row) else column.aggregated(self.of_row, self.size, keep_kind)
