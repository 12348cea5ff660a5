"""A later table, read as a model's schema says and not by its own looks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from likewise.errors import InputError
from likewise.table.columns import Column, Kind
from likewise.table.names import find_column, matching_columns
from likewise.table.opening import Source
from likewise.table.schema import Schema, conventions_of
from likewise.table.sheet import Sheet
from likewise.table.table import OPENING_OPTIONS, Table, TableOptions, load_table, opened_sheet
from likewise.words import counted, listed, shortened

_CONVENTIONS = ("missing", "decimal", "dates")


def later_table(
    source: Source | Sheet,
    schema: Schema,
    target: str | None,
    id_name: str | None,
    options: TableOptions,
    classes: Sequence[str] = (),
) -> Table:
    """The target and the id are used if they are there. Every column of the schema must be, and others are let be."""
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if unusable := sorted(given.keys() - {"id", *OPENING_OPTIONS, *_CONVENTIONS}):
        raise InputError(f"A model remembers its columns, so '{unusable[0]}' is an option of train, not of predict.")
    sheet = opened_sheet(source, schema.evidence[0].name, options)
    names = list(sheet.cells.columns)
    _check_columns(schema, sheet)
    target, id_name = (
        find_column(name, names, "the model's") if name and matching_columns(name, names) else None
        for name in (target, id_name)
    )
    id_name = find_column(given["id"], names, "--id") if "id" in given else id_name
    read: dict[str, Any] = {name: given.get(name, getattr(schema.conventions, name)) for name in _CONVENTIONS}
    schema = _overridden(schema, given, read)
    others = [name for name in names if name not in (target, id_name)]
    kinds = {target: Kind.CATEGORY} if target else {}
    table = load_table(sheet, target, id=id_name, ignore=others, kinds=kinds, known=classes, **read)
    columns = schema.read(sheet.cells, typed=sheet.typed)
    notes = (*table.notes, *_unread_notes(schema, sheet, columns))
    return replace(
        table, schema=schema, columns=[table.entities.aggregated(one, keep_kind=True) for one in columns], notes=notes
    )


def _check_columns(schema: Schema, sheet: Sheet) -> None:
    names = list(sheet.cells.columns)
    present = set(names)
    absent = [one.name for one in schema.evidence if one.name not in present and not matching_columns(one.name, names)]
    if absent:
        them = "them" if len(absent) > 1 else "it"
        raise InputError(
            f"{sheet.name} lacks {counted(len(absent), 'column')} that the model was trained on: "
            f"{listed(repr(shortened(name)) for name in absent)}. "
            f"Rename or add {them} (empty cells will do), or train again with --ignore."
        )


def _overridden(schema: Schema, given: dict[str, Any], read: dict[str, Any]) -> Schema:
    """An option that is given now overrides what the columns showed in training."""
    fields = schema.fields
    if "decimal" in given:
        fields = tuple(replace(one, number=replace(one.number, decimal=given["decimal"])) for one in fields)
    if "dates" in given:
        fields = tuple(replace(one, date=replace(one.date, order=given["dates"])) for one in fields)
    return Schema(fields, conventions_of(**read))


def _unread_notes(schema: Schema, sheet: Sheet, columns: list[Column]) -> list[str]:
    """The cells that hold something, but nothing that the model knows."""
    found = []
    for column in columns:
        if column.scalars is not None and column.empty.any():
            rows = np.flatnonzero(column.empty & ~schema.truly_empty(sheet.cells, column.name, typed=sheet.typed))
            if len(rows):
                example = sheet.cells[find_column(column.name, sheet.cells.columns, "the model's")].iloc[rows[0]]
                found.append(f"{len(rows):,} in {shortened(column.name, 30)} (such as {shortened(str(example), 20)!r})")
    return [f"Cells with a new or unreadable value, taken as empty: {listed(found)}."] if found else []
