"""A table that lies in parts, and the running of work on each of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from pathlib import Path
from typing import Any, TypeAlias

import dask
import dask.array as da
import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.table.names import matching_columns, name_key
from likewise.table.sheet import Sheet, stacked
from likewise.words import listed, shortened

# A task of Dask's, and an array of Dask's with a block for each part. Dask has no types to check against.
Task: TypeAlias = Any
Spread: TypeAlias = Any
# So many terms are added in one task.
FAN_IN = 8
# A summary repeats this many notes on single parts.
MOST_NOTES = 5


def shared(value: object) -> Task:
    """A value that many tasks need. It is sent once, and outlives any worker."""
    return dask.delayed(value, traverse=False).persist()


def summed(terms: Sequence[Task]) -> Task:
    """Added in a fixed order, so that a task which is run again gives the same sum."""
    while len(terms) > 1:
        terms = [dask.delayed(_total)(*terms[at : at + FAN_IN]) for at in range(0, len(terms), FAN_IN)]
    return terms[0]


def _total(*terms: Any) -> Any:
    """Not a list, through which Dask would let go of the shared values that the terms need."""
    return reduce(add, terms)


def computed(tasks: Sequence[Task]) -> list[Any]:
    return list(dask.compute(*tasks))


@dataclass(frozen=True, eq=False)
class Parts:
    """Each of `sheets` is a task that gives a part, with the columns `names`. `paths` are its folders and files."""

    sheets: list[Task]
    sizes: tuple[int, ...]
    names: list[str]
    paths: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, sheets: Sequence[Task], optional: str | None, paths: Sequence[Path] = ()) -> "Parts":
        """From tasks that give a sheet, or None for a part without rows. Some may lack the `optional` column."""
        outlines = computed([dask.delayed(_outline)(sheet) for sheet in sheets])
        kept = [(sheet, outline) for sheet, outline in zip(sheets, outlines, strict=True) if outline]
        if not kept:
            raise InputError("There are no rows in any part of the table.")
        names = _common_names([outline for _, outline in kept], optional)
        sizes = tuple(outline.size for _, outline in kept)
        starts, common = np.cumsum([kept[0][1].first_line, *sizes]).tolist(), shared(names)
        placed = [dask.delayed(_placed)(sheet, common, start) for (sheet, _), start in zip(kept, starts, strict=False)]
        return cls(placed, sizes, names, tuple(paths), notes_of_parts([(one.name, one.notes) for _, one in kept]))

    @property
    def npartitions(self) -> int:
        return len(self.sizes)

    @property
    def size(self) -> int:
        return sum(self.sizes)

    @cached_property
    def starts(self) -> list[int]:
        """The position of each part's first row in the table."""
        return [0, *np.cumsum(self.sizes[:-1], dtype=int).tolist()]

    def each(self, work: Callable[..., Any], *arguments: Any) -> list[Task]:
        """A task for each part. A list has an entry for each part and a Dask array a block; the rest go to all."""
        columns = [self._by_part(argument) for argument in arguments]
        return [dask.delayed(work, pure=False)(*row) for row in zip(*columns, strict=True)]

    def array(self, blocks: Sequence[Task], dtype: Any, *width: int) -> Spread:
        """The tasks' arrays as one, with a row for each of the table's."""
        pairs = zip(blocks, self.sizes, strict=True)
        return da.concatenate([da.from_delayed(block, (size, *width), dtype) for block, size in pairs])

    def ones(self) -> Spread:
        return da.ones((self.size, 1), dtype=np.float32, chunks=(self.sizes, 1))

    def _by_part(self, argument: Any) -> list[Any]:
        if isinstance(argument, da.Array):
            return list(argument.rechunk((self.sizes, *argument.shape[1:])).to_delayed(optimize_graph=False).ravel())
        return argument if isinstance(argument, list) else [argument] * len(self.sizes)


def notes_of_parts(noted: Sequence[tuple[str, Sequence[str]]]) -> tuple[str, ...]:
    """From each part's name and notes."""
    notes = list(dict.fromkeys(note if name in note else f"{name}: {note}" for name, held in noted for note in held))
    more = [f"There are {len(notes) - MOST_NOTES:,} more notes on single parts."] if len(notes) > MOST_NOTES else []
    return (*notes[:MOST_NOTES], *more)


def rows_of(sheet: Sheet, rows: Array) -> Sheet:
    """Some rows of a part, under the numbers that they have in the table."""
    assert sheet.lines is not None
    return replace(sheet, cells=sheet.cells.take(rows), lines=sheet.lines[rows])


def joined(pieces: Sequence[Sheet]) -> Sheet:
    """Rows from several parts as one sheet."""
    filled = [piece for piece in pieces if len(piece.cells)] or pieces[:1]
    lines = np.concatenate([piece.lines for piece in filled if piece.lines is not None])
    return replace(stacked(filled, None), lines=lines)


@dataclass(frozen=True)
class _Outline:
    name: str
    size: int
    names: list[str]
    first_line: int
    notes: tuple[str, ...]


def _outline(sheet: Sheet | None) -> _Outline | None:
    return (
        None
        if sheet is None
        else _Outline(sheet.name, len(sheet.cells), list(sheet.cells.columns), sheet.line(0), sheet.notes)
    )


def _common_names(outlines: Sequence[_Outline], optional: str | None) -> list[str]:
    widest = max(outlines, key=lambda outline: len(outline.names))
    for outline in outlines:
        pairs = ((widest.names, outline.names), (outline.names, widest.names))
        odd = [name for has, other in pairs for name in has if not matching_columns(name, other)]
        odd = [name for name in odd if name_key(name) != name_key(optional)]
        if odd:
            raise InputError(
                f"The parts of a table must have the same columns, but {widest.name} and {outline.name} differ in "
                f"{listed(repr(shortened(name)) for name in sorted(odd))}. Give every part the same header."
            )
    return widest.names


def _placed(sheet: Sheet, names: list[str], first_line: int) -> Sheet:
    """The part with the table's columns in their order, and its rows numbered as they would be in one file."""
    cells, schema = sheet.cells, sheet.schema
    if list(cells.columns) != names:
        cells = cells.rename(columns=lambda name: next(iter(matching_columns(name, names)), name))
        blank = pd.Series(None if sheet.typed else "", cells.index, object if sheet.typed else "str")
        cells, schema = cells.assign(**{name: blank for name in names if name not in cells})[names], None
    return replace(
        sheet, cells=cells, schema=schema, lines=first_line + np.arange(len(cells)), paths=(), notes=(), layout=None
    )
