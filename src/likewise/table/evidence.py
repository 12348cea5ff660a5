"""A sheet's columns as evidence: typed, folded, and screened."""

from collections.abc import Mapping

from likewise.arrays import Array
from likewise.table.columns import Kind
from likewise.table.entities import Entities
from likewise.table.field import Field, Typed
from likewise.table.reading import Conventions
from likewise.table.schema import Schema, screen_columns, type_columns
from likewise.table.screen import filled_only_where_labelled
from likewise.table.sheet import Sheet
from likewise.words import counted, listed, shortened

# The summary names the stray cells of this many columns, and counts the other columns.
NAMED_COLUMNS = 5


def evidence_of(
    sheet: Sheet,
    conventions: Conventions,
    asked: Mapping[str, Kind],
    aside: Mapping[str, Field],
    entities: Entities,
    labelled: Array | None,
) -> list[Typed]:
    """Every column's field, and its values by entity if it is evidence. Those in `aside` are not looked at."""
    kinds = {**asked, **{name: field.kind for name, field in aside.items()}}
    columns = type_columns(
        sheet.cells,
        sheet.typed,
        conventions,
        kinds,
        screen=True,
        declared=sheet.declared,
        sep=getattr(sheet, "sep", None),
    )
    columns = screen_columns(entities.folded(columns), asked)
    if labelled is not None:
        candidates = [column for field, column in columns if column is not None and field.name not in asked]
        lopsided = filled_only_where_labelled(candidates, labelled)
        aside = {**aside, **{name: Field(name, Kind.IGNORED, "filled only on labelled rows") for name in lopsided}}
    return [(aside[field.name], None) if field.name in aside else (field, column) for field, column in columns]


def stray_notes(schema: Schema) -> list[str]:
    """The cells that could not be read as their column's kind."""
    fields = [field for field in schema.fields if field.stray_count]
    notes = [
        f"{shortened(field.name, 30)} has {counted(field.stray_count, 'cell')} with no {field.kind}, taken as empty: "
        f"{listed(repr(shortened(text, 20)) for text in field.strays)}."
        for field in fields[:NAMED_COLUMNS]
    ]
    if others := fields[NAMED_COLUMNS:]:
        notes.append(f"There are such cells in {listed(shortened(field.name, 30) for field in others)} too.")
    return notes
