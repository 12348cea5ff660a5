"""Why a cell gets its new value: the cells of its own row that speak for it."""

import numpy as np
import pandas as pd

from likewise.arrays import Array, blocks
from likewise.files.cell_text import column_text
from likewise.methods.repair.cells import Cells
from likewise.methods.repair.outcome import Filling, Grounds, Mending
from likewise.report.reasons import joined
from likewise.table.table import Table
from likewise.words import shortened

NAMED_CELLS = 2
# A second cell is named only if it has this share of the first one's support.
LEAST_SHARE = 0.25
BY_CLASS = "the interval or value that best fits the row's class and its other cells"


def filling_reasons(table: Table, cells: Cells, filling: Filling) -> Array:
    if filling.grounds.by_class:
        return np.full(len(filling.rows), BY_CLASS, object)
    usual = "median" if cells.variables[filling.at].is_ordered else "commonest value"
    if not filling.grounds.star:
        return np.full(len(filling.rows), f"the column's {usual}: the other columns do no better", object)
    named = _evidence(table, cells, filling.at, filling.rows, filling.values, filling.grounds)
    return np.where(named == "", f"no single cell decides: the column's {usual}, adjusted by the row", "usual " + named)


def mending_reasons(table: Table, cells: Cells, mending: Mending) -> Array:
    if mending.grounds.by_class:
        return np.full(len(mending.rows), f"lies outside {BY_CLASS}", object)
    named = _evidence(table, cells, mending.at, mending.rows, mending.values, mending.grounds)
    fits = np.where(named == "", "unlike the values of similar rows", "the new value is usual " + named)
    return joined(np.where(mending.slips == "", "", "looks " + mending.slips), fits)


def _evidence(table: Table, cells: Cells, at: int, rows: Array, values: Array, grounds: Grounds) -> Array:
    """Such as `where Island = Dream and Mass = 4875`, or nothing."""
    named, star = np.full(len(rows), "", object), grounds.star
    if star and len(star.partners):
        for part in blocks(len(rows), len(star.partners)):
            support = star.support(
                cells.vertices(rows[part], star.partners), cells.variables[at].vertices(values[part])
            )
            support = support * star.telling
            best = np.argsort(-support, axis=1, kind="stable")[:, :NAMED_CELLS]
            strength = np.take_along_axis(support, best, axis=1)
            for others in np.where(strength > LEAST_SHARE * strength[:, :1].clip(0), star.partners[best], -1).T:
                named[part] = joined(named[part], _shown(table, cells, rows[part], others), " and ")
    if mates := grounds.mates:
        mated = ~np.isnan(mates.lent(cells, rows)[:, 0])
        named[mated] = _shown(table, cells, rows[mated], np.full(mated.sum(), mates.key))
    return np.where(named == "", "", "where " + named)


def _shown(table: Table, cells: Cells, rows: Array, variables: Array) -> Array:
    """`COLUMN = cell` for one variable of each row, and nothing for -1."""
    words = np.full(len(rows), "", object)
    for at in np.unique(variables[variables >= 0]):
        name, chosen = cells.variables[at].name, variables == at
        codes, texts = pd.factorize(np.asarray(column_text(table.sheet.cells[name].iloc[rows[chosen]])))
        words[chosen] = np.array([f"{shortened(name, 40)} = {shortened(text, 40)}" for text in texts], object)[codes]
    return words
