"""What `impute` and `clean` both say: the end of their summaries, and the cells that speak for a predicted value."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from likewise.arrays import Array, blocks
from likewise.files.cell_text import column_text
from likewise.methods.repair.cells import Cells
from likewise.methods.repair.denoising import Correction
from likewise.methods.repair.impute import Imputation
from likewise.report.reasons import joined
from likewise.report.summary import Grid, Summary
from likewise.report.table import column_kinds
from likewise.table.table import Table
from likewise.words import listed, shortened

NAMED_CELLS = 2
# A second cell is named only if it has this share of the first one's attribution.
MIN_SHARE = 0.25
BY_CLASS = "the interval or value that best fits the row's class and its other cells"
_PUBLISHED = (
    "The published form is here for comparison. It damages good tables, and with --target it writes the class into "
    "the cells, which flatters any model trained on them."
)

Parts = list[str | Grid]
Facts = dict[str, object]


def repair_summary(
    table: Table, excluded: Mapping[str, str], form: str, headline: str, parts: Parts, advice: list[str], facts: Facts
) -> Summary:
    named = [f"{shortened(name, 30)} ({why})" for name, why in excluded.items()]
    notes = [f"Left alone: {listed(named, 12)}."] * bool(named)
    if any(table.schema[name].is_evidence and "empty" in why for name, why in excluded.items()):
        notes.append("To include a column that is more than half empty, name it with --only.")
    notes += [*["Links play no part in a cell's value."] * (table.links is not None), *table.notes]
    facts |= {"left_alone": dict(excluded), "columns": column_kinds(table)}
    return Summary(headline, parts + [_PUBLISHED] * (form == "published"), notes, advice, facts)


def imputation_reasons(table: Table, cells: Cells, imputation: Imputation, form: str) -> Array:
    if form == "published":
        return np.full(len(imputation.rows), BY_CLASS, object)
    if imputation.explainer.by_all_columns:
        return np.full(len(imputation.rows), "no single cell decides, but the rest of the row together", object)
    usual = "median" if cells.variables[imputation.column].is_ordered else "commonest value"
    if not imputation.explainer.naive_bayes:
        return np.full(len(imputation.rows), f"the column's {usual}: the other columns do no better", object)
    named = _evidence(table, cells, imputation)
    return np.where(named == "", f"no single cell decides: the column's {usual}, adjusted by the row", "usual " + named)


def correction_reasons(table: Table, cells: Cells, correction: Correction, form: str) -> Array:
    if form == "published":
        return np.full(len(correction.rows), f"lies outside {BY_CLASS}", object)
    named = _evidence(table, cells, correction)
    return np.where(named == "", "unlike the values of similar rows", "the new value is usual " + named)


def _evidence(table: Table, cells: Cells, change: Imputation | Correction) -> Array:
    """Such as `where Island = Dream and Mass = 4875`, or nothing."""
    rows, model = change.rows, change.explainer.naive_bayes
    named, predicted = np.full(len(rows), "", object), cells.variables[change.column].bins(change.values)
    if model and len(model.features):
        for block in blocks(len(rows), len(model.features)):
            attributions = model.attributions(cells.bins(rows[block], model.features), predicted[block])
            best = np.argsort(-attributions, axis=1, kind="stable")[:, :NAMED_CELLS]
            strength = np.take_along_axis(attributions, best, axis=1)
            for columns in np.where(strength > MIN_SHARE * strength[:, :1].clip(0), model.features[best], -1).T:
                named[block] = joined(named[block], _conditions(table, cells, rows[block], columns), " and ")
    if dependency := change.explainer.dependency:
        matched = ~np.isnan(dependency.matches(cells, rows)[:, 0])
        named[matched] = _conditions(table, cells, rows[matched], np.full(matched.sum(), dependency.determinant))
    return np.where(named == "", "", "where " + named)


def _conditions(table: Table, cells: Cells, rows: Array, variables: Array) -> Array:
    """`COLUMN = cell` for one variable of each row, and nothing for -1."""
    words = np.full(len(rows), "", object)
    for column in np.unique(variables[variables >= 0]):
        name, chosen = cells.variables[column].name, variables == column
        codes, texts = pd.factorize(np.asarray(column_text(table.sheet.cells[name].iloc[rows[chosen]])))
        words[chosen] = np.array([f"{shortened(name, 40)} = {shortened(text, 40)}" for text in texts], object)[codes]
    return words
