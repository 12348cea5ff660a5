"""Evidence in the user's words."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.features.items import Items
from likewise.methods.evidence import SIMILAR_ROWS, Evidence
from likewise.methods.folds import Labels
from likewise.table.columns import Categories, Kind, Sets
from likewise.table.table import Table
from likewise.words import counted, shortened

UNREACHED = "no label reaches this row, so this is just the commonest class"
EMPTY = "the row is empty, so this is just the commonest class"
UNFAMILIAR = "unlike any labelled row"
DIFFUSE = "no single value decides; weak evidence from all columns together"


def item_words(table: Table, items: Items, item: int) -> str:
    """Such as `Island = Dream`, `"refund" in Message` or `Mass over 4875`."""
    at = int(items.column_of[item])
    column, level = table.columns[at], item - items.offsets[at]
    name = shortened(column.name, 40)
    if isinstance(column, Categories | Sets):
        value = shortened(column.levels[level])
        return f'"{value}" in {name}' if column.kind is Kind.TEXT else f"{name} = {value}"
    if at in items.tallies:
        return f"{name} over 0"
    bounds = [table.schema[column.name].show(cut) for cut in items.cuts[at][max(level - 1, 0) : level + 1]]
    if len(bounds) != 1:
        return f"{name} between {bounds[0]} and {bounds[1]}" if bounds else f"a value of {name}"
    return f"{name} {('after' if column.kind is Kind.DATE else 'over') if level else 'up to'} {bounds[0]}"


@dataclass(frozen=True)
class Wording:
    """`counts` is items × classes, over the labelled rows."""

    table: Table
    classes: tuple[str, ...]
    labels: Labels
    items: Items
    counts: Array

    def reasons(self, evidence: Evidence, classes: Array) -> Array:
        """A sentence for each row, with its strongest evidence first."""
        first, second = (_each(self._shared, items, classes) for items in evidence.items.T)
        shared = np.where(first == "", "", "shares " + _joined(first, second, " and "))
        linked = np.where(evidence.link_effect > 0, _each(self._linked, *evidence.linked.T, classes), "")
        both = np.where(evidence.link_effect > evidence.item_effect, _joined(linked, shared), _joined(shared, linked))
        reasons = _joined(both, _each(self._similar, evidence.example, evidence.alike))
        return np.where(reasons == "", DIFFUSE, reasons)

    def _shared(self, item: int, code: int) -> str:
        if item < 0:
            return ""
        holders = counted(int(self.counts[item].sum()), "labelled row")
        agreeing = f"{int(self.counts[item, code]):,} {self._class(code)}"
        return f"{item_words(self.table, self.items, item)} with {holders} ({agreeing})"

    def _linked(self, first: int, second: int, code: int) -> str:
        if first < 0:
            return f"the rows it is linked to point to {self._class(code)}"
        return f"linked to {' and '.join(self._name(row) for row in (first, second) if row >= 0)} ({self._class(code)})"

    def _similar(self, example: int, alike: int) -> str:
        if example < 0:
            return ""
        nearest = min(SIMILAR_ROWS, len(self.labels.known))
        like = f"resembles {self._name(example)} ({self._class(self.labels.codes[example])})"
        return f"{like}, the class of {alike} of its {nearest} most similar labelled rows"

    def _class(self, code: int) -> str:
        return shortened(self.classes[code], 50)

    def _name(self, entity: int) -> str:
        return shortened(self.table.names(np.array([entity]))[0], 40)


def _each(words: Callable[..., str], *parts: Array) -> Array:
    """`words` of each row's parts, worked out once for each combination."""
    codes, distinct = pd.MultiIndex.from_arrays(parts).factorize()
    return np.asarray(np.array([words(*combination) for combination in distinct], object)[codes])


def _joined(first: Array, second: Array, between: str = "; ") -> Array:
    return np.asarray(first + np.where((first != "") & (second != ""), between, "").astype(object) + second)
