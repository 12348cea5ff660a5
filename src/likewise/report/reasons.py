"""Evidence in the user's words."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from likewise import progress
from likewise.arrays import Array, blocks
from likewise.features.items import Items
from likewise.graphs.views import Views
from likewise.methods.evidence import SIMILAR_ROWS, Evidence, Witness
from likewise.methods.labelling import Labelling
from likewise.parallel import in_parallel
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
    """Puts what a witness finds into sentences."""

    table: Table
    classes: tuple[str, ...]
    witness: Witness

    @classmethod
    def of(cls, table: Table, views: Views, labelling: Labelling) -> "Wording":
        assert table.target
        return cls(table, table.target.classes, Witness(views, labelling.views, labelling.labels, labelling.scorer))

    def reasons(self, rows: Array, classes: Array) -> Array:
        """Why each of these entities is of that class, with the strongest evidence first."""
        reasons, done = np.empty(len(rows), object), 0
        width = max(len(self.table.columns), len(self.classes), 50)

        def explain(part: slice) -> Array:
            return self._sentences(self.witness.evidence(rows[part], classes[part], len(rows)), classes[part])

        for words in in_parallel(explain, blocks(len(rows), width)):
            reasons[done : (done := done + len(words))] = words
            progress.report("Finding the reasons", 0.6 + 0.3 * done / len(rows))
        return reasons

    def _sentences(self, evidence: Evidence, classes: Array) -> Array:
        first, second = (worded(self._shared, items, classes) for items in evidence.items.T)
        shared = np.where(first == "", "", "shares " + joined(first, second, " and "))
        linked = np.where(evidence.link_effect > 0, worded(self._linked, *evidence.linked.T, classes), "")
        both = np.where(evidence.link_effect > evidence.item_effect, joined(linked, shared), joined(shared, linked))
        reasons = joined(both, worded(self._similar, evidence.example, evidence.alike))
        return np.where(reasons == "", DIFFUSE, reasons)

    def _shared(self, item: int, code: int) -> str:
        if item < 0:
            return ""
        holders = counted(int(self.witness.counts[item].sum()), "labelled row")
        agreeing = f"{int(self.witness.counts[item, code]):,} {self._class(code)}"
        return f"{item_words(self.table, self.witness.fitted.items, item)} with {holders} ({agreeing})"

    def _linked(self, first: int, second: int, code: int) -> str:
        if first < 0:
            return f"the rows it is linked to point to {self._class(code)}"
        return f"linked to {' and '.join(self._name(row) for row in (first, second) if row >= 0)} ({self._class(code)})"

    def _similar(self, example: int, alike: int) -> str:
        if example < 0:
            return ""
        nearest = min(SIMILAR_ROWS, len(self.witness.labels.known))
        like = f"resembles {self._name(example)} ({self._class(self.witness.labels.codes[example])})"
        return f"{like}, the class of {alike} of its {nearest} most similar labelled rows"

    def _class(self, code: int) -> str:
        return shortened(self.classes[code], 50)

    def _name(self, entity: int) -> str:
        return shortened(self.table.names(np.array([entity]))[0], 40)


def worded(words: Callable[..., str], *parts: Array) -> Array:
    """`words` of each row's parts, worked out once for each combination."""
    codes, distinct = pd.MultiIndex.from_arrays(parts).factorize()
    return np.asarray(np.array([words(*combination) for combination in distinct], object)[codes])


def joined(first: Array, second: Array, between: str = "; ") -> Array:
    return np.asarray(first + np.where((first != "") & (second != ""), between, "").astype(object) + second)
