"""Numbers, also as people write them: with decimal commas, thousands marks, currency and percent signs."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.files.cell_text import OTHER_MARK, count_proofs
from likewise.table.cells import in_dtype, number_cells
from likewise.table.columns import Kind, Numbers
from likewise.table.distinct import (
    SAMPLE,
    Distinct,
    Storage,
    as_mask,
    matches,
    sample,
    storage_of,
    stored_numbers,
    texts_of,
)
from likewise.table.kinds.base import EXACT_WHOLE, Field, NumberFormat, Typed
from likewise.table.kinds.category import CategoryKind
from likewise.table.kinds.quantity import QuantityKind, WrittenQuantities, may_hold_quantities
from likewise.table.raw_column import Missing, RawColumn, quantity_words, usable
from likewise.table.screening import names_a_code, numbering_reason

# A column with more decimals than this holds computed values, which have no precision to keep.
MAX_PLACES = 10

_SPACE = " \u00a0\u202f\u2009"
_GROUP = _SPACE + "'’"
_UNIT = r"(?:[A-Z]{0,2}\p{Sc}|%|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč)"
_PARTS = (
    rf"^(?P<sign>[-+−–(]?)(?P<prefix>{_UNIT}[{_SPACE}]*)?(?P<inner>[-+−–(]?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,{_GROUP}]*[\d.,])?(?:[eE][-+]?\d+)?)"
    rf"(?P<close>[-)]?)(?P<suffix>[{_SPACE}]*{_UNIT})?(?P<end>\)?)$"
)
_POWERS = 10.0 ** np.arange(MAX_PLACES + 1)


class NumberKind(QuantityKind):
    plural = "numbers"

    def detect(self, raw: RawColumn, asked: bool) -> Typed | None:
        found = _fit_stored(raw, asked) or _fit_plain(raw, asked) or _fit_written(raw, asked)
        if found and raw.screen and found[0].number.places == 0 and names_a_code(raw.name):
            return CategoryKind().detect(raw, asked)
        return found

    def parse(self, field: Field, raw: RawColumn) -> Array:
        """Later rows may come from a file that has the other decimal mark."""
        missing, mark = raw.conventions.missing, field.number.decimal or raw.conventions.decimal or "."
        if raw.storage is Storage.NUMBERS:
            return usable(stored_numbers(raw.cells), missing)
        values = _plain_numbers(raw.texts, missing)
        if values is None or (mark == "," and not count_proofs(sample(raw.texts), ".")):
            written = WrittenNumbers(raw.quantities)
            values = written.values.per_cell(written.read(written.proven() or mark), np.nan)
        return usable(values, missing)

    def format(self, field: Field, values: Array, like: pd.Series) -> pd.Series:
        values, form = field.rounded(np.asarray(values, np.float64)), field.number
        if storage_of(like) in (Storage.NUMBERS, Storage.MIXED):
            return number_cells(values, like)
        # A column that always shows the same number of decimals keeps their trailing zeros.
        decimals = pc.extract_regex(texts_of(like), rf"[{form.decimal or '.'}](?P<digits>\d+)").drop_null()
        lengths = pc.unique(pc.binary_length(pc.struct_field(decimals, "digits"))).to_pylist()
        padded = len(lengths) == 1 and lengths[0] >= (form.places or 0)
        padded &= form.places != 0 or 2 * len(decimals) > like.count()
        form = replace(form, places=lengths[0]) if padded else form
        texts = [None if np.isnan(value) else form.written(value, padded) for value in values]
        return in_dtype(pd.Series(texts, dtype=object), like)

    def id_reason(self, field: Field, column: Numbers) -> str | None:
        bare = field.number.places == 0 and not (field.number.prefix or field.number.suffix)
        return numbering_reason(field.name, column.values) if bare else None


def _fit_stored(raw: RawColumn, asked: bool) -> Typed | None:
    """Numbers that the frame holds as such. Integers that a float cannot tell apart are codes."""
    if raw.storage is not Storage.NUMBERS:
        return None
    values, dtype = stored_numbers(raw.cells), raw.cells.dtype
    if not asked and dtype.kind not in "fm" and (np.abs(values) >= EXACT_WHOLE).any():
        return None
    return _fit_values(raw, values, "", single=dtype.kind == "f" and getattr(dtype, "itemsize", 8) < 8)


def _fit_plain(raw: RawColumn, asked: bool) -> Typed | None:
    """The short way for numbers as programs write them, where nothing hints at codes or thousands marks."""
    if raw.typed or (raw.storage in (Storage.DATES, Storage.LISTS) and not asked):
        return None
    texts = raw.texts
    values = _plain_numbers(texts, raw.conventions.missing)
    if values is None or np.isnan(values).all():
        return None
    if count_proofs(some := sample(texts), ".") or (raw.conventions.decimal == "." and matches(some, r"\.").any()):
        return _fit_values(raw, values, ".")
    padded = as_mask(pc.starts_with(texts, "0")) & (values >= 1)
    if padded.any() or (np.abs(values) >= 1e15).any() or pc.match_substring(texts, ".").true_count:
        return None
    return _fit_values(raw, values, "")


def _fit_values(raw: RawColumn, values: Array, mark: str, single: bool = False) -> Typed:
    finite = usable(values, raw.conventions.missing)
    field = Field(raw.name, Kind.NUMBER, number=NumberFormat(mark, places=decimal_places(finite, single)))
    if finite is not values and (infinite := values[np.isinf(values)]).size:
        field = replace(field, strays=tuple(map(str, np.unique(infinite))), stray_count=len(infinite))
    return field, Numbers(raw.name, finite)


def _fit_written(raw: RawColumn, asked: bool) -> Typed | None:
    if not asked and not (may_hold_quantities(raw) and _may_be_numbers(raw.quantities.texts)):
        return None
    written = WrittenNumbers(raw.quantities)
    whole = not pc.ascii_is_decimal(written.digits.filter(written.readable)).false_count
    if not asked and (not written.mostly_readable(whole) or written.are_codes()):
        return None
    mark = written.fit_convention(raw.name, raw.conventions.decimal)
    by_text = written.read(mark or ".")
    values = usable(written.values.per_cell(by_text, np.nan), raw.conventions.missing)
    field = Field(raw.name, Kind.NUMBER, number=written.format(mark, decimal_places(values)))
    return written.with_strays(field, by_text), Numbers(raw.name, values)


class WrittenNumbers(WrittenQuantities):
    """The distinct texts of a column, taken apart as numbers under either decimal mark."""

    kind, option = Kind.NUMBER, "--decimal"
    doubt = "that mark separates decimals or thousands. Give the decimal mark: --decimal . or --decimal ,"

    def __init__(self, values: Distinct) -> None:
        self.bare = bool(matches(values.texts, r"^-?[\d.,]+$").all())
        self.parts = None if self.bare else pc.extract_regex(values.texts, _PARTS)
        self.digits = pc.ascii_ltrim(values.texts, "-") if self.bare else self._part("digits")
        super().__init__(values, {mark: matches(self.digits, _valid(mark)) for mark in ".,"})

    def _part(self, name: str) -> pa.Array:
        return pc.struct_field(self.parts, name).fill_null("")

    def ambiguous(self) -> Array:
        return np.asarray(self.valid["."] & self.valid[","] & matches(self.digits, "[.,]"))

    def are_codes(self) -> bool:
        """Whether the numbers are whole, and padded with zeros or too long to count with."""
        digits = self.digits.filter(self.readable)
        if not matches(digits, r"^-?\d+$").all():
            return False
        padded = np.count_nonzero(matches(digits, r"^0\d"))
        lengths = np.asarray(pc.binary_length(digits))
        return bool(padded > 1 or (padded and np.ptp(lengths) == 0) or matches(digits, r"\d{16}").mean() > 0.5)

    def affix(self, side: str) -> str:
        """The commonest sign before ("prefix") or after ("suffix") the digits."""
        if self.bare:
            return ""
        cells = pd.Series(self.values.counts * self.readable).groupby(self._part(side).to_pandas()).sum()
        signed = cells.drop("", errors="ignore")
        return str(signed.idxmax()) if signed.sum() * 2 > cells.sum() else ""

    def format(self, mark: str, places: int | None) -> NumberFormat:
        """The way that these numbers are written."""
        groups = f"[{OTHER_MARK[mark or '.']}{_GROUP}]"
        grouped, counts = self.valid[mark or "."] & matches(self.digits, groups), self.values.counts
        is_usual = counts[grouped].sum() >= max(counts[matches(self.digits, r"^\d{5}")].sum(), 1)
        thousands = re.findall(groups, pc.min(self.digits.filter(grouped)).as_py())[0] if is_usual else ""
        return NumberFormat(mark, thousands, self.affix("prefix"), self.affix("suffix"), places)

    def read(self, mark: str) -> Array:
        """The value of each text, and NaN for one that is no number with this mark."""
        digits = pc.if_else(self.valid[mark], self.digits, None)
        if self.bare:
            digits = pc.replace_substring(digits, OTHER_MARK[mark], "")
            negative = as_mask(pc.starts_with(self.values.texts, "-"))
        else:
            digits = pc.replace_substring_regex(digits, f"[{OTHER_MARK[mark]}{_GROUP}]", "")
            negative = matches(self.values.texts, r"^[^\d]*[-−–(]|-[^\d]*$")
        sizes = np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))
        return np.where(negative, -sizes, sizes)


def _valid(mark: str) -> str:
    """The digits of a number with this decimal mark. Groups of two before the last are Indian."""
    group = f"[{OTHER_MARK[mark]}{_GROUP}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}})"
    return rf"^({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


def _may_be_numbers(texts: pa.Array) -> bool:
    """A quick look that spares columns of words the full reading."""
    some = sample(texts)
    return bool(matches(some, r"^[^\d]{0,6}\d[^a-df-zA-DF-Z/:]*[^\d]{0,4}$").sum() * 4 >= max(len(some), 1))


def _plain_numbers(texts: pa.Array, missing: Missing) -> Array | None:
    """The values of a column in which every filled cell is a number as programs write it, or else None."""
    words = quantity_words(missing)
    try:
        # A cast that fails costs more than one that works, so a few cells go first.
        for part in (sample(texts)[:16], texts) if len(texts) > SAMPLE else (texts,):
            empty = pc.is_in(part, value_set=words)
            numbers = (pc.if_else(empty, None, part) if empty.true_count else part).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return np.asarray(numbers)


def decimal_places(values: Array, single: bool = False) -> int | None:
    """The fewest decimals that write every value; `single` if they came from float32.

    Whole numbers with a slip in a hundred are still whole numbers.

    >>> decimal_places(np.array([1.5, np.nan, 0.1 + 0.2, 2.25])), decimal_places(np.array([1 / 3]))
    (2, None)
    """

    def inexact(scaled: Array) -> Array:
        return np.asarray((np.abs(scaled - np.rint(scaled)) > (1.2e-7 if single else 1e-15) * np.abs(scaled)).any(0))

    with np.errstate(over="ignore", invalid="ignore"):
        slips = np.count_nonzero(np.floor(values) < values)
        if np.count_nonzero(values[:100] % 1 > 0) < 5 and 100 * slips < np.count_nonzero(np.abs(values) > 0):
            return 0
        possible = np.flatnonzero(~inexact(values[:100, None] * _POWERS)).tolist()
        return next((places for places in possible if not inexact(values * _POWERS[places])), None)


KIND = NumberKind()
