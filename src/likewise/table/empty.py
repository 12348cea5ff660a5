"""Which cells are empty. `missing`, where it is given, stands in for every word below."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.table.distinct import Distinct, flags, matches, strings

# As R, pandas, SQL and spreadsheets write them. Case matters, since Na is sodium and Nan a name.
NO_VALUE = ("?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "null", "NULL", "Null", "\\N")
# These can be categories (a strand, a severity), but never numbers or dates.
NO_QUANTITY = (*NO_VALUE, "-", "–", "—", "--", ".", "None", "NaT", "n.a.")


def quantity_words(missing: Sequence[str] | None) -> pa.Array:
    """The texts that are empty in a number or date column."""
    return strings(["", *(NO_QUANTITY if missing is None else missing)])


def _among(texts: pa.Array, words: pa.Array) -> Array:
    return flags(pc.is_in(pc.utf8_lower(texts), value_set=pc.utf8_lower(words)))


def empty_quantities(texts: pa.Array, missing: Sequence[str] | None) -> Array:
    """Which of the distinct texts of a number or date column are empty."""
    return _among(texts, quantity_words(missing))


def empty_values(texts: pa.Array, typed: bool, missing: Sequence[str] | None) -> Array:
    """Which of the distinct texts of any other column are empty."""
    if missing is not None:
        return _among(texts, strings(["", *missing]))
    if typed:
        return np.zeros(len(texts), bool)
    empty = flags(pc.is_in(texts, value_set=strings(["", *NO_VALUE])))
    if empty.any() and _are_short_codes(texts.filter(~empty)):
        return empty & flags(pc.not_equal(texts, "NA"))
    return empty


def _are_short_codes(texts: pa.Array) -> bool:
    """Whether NA would be at home here: US, DE and NA are countries, but YES, NO and NA are answers."""
    codes = np.count_nonzero(matches(texts, r"^[A-Z]{2}$"))
    return bool(codes and 3 * codes >= len(texts) and not matches(texts, r"(?i)^(yes|off|down)$|^.{6}").mean() > 0.1)


def filled_values(texts: pa.Array, typed: bool, missing: Sequence[str] | None) -> Distinct:
    """The distinct values of a column that is neither numbers nor dates, with nulls for its empty cells."""
    values = Distinct.of(texts)
    return values.without(empty_values(values.texts, typed, missing))


def filled_names(texts: pa.Array, typed: bool, missing: Sequence[str] | None) -> Distinct:
    """The same for ids, where a blank names nothing even in a typed frame."""
    values = filled_values(texts, typed, missing)
    return values.without(flags(pc.equal(values.texts, "")))


def filled_labels(texts: pa.Array, typed: bool, missing: Sequence[str] | None) -> Distinct:
    """The same for labels. A dash is no label among numbers or words, but is one beside a plus."""
    values = filled_names(texts, typed, missing)
    if typed or missing is not None or matches(values.texts, r"^[+±]+$").any():
        return values
    return values.without(matches(values.texts, r"^[-–—]$"))
