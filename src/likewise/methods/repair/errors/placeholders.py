"""Words that stand for an empty cell, in a table that has several ways to say so."""

from collections.abc import Iterator

import numpy as np

from likewise.arrays import Array
from likewise.methods.repair.errors.base import LIKELY, ErrorModel, Findings, WrittenTable
from likewise.table.distinct import matches
from likewise.table.written import WrittenColumn

# Beyond the reader's own words. Any of them can be a category, so they count only among numbers and dates.
# "none" and "nil" are left out, since they often mean 0.
_NO_QUANTITY = r"(?i)^(missing|unknown|unk|tbd|tba|n\.?[/.]?[ad]\.?|no data|not (available|known|given)|[-?_]+)$"
REASON = "stands for an empty cell, which the table also writes in another way"


class Placeholder(ErrorModel):
    kind, phrase = "placeholder", "with a word for empty"

    def find(self, table: WrittenTable) -> Iterator[Findings]:
        if len(set().union(*map(_ways_to_say_empty, table.columns))) < 2:
            return
        for index, column in enumerate(table.columns):
            held = (column.placeholders.codes >= 0) | column.cells.per_cell(_stray_words(column), False)
            yield Findings.of(index, np.flatnonzero(held), "", LIKELY, REASON, same_value=True)


def _stray_words(column: WrittenColumn) -> Array:
    if not column.has_values or column.source.conventions.missing is not None:
        return np.zeros(len(column.values), bool)
    return matches(column.cells.texts, _NO_QUANTITY)


def _ways_to_say_empty(column: WrittenColumn) -> set[str]:
    words = {*column.placeholders.texts.to_pylist(), *column.cells.texts.filter(_stray_words(column)).to_pylist()}
    return words | {""} if ((column.codes < 0) & (column.placeholders.codes < 0)).any() else words
