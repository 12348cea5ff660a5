"""The job behind `likewise columns`: how a table was read, and what each column is taken for."""

from typing import Unpack

import numpy as np

from likewise.report.intake import column_kinds
from likewise.report.summary import Grid, Summary
from likewise.table.columns import Categories, Column, Numbers, Vectors
from likewise.table.sheet import Sheet, Source
from likewise.table.table import Table, TableOptions, load_table
from likewise.words import counted, listed, shortened


def describe_columns(table: Source | Sheet, target: str | None = None, **options: Unpack[TableOptions]) -> Summary:
    source = load_table(table, target, **options)
    evidence = {column.name: column for column in source.columns}
    lines = []
    for field in source.schema.fields:
        if source.target and field.name == source.target.name:
            classes = source.target.classes
            held = (
                f"{counted(len(classes), 'class', 'classes')}: {_examples(list(classes))}" if classes else "no labels"
            )
            lines.append([field.name, "target", f"{np.sum(source.target.codes < 0):,}", held])
        elif column := evidence.get(field.name):
            lines.append([field.name, str(field.kind), f"{column.empty.sum():,}", _contents(source, column)])
        else:
            lines.append([field.name, str(field.kind), "", field.why])
    rows = len(source.entity)
    return Summary(
        f"{source.sheet.name}: {counted(rows, 'row')} and {counted(len(lines), 'column')}.",
        [Grid(["column", "kind", "empty", "holds"], lines, most=len(lines), widest=70)],
        source.notes,
        ["If a column is taken for the wrong kind, pass --kind COL=KIND or --ignore COL."],
        {"rows": rows, "entities": source.size, "columns": column_kinds(source)},
    )


def _contents(source: Table, column: Column) -> str:
    if isinstance(column, Vectors):
        return f"{counted(column.values.shape[1], 'number')} a row"
    if isinstance(column, Numbers):
        known, show = column.values[~column.empty], source.schema[column.name].show
        return f"{show(known.min())} to {show(known.max())}" if len(known) else "nothing"
    held = column.codes[~column.empty] if isinstance(column, Categories) else column.members.indices
    commonest = np.argsort(-np.bincount(held, minlength=len(column.levels)), kind="stable")
    return f"{counted(len(column.levels), 'value')}: {_examples([column.levels[at] for at in commonest])}"


def _examples(values: list[str]) -> str:
    return listed([shortened(value, 16) for value in values], 3)
