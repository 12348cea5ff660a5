"""A column's cells before they have a kind, and the conventions under which they are read."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from likewise.errors import InputError
from likewise.files.codec import stored
from likewise.table import lists
from likewise.table.distinct import Distinct, Storage, storage_of, texts_of
from likewise.table.empty import empty_quantities, empty_values

Value = TypeVar("Value")


@stored("missing", "decimal", "dates")
@dataclass(frozen=True)
class Conventions:
    """What holds for a whole file: its words for an empty cell, and how to read 1,234 and 01/02/2024."""

    missing: tuple[str, ...] | None = None
    decimal: str | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is '.' or ',', not '{self.decimal}'.")
        if self.dates not in (None, "dmy", "mdy"):
            raise InputError(f"--dates is dmy (day first) or mdy (month first), not '{self.dates}'.")


class _UnlockedProperty(cached_property[Value]):
    """Python 3.11 has one lock for all instances, so that threads would type their columns one at a time."""

    def __set_name__(self, owner: type, name: str) -> None:
        super().__set_name__(owner, name)
        self.lock = nullcontext()


class RawColumn:
    """Cells in the forms that the kinds look at. Each form is made on first use, and shared by all kinds.

    In a `typed` column only nulls are empty. With `screen`, it may turn out to hold codes or ids.
    """

    def __init__(self, name: str, cells: pd.Series, typed: bool, conventions: Conventions, screen: bool = False):
        self.name, self.cells, self.typed, self.conventions, self.screen = name, cells, typed, conventions, screen
        self.storage = storage_of(cells)

    @property
    def is_written(self) -> bool:
        """Whether the frame leaves open what the cells are."""
        return self.storage in (Storage.STRINGS, Storage.MIXED)

    @_UnlockedProperty
    def texts(self) -> pa.Array:
        return texts_of(self.cells)

    @_UnlockedProperty
    def distinct(self) -> Distinct:
        return Distinct.of(self.texts)

    @_UnlockedProperty
    def quantities(self) -> Distinct:
        """The texts that are not empty in a number or date column."""
        return self.distinct.without(empty_quantities(self.distinct.texts, self.conventions.missing))

    @_UnlockedProperty
    def filled(self) -> Distinct:
        """The texts that are not empty in any other column."""
        return self.distinct.without(empty_values(self.distinct.texts, self.typed, self.conventions.missing))

    @_UnlockedProperty
    def separator(self) -> str:
        """What joins the items of a cell, or nothing if the cells do not look like lists."""
        return lists.BRACKETS if self.storage is Storage.LISTS else lists.separator_of(self.filled)

    @_UnlockedProperty
    def _stored_lists(self) -> lists.Lists:
        return lists.Lists(np.arange(len(self.cells)), lists.stored_lists(self.cells))

    def split(self, separator: str) -> lists.Lists:
        """The cells as lists. Those of a column that had brackets may be joined otherwise in a later file."""
        if self.storage is Storage.LISTS:
            return self._stored_lists
        if separator == lists.BRACKETS:
            separator = self.separator or separator
        return lists.Lists(self.filled.codes, lists.split(self.filled.texts, separator))
