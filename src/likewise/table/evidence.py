"""A sheet's columns as evidence: typed, folded, and screened."""

from collections.abc import Mapping

from likewise.table.columns import Column, Kind
from likewise.table.entities import Entities
from likewise.table.field import Field
from likewise.table.names import own_columns
from likewise.table.reading import Conventions
from likewise.table.schema import Schema, screen_columns, type_columns
from likewise.table.screen import filled_only_where_labelled
from likewise.table.sheet import Sheet
from likewise.table.target import Target
from likewise.words import counted, listed, shortened

# The summary names the stray cells of this many columns, and counts the other columns.
NAMED_COLUMNS = 5


def evidence_of(
    sheet: Sheet,
    conventions: Conventions,
    asked: Mapping[str, Kind],
    id_name: str | None,
    entities: Entities,
    target: Target | None,
) -> tuple[Schema, list[Column]]:
    """A field for every column, and the values by entity of those that are evidence."""
    own = own_columns(sheet.cells.columns, target.name if target else None)
    aside = {name: Field(name, Kind.IGNORED, "named as likewise's own output") for name in own}
    if id_name is not None:
        aside[id_name] = Field(id_name, Kind.ID, "the id")
    if target:
        aside[target.name] = Field(target.name, Kind.IGNORED, "the target")
    kinds = {**asked, **{name: field.kind for name, field in aside.items()}}
    typed = type_columns(sheet.cells, sheet.typed, conventions, kinds, True, sheet.declared, sheet.sep)
    typed = screen_columns(entities.folded(typed), asked)
    if target:
        candidates = [column for field, column in typed if column and field.name not in asked]
        for name in filled_only_where_labelled(candidates, target.codes >= 0):
            aside[name] = Field(name, Kind.IGNORED, "filled only on labelled rows")
    schema = Schema(tuple(aside.get(field.name, field) for field, _ in typed), conventions)
    return schema, [column for field, column in typed if column and field.name not in aside]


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
