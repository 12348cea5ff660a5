"""The cells of a table as they came, from files or frames."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from likewise.errors import InputError
from likewise.table.columns import Kind

# A polars frame is welcome too; polars is not required, so it cannot be named here.
Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Sequence[str | os.PathLike[str] | pd.DataFrame]


@dataclass(frozen=True)
class Sheet:
    """One row a case, under unique column names."""

    cells: pd.DataFrame
    typed: bool
    declared: Mapping[str, Kind] = field(default_factory=dict)
    paths: tuple[Path, ...] = ()
    name: str = "the table"
    notes: tuple[str, ...] = ()
    polars: bool = False
    sep: str | None = None

    def line(self, row: int) -> int:
        return int(row) + 2 if self.paths else int(row)

    def native(self, frame: pd.DataFrame) -> Any:
        return sys.modules["polars"].from_pandas(frame) if self.polars else frame

    def default_output(self, command: str) -> Path:
        return Path(f"{self.paths[0].stem if self.paths else 'table'}.{command}.csv")


def open_sheet(
    source: Source,
    *,
    wanted: str | None = None,
    sheet: str | None = None,
    header: int | str | None = None,
    sep: str | None = None,
    encoding: str | None = None,
) -> Sheet:
    """Read files or frames as one table."""
    if isinstance(source, list | tuple):
        parts = [open_sheet(part) for part in source]
        if len(parts) == 1:
            return parts[0]
        cells = pd.concat([part.cells for part in parts], ignore_index=True)
        return Sheet(cells, parts[0].typed, paths=tuple(path for part in parts for path in part.paths))
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if not path.exists():
            raise InputError(f"There is no file {path}.")
        if path.suffix == ".parquet":
            return Sheet(pd.read_parquet(path), True, paths=(path,), name=path.name)
        cells = pd.read_csv(path, dtype="str", na_filter=False, sep=sep or ",")
        return Sheet(cells, False, paths=(path,), name=path.name)
    frame: Any = source
    if isinstance(frame, pd.DataFrame):
        return Sheet(frame.rename(columns=str), True)
    return Sheet(frame.to_pandas(), True, polars=True)
