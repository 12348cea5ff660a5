"""Numbers as people write them: decimal commas, thousands marks, currency and percent signs."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.files.codec import stored
from likewise.table.distinct import SAMPLE, Distinct, flags, matches, sample
from likewise.table.empty import Missing, quantity_words

# Beyond this a float no longer tells one whole number from the next.
EXACT_WHOLE = 2.0**53
# A column with more decimals than this holds computed values, which have no precision to keep.
MOST_PLACES = 10

_SPACE = " \u00a0\u202f\u2009"
_GROUP = _SPACE + "'’"
_UNIT = r"(?:[A-Z]{0,2}\p{Sc}|%|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč)"
_PARTS = (
    rf"^(?P<sign>[-+−–(]?)(?P<prefix>{_UNIT}[{_SPACE}]*)?(?P<inner>[-+−–(]?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,{_GROUP}]*[\d.,])?(?:[eE][-+]?\d+)?)"
    rf"(?P<close>[-)]?)(?P<suffix>[{_SPACE}]*{_UNIT})?(?P<end>\)?)$"
)
_OTHER_MARK = {".": ",", ",": "."}


class AmbiguousError(InputError):
    """A column can be read in two ways. The rest of the file, or an option, may settle it."""


@stored("decimal", "thousands", "prefix", "suffix", "places")
@dataclass(frozen=True)
class NumberForm:
    """How a column writes its numbers. `decimal` is empty where it shows no mark, `places` None for any precision."""

    decimal: str = ""
    thousands: str = ""
    prefix: str = ""
    suffix: str = ""
    places: int | None = None

    def written(self, value: float, padded: bool = False) -> str:
        """A value in this form.

        >>> NumberForm(",", ".", suffix=" €", places=2).written(-1234.5, padded=True)
        '-1.234,50 €'
        """
        digits = f"{abs(value):,.15g}" if self.places is None else f"{abs(value):,.{self.places}f}"
        if self.places and not padded:
            digits = digits.rstrip("0").removesuffix(".")
        digits = digits.translate({ord(","): self.thousands, ord("."): self.decimal or "."})
        return f"{'-' if value < 0 else ''}{self.prefix}{digits}{self.suffix}"


def _valid(mark: str) -> str:
    """The digits of a number with this decimal mark. Groups of two before the last are Indian."""
    group = f"[{_OTHER_MARK[mark]}{_GROUP}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}})"
    return rf"^({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


class WrittenNumbers:
    """The distinct texts of a column, taken apart as numbers under either decimal mark."""

    def __init__(self, values: Distinct) -> None:
        self.values = values
        self.bare = bool(matches(values.texts, r"^-?[\d.,]+$").all())
        self.parts = None if self.bare else pc.extract_regex(values.texts, _PARTS)
        self.digits = pc.ascii_ltrim(values.texts, "-") if self.bare else self._part("digits")
        self.valid = {mark: matches(self.digits, _valid(mark)) for mark in ".,"}
        self.numeric = self.valid["."] | self.valid[","]

    def _part(self, name: str) -> pa.Array:
        return pc.struct_field(self.parts, name).fill_null("")

    def only(self, mark: str) -> Array:
        """The texts that are numbers with this decimal mark and no other."""
        return np.asarray(self.valid[mark] & ~self.valid[_OTHER_MARK[mark]])

    def shown_mark(self) -> str:
        """The decimal mark that most cells prove, if any does."""
        points, commas = (self.values.counts[self.only(mark)].sum() for mark in ".,")
        return "" if points == commas == 0 else "." if points >= commas else ","

    def ambiguous(self) -> str | None:
        """A text such as 1,234 whose value depends on the mark."""
        both = self.valid["."] & self.valid[","] & matches(self.digits, "[.,]")
        return pc.min(self.values.texts.filter(both)).as_py() if both.any() else None

    def affix(self, side: str) -> str:
        """The commonest sign before ("prefix") or after ("suffix") the digits."""
        if self.bare:
            return ""
        cells = pd.Series(self.values.counts * self.numeric).groupby(self._part(side).to_pandas()).sum()
        signed = cells.drop("", errors="ignore")
        return str(signed.idxmax()) if signed.sum() * 2 > cells.sum() else ""

    def form(self, mark: str, places: int | None) -> NumberForm:
        """The way that these numbers are written."""
        groups = f"[{_OTHER_MARK[mark or '.']}{_GROUP}]"
        grouped = pc.min(self.digits.filter(self.valid[mark or "."] & matches(self.digits, groups))).as_py()
        thousands = re.findall(groups, grouped)[0] if grouped else ""
        return NumberForm(mark, thousands, self.affix("prefix"), self.affix("suffix"), places)

    def read(self, mark: str) -> Array:
        """The value of each text, and NaN for one that is no number with this mark."""
        digits = pc.if_else(self.valid[mark], self.digits, None)
        if self.bare:
            digits = pc.replace_substring(digits, _OTHER_MARK[mark], "")
            negative = flags(pc.starts_with(self.values.texts, "-"))
        else:
            digits = pc.replace_substring_regex(digits, f"[{_OTHER_MARK[mark]}{_GROUP}]", "")
            negative = matches(self.values.texts, r"^[^\d]*[-−–(]|-[^\d]*$")
        sizes = np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))
        return np.where(negative, -sizes, sizes)


def may_be_numbers(texts: pa.Array) -> bool:
    """A quick look that spares columns of words the full reading."""
    some = sample(texts)
    return bool(matches(some, r"^[^\d]{0,6}\d[^a-df-zA-DF-Z/:]*[^\d]{0,4}$").sum() * 4 >= max(len(some), 1))


def plain_numbers(texts: pa.Array, missing: Missing) -> Array | None:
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


def proves_point(texts: pa.Array) -> bool:
    """Whether a sample of plain numbers has one whose point cannot be a thousands mark."""
    return bool(matches(sample(texts), r"\.(\d\d?|\d{4,})$|^-?(0|\d{4,})?\.\d").any())


def are_codes(digits: pa.Array) -> bool:
    """Whether distinct whole numbers are codes: padded with zeros, or too long to count with."""
    if not matches(digits, r"^-?\d+$").all():
        return False
    padded = np.count_nonzero(matches(digits, r"^0\d"))
    lengths = np.asarray(pc.binary_length(digits))
    return bool(padded > 1 or (padded and np.ptp(lengths) == 0) or matches(digits, r"\d{16}").mean() > 0.5)


def stored_numbers(cells: pd.Series) -> Array:
    """A column that the frame holds as numbers, without a copy where it is float64. Durations are seconds."""
    if cells.dtype == np.float64:
        return np.asarray(cells.values)
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds()
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind != "O":
        return np.asarray(cells.values, np.float64)
    return np.asarray(cells.to_numpy(np.float64, na_value=np.nan))


def usable(values: Array, missing: Missing) -> Array:
    """Values with NaN for the infinite ones, and for those that `missing` lists, such as -999."""
    unusable = np.isinf(values)
    if missing:
        unusable |= np.isin(values, pd.to_numeric(list(missing), errors="coerce"))
    return np.where(unusable, np.nan, values) if unusable.any() else values


_POWERS = 10.0 ** np.arange(MOST_PLACES + 1)


def decimal_places(values: Array, single: bool = False) -> int | None:
    """The fewest decimals that write every value; `single` if they came from float32.

    Whole numbers with a slip in a hundred are still whole numbers.

    >>> decimal_places(np.array([1.5, np.nan, 0.1 + 0.2, 2.25])), decimal_places(np.array([1 / 3]))
    (2, None)
    """
    tolerance = 1.2e-7 if single else 1e-15
    if np.count_nonzero(values[:100] % 1 > 0) < 5 and 100 * np.count_nonzero(
        np.floor(values) < values
    ) < np.count_nonzero(np.abs(values) > 0):
        return 0
    first = float(values[0]) if len(values) else 0.0
    start = 0
    # The first value rules most precisions out at no cost, which matters with thousands of columns.
    while start <= MOST_PLACES and abs(round(first, start) - first) > tolerance * abs(first):
        start += 1
    for places in range(start, MOST_PLACES + 1):
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = values * _POWERS[places]
            off = np.abs(scaled - np.rint(scaled)) > tolerance * np.abs(scaled)
        if not off.any():
            return places
        values = values[off]
    return None
