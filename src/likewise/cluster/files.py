"""A distributed table's files: the tasks that read its partitions, and the folder that they are written to."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import dask
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from likewise.cluster.partitions import Delayed, Partitions, Survey, broadcast, compute_all
from likewise.errors import InputError
from likewise.files.arrow import PARQUET_ENDINGS, explained, parquet_dataset, parts_in, read_row_groups
from likewise.files.formats import ending
from likewise.files.output import check_force, check_output
from likewise.files.text import STANDARD_STREAM, read_bytes
from likewise.table.opening import OPENING_OPTIONS, Hints, open_file, open_frame, open_parquet
from likewise.table.sheet import Sheet
from likewise.table.table import TableOptions

TEXT_ENDINGS = tuple(kind + packed for kind in (".csv", ".tsv", ".jsonl", ".part") for packed in ("", ".gz"))
# Row groups are read together up to this many cells, which a worker with 2 GB labels with room to spare.
PARTITION_CELLS = 5_000_000
# A file under this size may hold nothing but its header.
SMALL_BYTES = 1 << 16
NO_KEY = "__HIVE_DEFAULT_PARTITION__"
_PART = re.compile(r"likewise\.\d{6,}\.parquet")


@dataclass(frozen=True)
class Files:
    """Paths to be read on a cluster. Like a Dask frame it has `npartitions`, by which a job knows it."""

    names: Sequence[str]
    npartitions: None = None

    def default_output(self, command: str) -> Path:
        """The few rows of `pick` go to a file, and a whole table to a folder."""
        stem = Path(self.names[0]).resolve().name.split(".")[0] or "table"
        return Path(f"{stem}.{command}.{'csv' if command == 'pick' else 'parquet'}")


def open_partitions(
    source: Any, wanted: str | None, target: str | None, options: TableOptions, survey: Survey | None = None
) -> Partitions:
    """From `Files` or a Dask frame. `wanted` is a column that helps to find the header."""
    hints = Hints(wanted, *map(options.get, OPENING_OPTIONS))  # type: ignore[arg-type]
    if not isinstance(source, Files):
        return Partitions.of(frame_tasks(source, wanted), target, (), survey)
    if STANDARD_STREAM in source.names:
        raise InputError("A cluster cannot read standard input. Name a folder of Parquet or CSV parts.")
    paths = [Path(name).expanduser().absolute() for name in source.names]
    found = [files_of(path) for path in paths]
    if len(set(every := [file.resolve() for files in found for file in files])) < len(every):
        raise InputError("A part is named twice, which would double its rows. Name the folder or its files, not both.")
    tasks = [task for path, files in zip(paths, found, strict=True) for task in file_tasks(path, files, hints)]
    return Partitions.of(tasks, target, [*paths, *every], survey)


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


def file_tasks(path: Path, files: Sequence[Path], hints: Hints) -> list[Delayed]:
    """A text file is one partition; a Parquet file is one for every few row groups."""
    folder = path if path.is_dir() else path.parent
    if files[0].suffix.lower() not in PARQUET_ENDINGS:
        return [dask.delayed(partial(_from_text, file, folder, hints))() for file in files]
    dataset = parquet_dataset(files, folder)
    max_rows = PARTITION_CELLS // len(dataset.schema)
    with explained(str(path)):
        pieces = [run for file in dataset.get_fragments() for run in _row_group_runs(file, max_rows)]
    return [dask.delayed(partial(_from_parquet, piece, dataset.schema, hints, path.parent))() for piece in pieces]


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


def _from_parquet(piece: Any, schema: Any, hints: Hints, folder: Path) -> Sheet:
    name = Path(piece.path).name
    return replace(open_parquet(read_row_groups(piece, schema, name), hints, name), folder=folder)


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


def partition_path(folder: Path, at: int) -> Path:
    """Padded, so that tools which sort by name keep the order of the rows."""
    return folder / f"likewise.{at:06d}.parquet"


def check_folder_output(path: Path, inputs: Iterable[Path], force: bool) -> None:
    """Refuse, before any work is done, a folder that would destroy something or cannot be written."""
    if str(path) == STANDARD_STREAM or path.suffix.lower() not in ("", ".parquet"):
        raise InputError(f"A cluster writes a folder of Parquet parts, not {path}. Give -o a name such as out.parquet.")
    place = path.resolve()
    for source in (one.resolve() for one in inputs):
        if place.is_relative_to(source) or source.is_relative_to(place):
            raise InputError(f"{path} overlaps the input {source.name}. Choose another place with -o.")
    if not path.exists():
        check_output(path, (), force)
    elif not path.is_dir() or not all(_PART.fullmatch(held.name) for held in path.iterdir()):
        raise InputError(f"{path} exists, and is not a folder of parts that likewise wrote. Choose another with -o.")
    else:
        check_force(path, force)


def unify_schemas(folder: Path, schemas: Sequence[pa.Schema]) -> None:
    """Rewrites each partition whose types are not those of the whole, such as one with a column of only nulls."""
    whole = pa.schema([_common([schema.field(name) for schema in schemas]) for name in schemas[0].names])
    odd, common = [at for at, schema in enumerate(schemas) if not schema.equals(whole)], broadcast(whole)
    compute_all([dask.delayed(_recast)(partition_path(folder, at), common) for at in odd])


def _common(fields: Sequence[pa.Field]) -> pa.Field:
    try:
        return pa.unify_schemas([pa.schema([field]) for field in fields], promote_options="permissive").field(0)
    except pa.ArrowException:
        return fields[0].with_type(pa.large_string())


def _recast(path: Path, schema: pa.Schema) -> None:
    """By way of another name, so that a worker that dies meanwhile leaves the partition readable."""
    pq.write_table(pq.read_table(path, partitioning=None).cast(schema), again := path.with_suffix(".again"))
    again.replace(path)
