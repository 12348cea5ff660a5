"""Parquet files, and Arrow tables as pandas frames and back with every type kept."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from likewise.errors import InputError
from likewise.files.cell_text import column_text
from likewise.files.limits import check_cell_sizes, check_memory, check_width

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
PARQUET_ENDINGS = (".parquet", ".parq", ".pq")


def text_frame(columns: Sequence[pa.Array], names: Sequence[str]) -> pd.DataFrame:
    """Columns of text as a frame, without copying them."""
    arrays = (TEXT.__from_arrow__(column) for column in columns)
    return pd.DataFrame(dict(zip(names, arrays, strict=True)), copy=False)


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Whole numbers stay whole beside a null, and lists stay in Arrow. A stored index is a column like any other."""
    frame = table.to_pandas(ignore_metadata=True, types_mapper=_pandas_type)
    for at, column in enumerate(table.columns):
        if column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)):
            name = "boolean" if pa.types.is_boolean(column.type) else str(column.type).title().replace("Ui", "UI")
            frame.isetitem(at, pd.api.types.pandas_dtype(name).__from_arrow__(column))
    return frame


def _pandas_type(kind: pa.DataType) -> Any:
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return TEXT
    return pd.ArrowDtype(kind) if pa.types.is_nested(kind) else None


def to_arrow(cells: pd.Series, like: pa.DataType | None = None) -> pa.Array:
    """A column in the type that it came in, if its values still fit that. One of mixed types becomes text."""
    try:
        array = pa.array(cells, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError, UnicodeError):
        return pa.array(column_text(cells).to_pylist(), pa.large_string(), mask=cells.isna().to_numpy())
    with suppress(pa.ArrowException):
        return array.cast(like or array.type)
    return array


def read_parquet(data: bytes, name: str) -> pa.Table:
    import pyarrow.parquet as pq

    with explained(name):
        file = pq.ParquetFile(pa.BufferReader(data))
        _check_size([file.metadata], len(file.schema_arrow), name)
        return _checked(file.read(), name)


def parts_in(folder: Path, endings: Sequence[str]) -> list[Path]:
    """The files that make up a table in a folder, as Spark and Dask write it, in order."""
    parts = (
        part
        for part in folder.rglob("*")
        if part.name.lower().endswith(tuple(endings))
        and not any(step.startswith(("_", ".")) for step in part.relative_to(folder).parts)
        and part.is_file()
    )
    return sorted(parts, key=_natural_order)


def parquet_dataset(parts: Sequence[Path], folder: Path) -> Any:
    """Parquet files as one Arrow dataset. Folders such as year=2024 below `folder` give a column."""
    import pyarrow.dataset as ds

    with explained(str(folder)):
        options = {"format": "parquet", "partitioning": "hive", "partition_base_dir": folder.as_posix()}
        paths = [part.as_posix() for part in parts]
        found = ds.dataset(paths, **options)
        # Left to itself, Arrow would keep only the columns of the first part.
        schemas = [found.schema, *(piece.physical_schema for piece in found.get_fragments())]
        return ds.dataset(paths, pa.unify_schemas(schemas, promote_options="permissive"), **options)


def read_parquet_folder(folder: Path) -> tuple[pa.Table, list[Path]]:
    """The table in a folder of parts, and the parts."""
    if not (parts := parts_in(folder, PARQUET_ENDINGS)):
        raise InputError(
            f"{folder} is a folder with no Parquet files. Name the files themselves, as in {folder}/*.csv."
        )
    dataset = parquet_dataset(parts, folder)
    with explained(str(folder)):
        _check_size([piece.metadata for piece in dataset.get_fragments()], len(dataset.schema), str(folder))
        return _checked(dataset.to_table(), str(folder)), parts


def read_row_groups(piece: Any, schema: pa.Schema, name: str) -> pa.Table:
    """One piece of a `parquet_dataset`."""
    with explained(name):
        return _checked(piece.to_table(schema=schema), name)


def _natural_order(path: Path) -> str:
    """A key that puts part.2 before part.10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def _check_size(files: Sequence[Any], columns: int, name: str) -> None:
    check_width(columns, name)
    size = sum(file.row_group(group).total_byte_size for file in files for group in range(file.num_row_groups))
    check_memory(size, columns * sum(file.num_rows for file in files), name)


def _checked(table: pa.Table, name: str) -> pa.Table:
    table.validate(full=True)
    for title, column in zip(table.column_names, table.columns, strict=True):
        if _pandas_type(column.type) is TEXT:
            check_cell_sizes(column, title, 1, name)
    return table


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{name} is damaged or cut short as Parquet ({error}). Copy or save it again.") from error


def write_parquet(table: pa.Table, path: Path) -> None:
    import pyarrow.parquet as pq

    try:
        pq.write_table(table, path)
    except pa.ArrowNotImplementedError as error:
        raise InputError(f"Parquet cannot hold this table ({error}). Write a .jsonl file instead.") from error
