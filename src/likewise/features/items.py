"""Items: the categories, set members, words and intervals that rows can share. Lacking a value is never an item.

They are the hyperedges of the attribute hypergraph, and the vertices of an attribute graph.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.features.binning import interval_codes
from likewise.files.codec import INLINE, stored
from likewise.table.columns import Categories, Column, Numbers, Sets, Vectors

# So many number columns that are this full of zeros are a document-term matrix, in which zero means "lacks it".
MIN_TERM_COLUMNS, MIN_TERM_SPARSITY = 100, 0.95

Flat: TypeAlias = Numbers | Categories | Sets


def flattened(columns: Sequence[Column]) -> list[Flat]:
    """The columns, with each vector as one number column a coordinate. Each of these is an attribute."""
    flat: list[Flat] = []
    for column in columns:
        if isinstance(column, Vectors):
            flat += [Numbers(f"{column.name}[{at + 1}]", values) for at, values in enumerate(column.values.T)]
        else:
            flat.append(column)
    return flat


def term_columns(columns: Sequence[Column]) -> set[int]:
    """The positions of the number columns that together are sparse counts, such as of words."""
    numbers = {at: column.values for at, column in enumerate(columns) if isinstance(column, Numbers)}
    if len(numbers) < MIN_TERM_COLUMNS:
        return set()
    zeros = {at: np.count_nonzero(values == 0) / len(values) for at, values in numbers.items()}
    terms = {at for at, share in zeros.items() if share > 0.5 and not (numbers[at] < 0).any()}
    sparse = len(terms) >= MIN_TERM_COLUMNS and np.mean([zeros[at] for at in terms]) >= MIN_TERM_SPARSITY
    return terms if sparse else set()


@stored("name", "size", "cuts", "several")
@dataclass(frozen=True, eq=False)
class Attribute:
    """One column's `size` items. A number has `cuts`. A set, a text or a term count may give a row `several`."""

    name: str
    size: int
    cuts: Array | None = None
    several: bool = False

    @classmethod
    def fit(cls, column: Flat, cut: Callable[[Array], Array]) -> Self:
        if isinstance(column, Numbers):
            cuts = cut(column.values)
            return cls(column.name, len(cuts) + 1, cuts)
        return cls(column.name, len(column.levels), several=isinstance(column, Sets))


@stored(attributes=INLINE)
@dataclass(frozen=True, eq=False)
class Items:
    """All attributes' items, numbered one attribute after another."""

    attributes: tuple[Attribute, ...]

    @classmethod
    def fit(cls, columns: Sequence[Column], cut: Callable[[Array], Array], terms: Collection[int] = ()) -> Self:
        """`cut` gives a number column's cuts from its values. Those at the positions `terms` are one item each."""
        return cls(
            tuple(
                Attribute(column.name, 1, several=True) if at in terms else Attribute.fit(column, cut)
                for at, column in enumerate(flattened(columns))
            )
        )

    @cached_property
    def sizes(self) -> Array:
        return np.array([attribute.size for attribute in self.attributes], np.int64)

    @cached_property
    def starts(self) -> Array:
        """Each attribute's first item."""
        return np.asarray(np.cumsum(self.sizes) - self.sizes)

    @cached_property
    def owners(self) -> Array:
        """Each item's attribute."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def several(self) -> Array:
        return np.array([attribute.several for attribute in self.attributes], bool)

    def __len__(self) -> int:
        return len(self.owners)

    def codes(self, columns: Sequence[Column]) -> Array:
        """Rows × attributes: each cell's interval or category, or -1. Attributes with `several` are all -1."""
        flat = flattened(columns)
        codes = np.full((len(flat), len(flat[0].empty)), -1, np.int32)
        for at, (attribute, column) in enumerate(zip(self.attributes, flat, strict=True)):
            if isinstance(column, Categories):
                codes[at] = np.where(column.codes < attribute.size, column.codes, -1)
            elif isinstance(column, Numbers) and attribute.cuts is not None:
                codes[at] = interval_codes(column.values, attribute.cuts)
        return np.ascontiguousarray(codes.T)

    def incidence(self, columns: Sequence[Column], codes: Array | None = None) -> csr_array:
        """Rows × items, 1 where a row has an item. Pass the rows' `codes` if they are at hand."""
        codes = self.codes(columns) if codes is None else codes
        present = codes >= 0
        items, starts = (codes + self.starts.astype(np.int32))[present], np.r_[0, present.sum(axis=1).cumsum()]
        single = csr_array((np.ones(len(items), np.float32), items, starts), (len(codes), len(self)))
        if not self.several.any():
            return single
        return single + abs(self.amounts(flattened(columns), np.flatnonzero(self.several).tolist()).sign())

    def amounts(self, columns: Sequence[Flat], chosen: Sequence[int]) -> csr_array:
        """Rows × items for the `chosen` categories, sets and term counts: the count of a term, and else 1."""
        rows, items, amounts = zip(*(self._entries(at, columns[at]) for at in chosen), strict=True)
        entries = np.concatenate(rows, dtype=np.int32), np.concatenate(items, dtype=np.int32)
        return csr_array((np.concatenate(amounts, dtype=np.float32), entries), (len(columns[0].empty), len(self)))

    def _entries(self, at: int, column: Flat) -> tuple[Array, Array, Array]:
        if isinstance(column, Sets):
            entries = column.members[:, : self.sizes[at]].tocoo()
            return entries.row, entries.col + self.starts[at], entries.data
        if isinstance(column, Categories):
            rows = np.flatnonzero(~column.empty)
            return rows, column.codes[rows] + self.starts[at], np.ones(len(rows))
        rows = np.flatnonzero(column.values > 0)
        return rows, np.full(len(rows), self.starts[at]), column.values[rows]

    def widened(self, columns: Sequence[Column]) -> Self:
        """With an item for each value that the columns' schema has gained."""
        attributes = (
            attribute if isinstance(column, Numbers) else replace(attribute, size=len(column.levels))
            for attribute, column in zip(self.attributes, flattened(columns), strict=True)
        )
        return type(self)(tuple(attributes))
