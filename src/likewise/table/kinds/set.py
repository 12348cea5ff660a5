"""Sets: lists in any order, or values joined by a bar or a semicolon."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.table import lists
from likewise.table.columns import Kind, Sets, membership
from likewise.table.distinct import Storage, fit_levels, match_levels, new_levels
from likewise.table.kinds.base import ColumnKind, Field, Typed
from likewise.table.kinds.category import commonest_levels
from likewise.table.raw_column import RawColumn
from likewise.words import counted


class SetKind(ColumnKind[lists.Lists, Sets]):
    plural = "sets"
    is_scalar = False
    has_levels = True
    level_noun = "member"

    def detect(self, raw: RawColumn, asked: bool) -> Typed | None:
        separator = list_separator(raw, asked, default="|")
        return self.fit(Field(raw.name, Kind.SET, separator=separator), raw) if separator else None

    def fit(self, field: Field, raw: RawColumn) -> Typed:
        """The field with the levels of these cells, and their column."""
        values = self.parse(field, raw)
        owners, members = lists.members(values.lists)
        codes, levels = fit_levels(members)
        field = replace(field, levels=levels)
        return field, _sets(field, values, owners, codes)

    def parse(self, field: Field, raw: RawColumn) -> lists.Lists:
        return raw.split(field.separator)

    def encode(self, field: Field, values: lists.Lists) -> Sets:
        owners, members = lists.members(values.lists)
        return _sets(field, values, owners, members.per_cell(match_levels(members.texts, field.level_texts), -1))

    def format(self, field: Field, values: csr_array, like: pd.Series) -> pd.Series:
        members = [[field.levels[code] for code in codes] for codes in values.tolil().rows]
        return lists.list_cells(members, field.separator, like)

    def describe(self, field: Field, column: Sets, width: int) -> str:
        count = counted(len(column.levels), self.level_noun)
        return commonest_levels(count, column.levels, column.members.indices, width)

    def new_levels(self, field: Field, raw: RawColumn) -> tuple[str, ...]:
        return new_levels(lists.members(self.parse(field, raw).lists)[1], field.levels)

    def show_cell(self, field: Field, text: str) -> list[str]:
        return [member.strip() for member in text.split(field.separator or "|")]


def list_separator(raw: RawColumn, asked: bool, default: str) -> str:
    """What joins the items of a column's cells. Where the user has `asked` for lists, any sign of one will do."""
    if asked:
        return raw.separator or lists.any_separator(raw.filled.texts) or default
    return raw.separator if raw.is_written or raw.storage is Storage.LISTS else ""


def _sets(field: Field, values: lists.Lists, owners: Array, codes: Array) -> Sets:
    """The column, from the code of every member and the list that it is in. Index -1 finds an added empty list."""
    by_list = membership(owners, codes, (int(np.max(values.of_row, initial=-1)) + 2, len(field.levels)))
    return Sets(field.name, by_list[values.of_row], field.levels, field.kind)


KIND = SetKind()
