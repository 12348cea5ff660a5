"""Which cells are empty. `missing`, where it is given, stands in for every word below."""

from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.table.distinct import Distinct, flags, matches, strings

Missing: TypeAlias = tuple[str, ...] | None

# As R, pandas, SQL and spreadsheets write them. Case matters, since Na is sodium and Nan a name.
NO_VALUE = strings(["", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "null", "NULL", "\\N"])
# These can be categories (a strand, a severity), but never numbers or dates.
NO_QUANTITY = (*NO_VALUE.to_pylist(), "-", "–", "—", "--", ".", "None", "NaT", "n.a.")
# A calculation that failed leaves these. They are stray cells, but no sign that a column holds something else.
FORMULA_ERRORS = strings(["#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "inf", "-inf", "Inf", "-Inf"])


@cache
def quantity_words(missing: Missing) -> pa.Array:
    """The texts that are empty in a number or date column."""
    return strings(["", *(NO_QUANTITY if missing is None else missing)])


def usable(values: Array, missing: Missing) -> Array:
    """Values with NaN for the infinite ones, and for those that `missing` lists, such as -999."""
    unusable = np.isinf(values)
    if missing:
        unusable |= np.isin(values, pd.to_numeric(list(missing), errors="coerce"))
    return np.where(unusable, np.nan, values) if unusable.any() else values


def _among(texts: pa.Array, words: pa.Array) -> Array:
    return flags(pc.is_in(pc.utf8_lower(texts), value_set=pc.utf8_lower(words)))


def empty_quantities(texts: pa.Array, missing: Missing) -> Array:
    """Which of the distinct texts of a number or date column are empty."""
    return _among(texts, quantity_words(missing))


def empty_values(texts: pa.Array, typed: bool, missing: Missing) -> Array:
    """Which of the distinct texts of any other column are empty."""
    if missing is not None:
        return _among(texts, strings(["", *missing]))
    if typed:
        return np.zeros(len(texts), bool)
    empty = flags(pc.is_in(texts, value_set=NO_VALUE))
    if empty.any() and _are_short_codes(texts.filter(~empty)):
        return empty & flags(pc.not_equal(texts, "NA"))
    return empty


def _are_short_codes(texts: pa.Array) -> bool:
    """Whether NA would be at home here: among US and DE or EU and APAC, but not among answers or genotypes."""
    codes = matches(texts, r"^[A-Z]{2,5}$") & ~matches(texts, r"^(YES|NO|ON|OFF|UP|DOWN|OK|AA|CC|GG|TT)$")
    return bool(matches(texts, r"^[A-Z]{2}$").any() and codes.mean() >= 0.8)


def filled_names(texts: pa.Array, typed: bool, missing: Missing) -> Distinct:
    """The distinct ids, with nulls for the empty cells. A blank names nothing even in a typed frame."""
    values = Distinct.of(texts)
    return values.without(empty_values(values.texts, typed, missing)).without_blanks()


def filled_labels(texts: pa.Array, typed: bool, missing: Missing, known: Sequence[str] = ()) -> Distinct:
    """The same for labels. A dash is no label among numbers or words, but is one beside a plus.

    A few cells cannot show whether NA is a class, so they are judged beside the classes that are `known`.
    """
    if known and not typed and missing is None:
        values, classes = Distinct.of(texts), strings(known)
        beside = filled_labels(pa.concat_arrays([values.texts, classes.cast(values.texts.type)]), typed, missing)
        return values.without((beside.codes[: len(values.texts)] < 0) & ~flags(pc.is_in(values.texts, classes)))
    values = filled_names(texts, typed, missing)
    if typed or missing is not None or matches(values.texts, r"^[+±]+$").any():
        return values
    return values.without(matches(values.texts, r"^[-–—]$"))
