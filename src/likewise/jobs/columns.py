"""The job behind `likewise columns`: how a table was read, and what each column is taken for."""

from typing import Unpack

import numpy as np

from likewise.report.summary import WIDTH, Grid, Summary
from likewise.report.table import column_kinds
from likewise.table.columns import Column
from likewise.table.kinds import Field
from likewise.table.kinds.category import commonest_levels
from likewise.table.opening import Source
from likewise.table.sheet import Sheet
from likewise.table.table import Table, TableOptions, load_table
from likewise.words import counted, shortened

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs"}
# What a line has left for its last cell, beside a name of usual length.
_HOLDS_WIDTH = WIDTH - 42


def describe_columns(table: Source | Sheet, target: str | None = None, **options: Unpack[TableOptions]) -> Summary:
    """A line for each column: its kind, its empty cells, and what it holds or why it is not evidence."""
    source = load_table(table, target, conflicts=True, encode=False, **options)
    evidence = {column.name: column for column in source.columns}
    lines = [_line(source, field, evidence.get(field.name)) for field in source.schema.fields]
    links = None if source.links is None else source.links.nnz // 2
    notes = [*source.notes, *([] if links is None else [f"There are {links:,} links between rows."])]
    if source.target and (conflicts := source.target.conflicts):
        example = shortened(source.names([conflicts[0].entity])[0])
        notes.append(f"Found {counted(len(conflicts), 'id')} with more than one label, such as '{example}'.")
    facts = {"rows": len(source.entity), "entities": source.size, "links": links, "columns": column_kinds(source)}
    reasons = {field.name: field.why for field in source.schema.fields if not field.is_evidence}
    return Summary(
        _headline(source.sheet),
        [Grid(["column", "kind", "empty", "holds"], lines, most=len(lines))],
        notes,
        ["If a column is taken for the wrong kind, pass --kind COL=KIND or --ignore COL."],
        {**facts, "not_evidence": reasons},
    )


def _headline(sheet: Sheet) -> str:
    rows, columns = sheet.cells.shape
    separated = f", separated by {_SEPARATORS.get(sheet.sep, repr(sheet.sep))}" if sheet.sep and columns > 1 else ""
    return f"Read {sheet.name} as {counted(rows, 'row')} and {counted(columns, 'column')}{separated}."


def _line(source: Table, field: Field, column: Column | None) -> list[str]:
    if (target := source.target) and field.name == target.name:
        classes = commonest_levels(
            counted(target.n_classes, "class", "classes"), target.classes, target.codes, _HOLDS_WIDTH
        )
        return [field.name, "target", f"{np.sum(target.codes < 0):,}", classes]
    if column is None:
        return [field.name, str(field.kind), "", field.why]
    return [
        field.name,
        str(field.kind),
        f"{column.empty.sum():,}",
        field.column_kind.describe(field, column, _HOLDS_WIDTH),
    ]
