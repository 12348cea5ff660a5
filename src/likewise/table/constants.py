"""Columns that have one value on every row, such as the site that a table came from, and later rows with another."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from likewise.arrays import Array
from likewise.files.cell_text import text_array
from likewise.table.distinct import hashed, match_levels, matches, texts_of
from likewise.table.names import matching_columns
from likewise.table.schema import CONSTANT
from likewise.table.screening import names_a_code, names_a_measure, names_a_period
from likewise.table.table import Table

# Only a name or a whole number stands for a group. A date or a measurement moves on by itself.
_NO_NAME = r"\d[-/.:,]\d|^\s*$"


def constant_digests(table: Table) -> dict[str, str]:
    """A hash of each such column's value, so that a model need not hold the value."""
    names = [field.name for field in table.schema.fields if field.why == CONSTANT]
    names = [name for name in names if not (names_a_measure(name) or names_a_period(name) or names_a_code(name))]
    values = {name: texts_of(table.sheet.cells[name].iloc[:1]).fill_null("") for name in names}
    return {name: hashed(text)[0].as_py() for name, text in values.items() if not matches(text, _NO_NAME)[0]}


def other_values(table: Table, digests: Mapping[str, str], entities: Array) -> Counter[str]:
    """For each of those columns that the table has, how many of these entities have another value."""
    counts = Counter[str]()
    for name, digest in digests.items():
        for column in matching_columns(name, table.sheet.cells.columns)[:1]:
            texts = texts_of(table.sheet.cells[column].iloc[table.first_rows[entities]]).fill_null("")
            counts[name] = int(np.sum((match_levels(texts, text_array([digest])) < 0) & ~matches(texts, r"^\s*$")))
    return counts
