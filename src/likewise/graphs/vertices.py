"""The vertices of an attribute graph: one for each interval of a number, and each value of a category, set or text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.features.binning import interval_codes
from likewise.files.codec import stored
from likewise.table.columns import Categories, Column, Numbers, Sets, Vectors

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


@stored("name", "size", "cuts", "several")
@dataclass(frozen=True, eq=False)
class Attribute:
    """One column's `size` vertices. Only a number has `cuts`; only a set or text lights `several` in one row."""

    name: str
    size: int
    cuts: Array | None = None
    several: bool = False

    @classmethod
    def fit(cls, column: Flat, cut: Callable[[Array], Array]) -> "Attribute":
        if isinstance(column, Numbers):
            cuts = cut(column.values)
            return cls(column.name, len(cuts) + 1, cuts)
        return cls(column.name, len(column.levels), several=isinstance(column, Sets))


@dataclass(frozen=True, eq=False)
class Vertices:
    """All attributes' vertices, numbered one attribute after another."""

    attributes: tuple[Attribute, ...]

    @classmethod
    def fit(cls, columns: Sequence[Column], cut: Callable[[Array], Array]) -> "Vertices":
        """`cut` gives a number column's cuts from its values, such as `partial(frequency_cuts, intervals=8)`."""
        return cls(tuple(Attribute.fit(column, cut) for column in flattened(columns)))

    @cached_property
    def sizes(self) -> Array:
        return np.array([attribute.size for attribute in self.attributes], np.int64)

    @cached_property
    def starts(self) -> Array:
        """Each attribute's first vertex."""
        return np.asarray(np.cumsum(self.sizes) - self.sizes)

    @cached_property
    def owners(self) -> Array:
        """Each vertex's attribute."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def __len__(self) -> int:
        return len(self.owners)

    def codes(self, columns: Sequence[Column]) -> Array:
        """Rows × attributes: the interval or category that each cell lights, or -1. Sets and texts are all -1."""
        flat = flattened(columns)
        codes = np.full((len(flat), len(flat[0].empty)), -1, np.int32)
        for at, (attribute, column) in enumerate(zip(self.attributes, flat, strict=True)):
            if isinstance(column, Numbers) and attribute.cuts is not None:
                codes[at] = interval_codes(column.values, attribute.cuts)
            elif isinstance(column, Categories):
                codes[at] = np.where(column.codes < attribute.size, column.codes, -1)
        return np.ascontiguousarray(codes.T)

    def lit(self, columns: Sequence[Column], codes: Array | None = None) -> csr_array:
        """Rows × vertices, 1 where a row lights a vertex. Pass the rows' `codes` if they are at hand."""
        codes = self.codes(columns) if codes is None else codes
        shape, known = (len(codes), len(self)), codes >= 0
        vertices = (codes + self.starts.astype(np.int32))[known]
        lit = csr_array((np.ones(len(vertices), np.float32), vertices, np.r_[0, known.sum(axis=1).cumsum()]), shape)
        for start, size, column in zip(self.starts, self.sizes, flattened(columns), strict=True):
            if isinstance(column, Sets):
                members = column.members[:, :size]
                lit += csr_array((members.data, members.indices + start, members.indptr), shape)
        return lit

    def widened(self, columns: Sequence[Column]) -> "Vertices":
        """With a vertex for each value that the columns' schema has gained."""
        return Vertices(
            tuple(
                attribute if isinstance(column, Numbers) else replace(attribute, size=len(column.levels))
                for attribute, column in zip(self.attributes, flattened(columns), strict=True)
            )
        )
