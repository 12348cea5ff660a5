"""The summaries of `impute` and `clean`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import pandas as pd

from likewise.files.cell_text import cell_text
from likewise.methods.repair.cells import Cells
from likewise.methods.repair.outcome import Filling
from likewise.report.intake import column_kinds
from likewise.report.summary import Grid, Summary
from likewise.table.columns import Kind
from likewise.table.table import Table
from likewise.words import counted, listed, shortened

SHOWN_CHANGES = 8
_PUBLISHED = (
    "The published form is here for comparison. It damages good tables, and with --target it writes the class into "
    "the cells, which flatters any model trained on them."
)


def impute_summary(
    table: Table, cells: Cells, fillings: Sequence[Filling], left: Mapping[str, str], form: str
) -> Summary:
    names, total = [cells.variables[one.at].name for one in fillings], sum(len(one.rows) for one in fillings)
    lines = [
        [name, f"{len(one.rows):,}", *(_error(table, cells, one, e) for e in (one.check.error, one.check.plain_error))]
        for name, one in zip(names, fillings, strict=True)
    ]
    parts: list[str | Grid] = [Grid(["column", "filled", "mean error on known cells", "of median or mode"], lines)]
    if unaided := [shortened(name, 30) for name, one in zip(names, fillings, strict=True) if not one.check.helps]:
        parts.append(f"The other columns tell next to nothing about {listed(unaided)}. Treat those cells as guesses.")
    return Summary(
        f"Filled {counted(total, 'empty cell')} in {counted(len(names), 'column')}."
        if total
        else "No cell was filled.",
        (parts if total else []) + [_PUBLISHED] * (form == "published"),
        _notes(table, left),
        ["The file of changes has each filled cell's confidence, range and reason. Keep it with the table."]
        * bool(total),
        {
            "filled": total,
            "by_column": {
                n: {"filled": len(one.rows), **asdict(one.check)} for n, one in zip(names, fillings, strict=True)
            },
            "left_alone": dict(left),
            "columns": column_kinds(table),
        },
    )


def _error(table: Table, cells: Cells, filling: Filling, error: float) -> str:
    variable = cells.variables[filling.at]
    if not variable.is_ordered:
        return f"{error:.0%} wrong"
    size = f"{error:,.0f}" if error >= 100 else f"{error:.3g}"
    return f"±{size}{' days' * (table.schema[variable.name].kind is Kind.DATE)}"


def clean_summary(
    table: Table, changes: pd.DataFrame, looked_at: Mapping[str, int], left: Mapping[str, str], form: str, applied: bool
) -> Summary:
    """`looked_at` counts the cells of each column that was examined."""
    cells, top, by_column = sum(looked_at.values()), changes.head(SHOWN_CHANGES), changes["column"].value_counts()
    headline = f"{'Changed' if applied else 'Suspect:'} {len(changes):,} of {counted(cells, 'cell')}."
    if not len(changes):
        headline = f"None of the {counted(cells, 'cell')} examined looks wrong."
    elif not applied:
        headline += " The table itself is unchanged."
    lines = [
        [name, line.column, cell_text(line.old), cell_text(line.new), f"{min(line.confidence, 0.99):.0%}"]
        for name, line in zip(table.names(top["row"].to_numpy()), top.itertuples(), strict=True)
    ]
    parts: list[str | Grid] = [
        Grid(["most suspect", "column", "is", "better", "chance wrong"], lines, widest=26),
        f"By column: {listed(f'{shortened(name, 30)} {count:,}' for name, count in by_column.items())}.",
    ]
    advice = ["Check the changes against your records: a rare value can be right."]
    if not applied:
        advice.append("To write a repaired table, run again with --apply -o FILE. --only COL limits it to a column.")
    return Summary(
        headline,
        (parts if len(changes) else []) + [_PUBLISHED] * (form == "published"),
        _notes(table, left),
        advice if len(changes) else [],
        {
            "cells": cells,
            "suspect": len(changes),
            "applied": applied,
            "by_column": by_column.to_dict(),
            "left_alone": dict(left),
            "columns": column_kinds(table),
        },
    )


def _notes(table: Table, left: Mapping[str, str]) -> list[str]:
    named = [f"{shortened(name, 30)} ({why})" for name, why in left.items()]
    notes = [f"Left alone, and not used as evidence: {listed(named, 12)}."] * bool(named)
    if any(table.schema[name].is_evidence and "empty" in why for name, why in left.items()):
        notes.append("To include a column that is more than half empty, name it with --only.")
    return [*notes, *["Links play no part in a cell's value."] * (table.links is not None), *table.notes]
