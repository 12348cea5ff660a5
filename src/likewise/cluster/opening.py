"""Folders, files and Dask frames as tasks that each read one part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import dask
import pandas as pd

from likewise.cluster.parts import Parts, Task
from likewise.errors import InputError
from likewise.files.arrow import PARQUET_ENDINGS, explained, parquet_dataset, parts_in, read_row_groups
from likewise.files.formats import ending
from likewise.files.text import STANDARD_STREAM, read_bytes
from likewise.table.opening import Hints, open_file, open_frame, open_parquet
from likewise.table.sheet import Sheet
from likewise.table.table import TableOptions

TEXT_ENDINGS = tuple(kind + packed for kind in (".csv", ".tsv", ".jsonl", ".part") for packed in ("", ".gz"))
# Row groups are read together up to this many cells, which a worker with 2 GB labels with room to spare.
PART_CELLS = 5_000_000
# A file under this size may hold nothing but its header.
SMALL_BYTES = 1 << 16
NO_KEY = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Files:
    """Paths to be read on a cluster. Like a Dask frame it has `npartitions`, by which a job knows it."""

    names: Sequence[str]
    npartitions: None = None

    @property
    def paths(self) -> list[Path]:
        return [Path(name).expanduser().absolute() for name in self.names]


def open_parts(source: Any, wanted: str | None, target: str | None, options: TableOptions) -> Parts:
    """From `Files` or a Dask frame. `wanted` is a column that helps to find the header."""
    hints = Hints(wanted, options.get("sheet"), options.get("header"), options.get("sep"), options.get("encoding"))
    if not isinstance(source, Files):
        return Parts.of(frame_tasks(source, wanted), target)
    if STANDARD_STREAM in source.names:
        raise InputError("A cluster cannot read standard input. Name a folder of Parquet or CSV parts.")
    found = [files_of(path) for path in source.paths]
    if len(set(every := [file.resolve() for files in found for file in files])) < len(every):
        raise InputError("A part is named twice, which would double its rows. Name the folder or its files, not both.")
    tasks = [task for path, files in zip(source.paths, found, strict=True) for task in file_tasks(path, files, hints)]
    return Parts.of(tasks, target, [*source.paths, *every])


def frame_tasks(frame: Any, wanted: str | None) -> list[Task]:
    return [dask.delayed(_from_frame)(part, wanted, at) for at, part in enumerate(frame.to_delayed())]


def files_of(path: Path) -> list[Path]:
    """A file itself, or the parts in a folder."""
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


def file_tasks(path: Path, files: Sequence[Path], hints: Hints) -> list[Task]:
    """A text file is one part; a Parquet file is one for every few row groups."""
    folder = path if path.is_dir() else path.parent
    if not is_parquet(files[0]):
        return [dask.delayed(partial(_from_text, file, folder, hints))() for file in files]
    dataset = parquet_dataset(files, folder)
    with explained(str(path)):
        pieces = [run for file in dataset.get_fragments() for run in _runs(file, PART_CELLS // len(dataset.schema))]
    return [dask.delayed(partial(_from_parquet, piece, dataset.schema, hints))() for piece in pieces]


def _runs(file: Any, most_rows: int) -> Iterator[Any]:
    run: list[Any] = []
    for group in (group for group in file.row_groups if group.num_rows):
        if run and sum(held.num_rows for held in run) + group.num_rows > most_rows:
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
    """An empty part may be a header alone. Folders such as year=2024 give a column, as they do for Parquet."""
    if file.stat().st_size < SMALL_BYTES:
        header_lines = 0 if hints.header == "none" or ending(file) == ".jsonl" else 1
        if len(read_bytes(file, file.name).strip().splitlines()) <= header_lines:
            return None
    sheet, steps = open_file(file, hints), (step.partition("=") for step in file.parent.relative_to(folder).parts)
    keys = {unquote(name): unquote(value) for name, equals, value in steps if equals and name not in sheet.cells}
    cells = sheet.cells.assign(**{name: "" if value == NO_KEY else value for name, value in keys.items()})
    return replace(sheet, cells=cells, name=str(file.relative_to(folder)))
