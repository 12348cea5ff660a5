"""What every job's result has: a table, a way to write it, and a summary."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import pandas as pd

from likewise.arrays import Array
from likewise.report.summary import Summary
from likewise.table.names import KEY_COLUMN, own_columns
from likewise.table.table import Table
from likewise.table.writing import check_table_output, write_table


class Summarised(ABC):
    """Shows its summary as its text, and in a notebook."""

    @property
    @abstractmethod
    def summary(self) -> Summary: ...

    def __repr__(self) -> str:
        return self.summary.text()

    def _repr_html_(self) -> str:
        return self.summary.html()


@dataclass(frozen=True, repr=False, eq=False)
class Result(Summarised):
    """Subclasses are frozen dataclasses too, and make `frame` and `summary` on first use."""

    source: Table

    @property
    @abstractmethod
    def frame(self) -> pd.DataFrame:
        """What the command writes, always as a pandas frame."""

    @property
    def table(self) -> Any:
        """What the command writes, as the kind of frame that came in; pandas for a path."""
        return self.source.sheet.native(self.frame)

    def write(self, path: str | os.PathLike[str], *, force: bool = False) -> list[str]:
        """Write the table in the format that `path` ends in, and return any notes on the writing.

        An existing file is replaced only with `force`, and an input never.
        """
        for name in self.paths(path):
            check_table_output(name, self.source.inputs, force)
        return self._write(os.fspath(path))

    def paths(self, path: str | os.PathLike[str]) -> list[str]:
        """Every file that `write(path)` writes."""
        return [os.fspath(path), *(self.source.sheet.output_beside(os.fspath(path), word) for word in self._beside)]

    @property
    def _beside(self) -> tuple[str, ...]:
        return ()

    def _write(self, path: str) -> list[str]:
        return write_table(self.frame, path, self.source.sheet)


def per_row(source: Table, values: pd.Series | Array, name: str) -> pd.Series:
    """Values by entity, as a series by input row."""
    return pd.Series(values).take(source.entity).set_axis(source.sheet.cells.index).rename(name)


def listed_rows(source: Table, entities: Array, **added: Any) -> pd.DataFrame:
    """The first row of each entity, then likewise_NAME for each of `added`, then the key by which answers find it."""
    cells, rows = source.sheet.cells, source.first_rows[entities]
    frame = cells.iloc[rows].drop(columns=own_columns(cells.columns, source.target.name if source.target else None))
    if source.target and source.target.name in frame:
        frame[source.target.name] = source.target.cells.iloc[rows].array
    columns = {f"likewise_{name}": values for name, values in added.items()} | {KEY_COLUMN: source.keys[entities]}
    return frame.assign(**{name: pd.Series(values).array for name, values in columns.items()})
