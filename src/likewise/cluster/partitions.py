"""A table as partitions: the tasks that read them from files or a Dask frame, and the mapping of work over them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import compress
from operator import add
from pathlib import Path
from typing import Any, Self, TypeAlias
from urllib.parse import unquote

import dask
import dask.array as da
import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.files.arrow import PARQUET_ENDINGS, explained, parquet_dataset, parts_in, read_row_groups
from likewise.files.formats import ending
from likewise.files.text import STANDARD_STREAM, read_bytes
from likewise.table.opening import Hints, open_file, open_frame, open_parquet, stacked
from likewise.table.sheet import Sheet
from likewise.table.table import TableOptions

# Dask has no types to check against. An array has a block for each partition.
Delayed: TypeAlias = Any
DaskArray: TypeAlias = Any
# A function of a partition's sheet, whose small result is wanted from the first pass over the table.
Survey: TypeAlias = Callable[[Sheet], Any]
# So many terms are added in one task.
SPLIT_EVERY = 8
# A summary repeats this many notes on single partitions.
MAX_NOTES = 5
TEXT_ENDINGS = tuple(kind + packed for kind in (".csv", ".tsv", ".jsonl", ".part") for packed in ("", ".gz"))
# Row groups are read together up to this many cells, which a worker with 2 GB labels with room to spare.
PARTITION_CELLS = 5_000_000
# A file under this size may hold nothing but its header.
SMALL_BYTES = 1 << 16
NO_KEY = "__HIVE_DEFAULT_PARTITION__"


def broadcast(value: object) -> Delayed:
    """A value that many tasks need. It is sent once, and outlives any worker."""
    return dask.delayed(value, traverse=False).persist()


def tree_sum(terms: Sequence[Delayed]) -> Delayed:
    """A tree reduction in a fixed order, so that a task which is run again gives the same sum."""
    while len(terms) > 1:
        terms = [dask.delayed(_sum)(*terms[at : at + SPLIT_EVERY]) for at in range(0, len(terms), SPLIT_EVERY)]
    return terms[0]


def _sum(*terms: Any) -> Any:
    """Not a list, through which Dask would release the broadcast values that the terms need."""
    return reduce(add, terms)


def compute_all(tasks: Sequence[Delayed]) -> list[Any]:
    return list(dask.compute(*tasks))


def gather_rows(values: DaskArray, rows: Array) -> Array:
    """Some rows of a Dask array, brought to this process."""
    order = np.argsort(rows)
    return np.asarray(da.take(values, rows[order], axis=0).compute()[np.argsort(order)])


@dataclass(frozen=True, eq=False)
class Partitions:
    """Each of `sheets` is a task that gives a partition, with the columns `names`. `paths` are folders and files."""

    sheets: list[Delayed]
    sizes: tuple[int, ...]
    names: list[str]
    paths: tuple[Path, ...]
    notes: tuple[str, ...]
    surveys: list[Any]

    @classmethod
    def of(cls, sheets: Sequence[Delayed], target: str | None, paths: Sequence[Path], survey: Survey | None) -> Self:
        """In one pass, from tasks that give a sheet, or None if it has no rows. Some may lack the `target` column."""
        found = compute_all([dask.delayed(_metadata)(sheet, survey) for sheet in sheets])
        if not any(found):
            raise InputError("There are no rows in any part of the table.")
        headers, sizes, first_lines, surveys = zip(*filter(None, found), strict=True)
        distinct = {tuple(header.cells.columns): header for header in headers}
        names = list(stacked(list(distinct.values()), target).cells.columns)
        starts, common = np.cumsum([first_lines[0], *sizes[:-1]]).tolist(), broadcast(names)
        aligned = [
            dask.delayed(_aligned)(sheet, common, target, start)
            for sheet, start in zip(compress(sheets, found), starts, strict=True)
        ]
        notes = partition_notes([(header.name, header.notes) for header in headers])
        return cls(aligned, sizes, names, tuple(paths), notes, list(surveys))

    def with_target(self, name: str) -> Self:
        """With an empty column for labels that are still to come."""
        names = [*self.names, name]
        return replace(self, sheets=self.map(_with_columns, self.sheets, broadcast(names), name), names=names)

    @property
    def npartitions(self) -> int:
        return len(self.sizes)

    @property
    def size(self) -> int:
        return sum(self.sizes)

    @cached_property
    def starts(self) -> list[int]:
        """The position of each partition's first row in the table."""
        return [0, *np.cumsum(self.sizes[:-1], dtype=int).tolist()]

    def map(self, work: Callable[..., Any], *arguments: Any) -> list[Delayed]:
        """A task for each partition. A list has an entry for each, and a Dask array a block; the rest go to all."""
        columns = [self._by_partition(argument) for argument in arguments]
        return [dask.delayed(work, pure=False)(*row) for row in zip(*columns, strict=True)]

    def array(self, blocks: Sequence[Delayed], dtype: Any, *width: int) -> DaskArray:
        """The tasks' arrays as one, with a row for each of the table's."""
        pairs = zip(blocks, self.sizes, strict=True)
        return da.concatenate([da.from_delayed(block, (size, *width), dtype) for block, size in pairs])

    def ones(self) -> DaskArray:
        return da.ones((self.size, 1), dtype=np.float32, chunks=(self.sizes, 1))

    def _by_partition(self, argument: Any) -> list[Any]:
        if isinstance(argument, da.Array):
            return list(argument.rechunk((self.sizes, *argument.shape[1:])).to_delayed(optimize_graph=False).ravel())
        return argument if isinstance(argument, list) else [argument] * len(self.sizes)


def partition_notes(noted: Sequence[tuple[str, Sequence[str]]]) -> tuple[str, ...]:
    """From each partition's name and notes."""
    notes = list(dict.fromkeys(note if name in note else f"{name}: {note}" for name, held in noted for note in held))
    more = [f"There are {len(notes) - MAX_NOTES:,} more notes on single parts."] if len(notes) > MAX_NOTES else []
    return (*notes[:MAX_NOTES], *more)


def take_rows(sheet: Sheet, rows: Array) -> Sheet:
    """Some rows of a partition, under the numbers that they have in the table."""
    assert sheet.lines is not None
    return replace(sheet, cells=sheet.cells.take(rows), lines=sheet.lines[rows])


def concat_sheets(pieces: Sequence[Sheet]) -> Sheet:
    """Rows from several partitions as one sheet."""
    filled = [piece for piece in pieces if len(piece.cells)] or pieces[:1]
    lines = np.concatenate([piece.lines for piece in filled if piece.lines is not None])
    return replace(stacked(filled, None), lines=lines)


def _metadata(sheet: Sheet | None, survey: Survey | None) -> tuple[Sheet, int, int, Any] | None:
    """A partition's header, its size, the number of its first line, and its survey."""
    if sheet is None:
        return None
    header = Sheet(pd.DataFrame(columns=sheet.cells.columns), typed=True, name=sheet.name, notes=sheet.notes)
    return header, len(sheet.cells), sheet.line(0), survey and survey(sheet)


def _aligned(sheet: Sheet, names: list[str], target: str | None, first_line: int) -> Sheet:
    """The partition with the table's columns, and its rows numbered as they would be in one file."""
    sheet = replace(sheet, lines=first_line + np.arange(len(sheet.cells)), paths=(), notes=(), layout=None)
    return sheet if list(sheet.cells.columns) == names else _with_columns(sheet, names, target)


def _with_columns(sheet: Sheet, names: list[str], target: str | None) -> Sheet:
    header = replace(sheet, cells=pd.DataFrame(index=sheet.cells.index[:0], columns=names, dtype="str"))
    schema = sheet.schema if list(sheet.cells.columns) == names[:-1] else None
    return replace(sheet, cells=stacked([header, sheet], target).cells, schema=schema)


@dataclass(frozen=True)
class Files:
    """Paths to be read on a cluster. Like a Dask frame it has `npartitions`, by which a job knows it."""

    names: Sequence[str]
    npartitions: None = None

    @property
    def paths(self) -> list[Path]:
        return [Path(name).expanduser().absolute() for name in self.names]


def open_partitions(
    source: Any, wanted: str | None, target: str | None, options: TableOptions, survey: Survey | None = None
) -> Partitions:
    """From `Files` or a Dask frame. `wanted` is a column that helps to find the header."""
    hints = Hints(wanted, options.get("sheet"), options.get("header"), options.get("sep"), options.get("encoding"))
    if not isinstance(source, Files):
        return Partitions.of(frame_tasks(source, wanted), target, (), survey)
    if STANDARD_STREAM in source.names:
        raise InputError("A cluster cannot read standard input. Name a folder of Parquet or CSV parts.")
    found = [files_of(path) for path in source.paths]
    if len(set(every := [file.resolve() for files in found for file in files])) < len(every):
        raise InputError("A part is named twice, which would double its rows. Name the folder or its files, not both.")
    tasks = [task for path, files in zip(source.paths, found, strict=True) for task in file_tasks(path, files, hints)]
    return Partitions.of(tasks, target, [*source.paths, *every], survey)


def frame_tasks(frame: Any, wanted: str | None) -> list[Delayed]:
    return [dask.delayed(_from_frame)(part, wanted, at) for at, part in enumerate(frame.to_delayed())]


def files_of(path: Path) -> list[Path]:
    """A file itself, or the partitions in a folder."""
    if not path.is_dir():
        if not path.is_file():
            raise InputError(f"There is no file or folder {path}.")
        return [path]
    parquet, text = parts_in(path, PARQUET_ENDINGS), parts_in(path, TEXT_ENDINGS)
    if parquet and text:
        raise InputError(f"{path} holds both {parquet[0].name} and {text[0].name}. Name the table's own files.")
    if not parquet and not text:
        raise InputError(f"{path} holds no Parquet or CSV files.")
    return parquet or text


def is_parquet(file: Path) -> bool:
    return file.suffix.lower() in PARQUET_ENDINGS


def file_tasks(path: Path, files: Sequence[Path], hints: Hints) -> list[Delayed]:
    """A text file is one partition; a Parquet file is one for every few row groups."""
    folder = path if path.is_dir() else path.parent
    if not is_parquet(files[0]):
        return [dask.delayed(partial(_from_text, file, folder, hints))() for file in files]
    dataset = parquet_dataset(files, folder)
    with explained(str(path)):
        pieces = [
            run
            for file in dataset.get_fragments()
            for run in _row_group_runs(file, PARTITION_CELLS // len(dataset.schema))
        ]
    return [dask.delayed(partial(_from_parquet, piece, dataset.schema, hints))() for piece in pieces]


def _row_group_runs(file: Any, max_rows: int) -> Iterator[Any]:
    run: list[Any] = []
    for group in (group for group in file.row_groups if group.num_rows):
        if run and sum(held.num_rows for held in run) + group.num_rows > max_rows:
            yield file.subset(row_group_ids=[held.id for held in run])
            run = []
        run.append(group)
    if run:
        yield file.subset(row_group_ids=[held.id for held in run])


def _from_frame(frame: pd.DataFrame, wanted: str | None, at: int) -> Sheet | None:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"A table is a Dask DataFrame, not a Dask {type(frame).__name__}.")
    return open_frame(frame, wanted, f"partition {at}") if len(frame) else None


def _from_parquet(piece: Any, schema: Any, hints: Hints) -> Sheet:
    name = Path(piece.path).name
    return open_parquet(read_row_groups(piece, schema, name), hints, name)


def _from_text(file: Path, folder: Path, hints: Hints) -> Sheet | None:
    """An empty partition may be a header alone. Folders such as year=2024 give a column, as they do for Parquet."""
    if file.stat().st_size < SMALL_BYTES:
        header_lines = 0 if hints.header == "none" or ending(file) == ".jsonl" else 1
        if len(read_bytes(file, file.name).strip().splitlines()) <= header_lines:
            return None
    sheet, steps = open_file(file, hints), (step.partition("=") for step in file.parent.relative_to(folder).parts)
    keys = {unquote(name): unquote(value) for name, equals, value in steps if equals and name not in sheet.cells}
    cells = sheet.cells.assign(**{name: "" if value == NO_KEY else value for name, value in keys.items()})
    return replace(sheet, cells=cells, name=str(file.relative_to(folder)))
