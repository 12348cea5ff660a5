"""One column's fitted typing, and the way from values back to the user's cells."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.table.cells import date_cells, in_dtype, level_cells, number_cells, take_cells
from likewise.table.columns import Column, Kind
from likewise.table.dates import DAY, DateForm
from likewise.table.distinct import Storage, storage_of, strings, texts_of
from likewise.table.numbers import EXACT_WHOLE, NumberForm
from likewise.table.spelling import HASH_PREFIX, hashed
from likewise.words import shortened

# Enough digits to tell two bounds of an interval apart, and few enough to read at a glance.
SHOWN_DIGITS = 4


@stored("name", "kind", "why", "levels", "number", "date", "separator", "length", "strays", "stray_count")
@dataclass(frozen=True)
class Field:
    """What a column is taken for, and why. `strays` are examples of the `stray_count` cells that could not be read."""

    name: str
    kind: Kind
    why: str = ""
    levels: tuple[str, ...] = ()
    number: NumberForm = NumberForm()  # noqa: RUF009
    date: DateForm = DateForm()  # noqa: RUF009
    separator: str = ""
    length: int = 0
    strays: tuple[str, ...] = ()
    stray_count: int = 0

    @property
    def is_evidence(self) -> bool:
        return self.kind not in (Kind.ID, Kind.IGNORED)

    @cached_property
    def level_texts(self) -> pa.Array:
        return strings(self.levels)

    def is_hashed(self, level: int) -> bool:
        """Whether only a digest of this level is known, and not its text."""
        return self.levels[level].startswith(HASH_PREFIX)

    def with_hashed_levels(self, kept: Array) -> Self:
        """The field with a digest in place of each level that is not `kept`."""
        hidden = pc.and_not(pa.array(~kept, pa.bool_()), pc.starts_with(self.level_texts, HASH_PREFIX))
        levels = pc.replace_with_mask(self.level_texts, hidden, hashed(self.level_texts.filter(hidden)))
        return replace(self, levels=tuple(levels.to_pylist()))

    def describe_level(self, level: int) -> str:
        """Such as `Island = Dream` or `"refund" in Message`."""
        name, value = shortened(self.name, 40), shortened(self.levels[level])
        return f'"{value}" in {name}' if self.kind is Kind.TEXT else f"{name} = {value}"

    def describe_interval(self, above: float | None, up_to: float | None) -> str:
        """Such as `Mass over 4875`. None is an open end."""
        name = shortened(self.name, 40)
        if above is None:
            return f"a value of {name}" if up_to is None else f"{name} up to {self.show(up_to)}"
        if up_to is None:
            return f"{name} {'after' if self.kind is Kind.DATE else 'over'} {self.show(above)}"
        return f"{name} between {self.show(above)} and {self.show(up_to)}"

    def show(self, value: float) -> str:
        """A number or date for a reason or a rule.

        >>> Field("price", Kind.NUMBER, number=NumberForm(".", ",", "$", places=2)).show(12345.678)
        '$12,346'
        """
        if not np.isfinite(value):
            return "empty" if np.isnan(value) else str(value)
        if self.kind is Kind.DATE:
            return str(self.date.written(self.rounded(np.array([value])))[0])
        magnitude = int(np.floor(np.log10(abs(value)))) if value else 0
        if not -7 < magnitude < 15:
            return replace(self.number, places=None).written(float(f"{value:.{SHOWN_DIGITS}g}"))
        places = max(SHOWN_DIGITS - 1 - magnitude, 0)
        if self.number.places is not None:
            # The column's own values are shown in full, and a bound between two of them has one decimal more.
            own = self.number.places <= 6 and abs(round(value, self.number.places) - value) <= 1e-7 * abs(value)
            places = self.number.places if own else min(places, self.number.places + 1)
        return replace(self.number, places=places).written(round(value, places))

    def rounded(self, values: Array) -> Array:
        """Numbers or dates at the column's own precision."""
        if self.kind is Kind.DATE:
            return np.asarray(np.rint(values * (DAY / self.date.step)) / (DAY / self.date.step))
        if self.number.places is None:
            return values
        whole = np.abs(values) >= EXACT_WHOLE
        return np.where(whole, values, np.round(np.where(whole, 0, values), self.number.places) + 0.0)

    def cells(self, values: Array, like: pd.Series) -> pd.Series:
        """Floats, or a category's codes, as cells of the form and dtype of the original column `like`."""
        if self.kind is Kind.CATEGORY:
            return take_cells(level_cells(self.levels, like), values)
        values, storage = self.rounded(np.asarray(values, np.float64)), storage_of(like)
        if storage is Storage.DATES:
            return date_cells(values, like)
        if storage is Storage.NUMBERS or (storage is Storage.MIXED and self.kind is Kind.NUMBER):
            return number_cells(values, like)
        if self.kind is Kind.DATE:
            return in_dtype(self.date.written(values), like)
        # A column that always shows the same number of decimals keeps their trailing zeros.
        decimals = pc.extract_regex(texts_of(like), rf"[{self.number.decimal or '.'}](?P<digits>\d+)").drop_null()
        lengths = pc.unique(pc.binary_length(pc.struct_field(decimals, "digits"))).to_pylist()
        padded = len(lengths) == 1 and lengths[0] >= (self.number.places or 0)
        padded &= self.number.places != 0 or 2 * len(decimals) > like.count()
        form = replace(self.number, places=lengths[0]) if padded else self.number
        texts = [None if np.isnan(value) else form.written(value, padded) for value in values]
        return in_dtype(pd.Series(texts, dtype=object), like)


# A field, and its values if it is evidence.
Typed: TypeAlias = tuple[Field, Column | None]
