"""What the jobs share: the steps from a loaded table to what the methods take, and the base of every result."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.features.content import text_encoder
from likewise.files.output import outputs
from likewise.files.terminal import encodable
from likewise.graphs.views import Views
from likewise.methods.ensemble.zero_shot import can_label
from likewise.report.summary import Summary
from likewise.table.columns import Categories, Kind, strings_of
from likewise.table.distinct import Distinct, texts_of
from likewise.table.names import KEY_COLUMN, own_columns
from likewise.table.notes import unfound_picture_notes
from likewise.table.table import Table
from likewise.table.target import Target
from likewise.table.writing import check_table_output, write_table
from likewise.words import listed, shortened


def checked_seed(seed: int) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    return int(seed)


def check_min_confidence(value: float) -> None:
    if not 0 <= value <= 1:
        raise InputError(f"--min-confidence must lie between 0 and 1, such as 0.8, not {value}.")


def views_of(table: Table, seed: int) -> Views:
    names = [field.name for field in table.schema.fields if field.kind is Kind.ID and field.name != table.id]
    codes = (Distinct.of(texts_of(table.sheet.cells[name])).without_blanks().codes for name in names)
    ids = [Categories(name, by_row[table.first_rows], ()) for name, by_row in zip(names, codes, strict=True)]
    return Views(table.columns, table.size, table.links, checked_seed(seed), ids=ids)


def target_of(table: Table, *, needed: bool = False, or_names: bool = False) -> Target:
    """If they are `needed`, the labels must hold at least two classes, `or_names` must do in their place."""
    target = table.target
    if target is None:
        return Target.numbered(np.full(table.size, -1, np.int32), 0)
    if not needed or can_label(table.columns, target, or_names):
        return target
    held = f"No row has a label in {target.name!r}"
    if len(target.known):
        held = f"Every label in '{target.name}' is '{shortened(target.classes[target.counts.argmax()])}'"
    about_names = "Only --method auto can start from their names. " * bool(target.listed)
    raise InputError(
        f"{held}, and at least two classes are needed. {_about_names(table, target) if or_names else about_names}"
        "Run `likewise pick` to choose the rows most worth labelling, or label them in `likewise serve`."
    )


def _about_names(table: Table, target: Target) -> str:
    """What it would take to start from the classes' names."""
    if not target.listed:
        return "To start from their names, give each with --class. " * bool(text_encoder(table.columns))
    if not any(map(strings_of, table.columns)):
        return "Their names can stand in for labels only beside a column of text (--kind COL=text). "
    if not text_encoder(table.columns):
        return "Their names can stand in for labels only with a text model, which is off or could not be fetched. "
    code = next(name for name, meaning in zip(target.classes, target.meanings, strict=True) if not meaning)
    return f"The name '{shortened(code)}' tells nothing, so describe the classes in a file for --classes. "


def check_evidence(table: Table) -> None:
    if table.columns or table.links is not None:
        return
    target = table.target and table.target.name
    unused = [f"{field.name} ({field.why or field.kind})" for field in table.schema.fields if field.name != target]
    aside = f" Set aside: {listed(unused)}. To use one, pass --kind COL=KIND." if unused else ""
    causes = unfound_picture_notes(table.schema, table.sheet)
    raise InputError(f"No column is left to compare the rows by.{f' {causes[0]}' if causes else aside}")


class Summarised(ABC):
    """Shows its summary as its text, and in a notebook."""

    @property
    @abstractmethod
    def summary(self) -> Summary: ...

    def __repr__(self) -> str:
        return encodable(self.summary.text())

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
        with outputs(self.source.inputs, force):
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
