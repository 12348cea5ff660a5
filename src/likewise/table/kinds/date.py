"""Dates and times, also as people write them, as days since 1970. Times with a zone are taken in UTC.

pandas reads the dates that a frame holds, but not texts: with one format it fails on a column that has several, and
with `format="mixed"` it is thirty times slower, swaps day and month where only that gives a date, and takes
1.2.10 for one.
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.files.cell_text import text_array
from likewise.table.cells import in_dtype, number_cells
from likewise.table.columns import Kind
from likewise.table.distinct import FEW_VALUES, Distinct, Storage, matches, positions, sample, storage_of
from likewise.table.kinds.base import DAY, DateFormat, Field, Typed, timestamps
from likewise.table.kinds.quantity import QuantityKind, WrittenQuantities, may_hold_quantities
from likewise.table.raw_column import RawColumn

# A two-digit year from here on is of the 1900s, as in POSIX.
CENTURY_PIVOT = 69

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_CLOCK = r"^(\d\d?:\d\d)"
_PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<first>\d{{4}}|\d\d?|{_NAME})(?:st|nd|rd|th)?(?P<gap>[-/. ]|\. )"
    rf"(?P<second>\d\d?|{_NAME})(?:st|nd|rd|th)?(?:(?P<later>[-/. ]|[.,] )(?P<third>\d{{4}}|\d\d?))?"
    r"(?:(?P<join>T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))?"
    r"(?:[ \x{202f}]?(?P<half>[ap])m)? ?(?:(?P<utc>Z|UTC|GMT)?(?P<zone>[-+]\d\d)?:?(?P<zone_minute>\d\d)?))?$"
)


class DateKind(QuantityKind):
    plural = "dates"
    drifts = True
    unit = " days"
    above_word = "after"

    def detect(self, raw: RawColumn, asked: bool) -> Typed | None:
        if raw.storage is Storage.DATES:
            days = stored_dates(raw.cells)
            field = Field(raw.name, Kind.DATE, date=_iso_format(days))
            return field, self.encode(field, days)
        if not asked and not (may_hold_quantities(raw) and _may_be_dates(raw.quantities.texts)):
            return None
        written = WrittenDates(raw.quantities)
        if not asked and not written.mostly_readable():
            return None
        order = written.fit_convention(raw.name, raw.conventions.dates)
        days = written.days[order or "dmy"]
        field = written.with_strays(Field(raw.name, Kind.DATE, date=written.format(order)), days)
        return field, self.encode(field, written.values.per_cell(days, np.nan))

    def parse(self, field: Field, raw: RawColumn) -> Array:
        if raw.storage is Storage.DATES:
            return stored_dates(raw.cells)
        written = WrittenDates(raw.quantities)
        order = written.convention(field.name, field.date.order or raw.conventions.dates)
        return written.values.per_cell(written.days[order or "dmy"], np.nan)

    def format(self, field: Field, values: Array, like: pd.Series) -> pd.Series:
        days, storage = self.round(field, np.asarray(values, np.float64)), storage_of(like)
        if storage is Storage.DATES:
            return date_cells(days, like)
        return number_cells(days, like) if storage is Storage.NUMBERS else in_dtype(field.date.written(days), like)

    def round(self, field: Field, values: Array) -> Array:
        steps = DAY / field.date.step
        return np.asarray(np.rint(values * steps) / steps)

    def show(self, field: Field, value: float) -> str:
        return str(field.date.written(self.round(field, np.array([value])))[0])

    def show_bound(self, field: Field, cut: float) -> str:
        step = field.date.step / DAY
        return field.show(np.floor(cut / step + 1e-6) * step)


def stored_dates(cells: pd.Series) -> Array:
    """A column that the frame holds as dates."""
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    if pd.api.types.infer_dtype(cells) == "date":
        cells = cells.astype("datetime64[us]")  # pandas 2 would count in nanoseconds, which begin in 1677
    instants = pd.to_datetime(cells, utc=True).dt.tz_localize(None).astype("datetime64[us]").to_numpy()
    return np.asarray((instants - np.datetime64(0, "us")) / np.timedelta64(1, "D"))


def date_cells(days: Array, like: pd.Series) -> pd.Series:
    cells = timestamps(days).rename(like.name)
    if isinstance(like.dtype, pd.PeriodDtype):
        return cells.dt.to_period(like.dtype.freq)
    example = next(iter(like.dropna().head(1)), None)
    if zone := getattr(example, "tzinfo", getattr(like.dtype, "tz", None)):
        cells = cells.dt.tz_localize("UTC").dt.tz_convert(zone)
    if example is not None and not hasattr(example, "hour"):
        cells = cells.dt.date
    return cells.astype(like.dtype)


def _precision(days: Array) -> float:
    """The longest step, in seconds, on which all the dates fall."""
    seconds = np.round(days[~np.isnan(days)] * DAY, 3)
    return next((step for step in (DAY, 3600, 60, 1) if not (seconds % step).any()), 0.001)


def _iso_format(days: Array) -> DateFormat:
    """The form in which to show dates that were never text."""
    step = _precision(days)
    return DateFormat("%Y-%m-%d" + ("" if step == DAY else " %H:%M" if step >= 60 else " %H:%M:%S"), step=step)


def _may_be_dates(texts: pa.Array) -> bool:
    """A quick look that spares other columns the full reading."""
    if len(texts) > FEW_VALUES and _may_be_times(texts):
        return True
    some = sample(texts)
    return bool(matches(some, r"\d[-/. ]+\w+[-/., ]+\d|^\w+\.?[-/ ]\d").any() and matches(some, _PARTS).mean() > 0.25)


def _may_be_times(texts: pa.Array) -> bool:
    """Whether these are times of day without a date. They are read as times of 1 January 1970."""
    return bool(len(texts) and matches(sample(texts), _CLOCK).mean() > 0.5)


class WrittenDates(WrittenQuantities):
    """The distinct texts of a column, taken apart as dates under either order of day and month."""

    kind, option = Kind.DATE, "--dates"
    doubt = "the day or the month comes first. Give --dates dmy or --dates mdy."

    def __init__(self, values: Distinct) -> None:
        self.clock = _may_be_times(values.texts)
        texts = pc.replace_substring_regex(values.texts, _CLOCK, r"1970-01-01 \1") if self.clock else values.texts
        self.parts = pc.extract_regex(texts, _PARTS)
        seconds = self._time_of_day()
        self.days = {order: days + seconds / DAY for order, days in self._dates().items()}
        super().__init__(values, {order: ~np.isnan(days) for order, days in self.days.items()})

    def ambiguous(self) -> Array:
        return np.asarray(self.valid["dmy"] & self.valid["mdy"] & (self.days["dmy"] != self.days["mdy"]))

    def customary(self) -> str:
        """Nobody who writes dots puts the month first."""
        return "dmy" if matches(self.values.texts.filter(self.readable), r"^\d\d?\. ?\d").any() else ""

    def format(self, order: str) -> DateFormat:
        """The way that these dates are written, going by the longest."""
        valid = self.valid[order or "dmy"]
        if not valid.any():
            return DateFormat(order=order)
        lengths = np.asarray(pc.binary_length(self.values.texts)) * valid
        example = pc.min(self.values.texts.filter(lengths == lengths.max()))
        parts = self.parts[pc.index(self.values.texts, example).as_py()].as_py()
        pattern = _time_pattern(parts).lstrip() if self.clock else _date_pattern(parts, order) + _time_pattern(parts)
        return DateFormat(pattern, order, _precision(self.days[order or "dmy"]))

    def _part(self, name: str) -> Distinct:
        return Distinct.of(pc.struct_field(self.parts, name))

    def _number(self, name: str, absent: float = np.nan) -> tuple[Array, Array, Array]:
        """A part's value, its length, and whether it is the name of a month."""
        part = self._part(name)
        month = positions(pc.ascii_lower(pc.utf8_slice_codeunits(part.texts, 0, 3)), text_array(_MONTHS)) + 1
        digits = pc.if_else(matches(part.texts, r"\d"), pc.ascii_ltrim(part.texts, "+"), None).cast(pa.float64())
        value = np.where(month > 0, month, np.asarray(digits.fill_null(absent)))
        length = np.where(month > 0, 0, np.asarray(pc.binary_length(part.texts)))
        return part.per_cell(value, np.nan), part.per_cell(length, 0), part.per_cell(month > 0, False)

    def _has(self, name: str, pattern: str) -> Array:
        part = self._part(name)
        return part.per_cell(matches(part.texts, pattern), False)

    def _time_of_day(self) -> Array:
        hour, minute, seconds, zone, zone_minute = (
            self._number(name, absent=0)[0] for name in ("hour", "minute", "seconds", "zone", "zone_minute")
        )
        hour = np.where(self._has("half", "."), hour % 12 + 12 * self._has("half", "[pP]"), hour)
        offset = zone * 60 + np.copysign(zone_minute, zone)
        return np.where((hour <= 24) & (minute < 60), (hour * 60 + minute - offset) * 60 + seconds, np.nan)

    def _dates(self) -> dict[str, Array]:
        first, first_length, first_named = self._number("first")
        second, second_length, second_named = self._number("second")
        third, third_length, _ = self._number("third")
        year_first = first_length == 4
        months_only = year_first & (third_length == 0) & (second_length == 2) & self._has("gap", "[-/]")
        year = np.where(third_length == 2, third + np.where(third < CENTURY_PIVOT, 2000, 1900), third)
        # 1.2.10 is a version and 12 10 20 a list; a date in such a form has a full year or two digits throughout.
        padded = (first_length == 2) & (second_length == 2)
        plausible = self._has("gap", "[-/]") | (self._has("gap", r"\.") & (padded | (third_length == 4)))
        year = np.where((third_length > 1) & (plausible | first_named | second_named), year, np.nan)
        by_year = _days(first, second, np.where(months_only, 1, third))
        day_first = np.where(first_named, np.nan, _days(year, second, first))
        month_first = np.where(second_named, np.nan, _days(year, first, second))
        settled = np.where(year_first, by_year, np.fmax(day_first, month_first))
        certain = year_first | first_named | second_named
        return {"dmy": np.where(certain, settled, day_first), "mdy": np.where(certain, settled, month_first)}


def _days(year: Array, month: Array, day: Array) -> Array:
    """Days since 1970, and NaN for a date that no calendar has."""
    possible = (year >= 1000) & (year < 3000) | (year == 9999)
    possible &= (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(possible, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    start, end = (moment.astype("datetime64[D]").astype(np.int64) for moment in (months, months + 1))
    return np.where(possible & (day <= end - start), start + day - 1, np.nan)


def _date_pattern(parts: dict[str, str], order: str) -> str:
    first, second, third = parts["first"], parts["second"], parts["third"]
    name = next((part for part in (first, second) if re.match(r"\D", part)), "")
    month = "%m" if not name else "%b" if len(name) <= 4 else "%B"
    year = "%y" if len(third) == 2 else "%Y"
    if len(first) == 4 and first != name:
        fields = ("%Y", month, "%d" if third else "")
    elif first == name or (order == "mdy" and not name):
        fields = (month, "%d", year)
    else:
        fields = ("%d", month, year)
    return fields[0] + parts["gap"] + fields[1] + parts["later"] + fields[2]


def _time_pattern(parts: dict[str, str]) -> str:
    if not parts["hour"]:
        return ""
    clock = ("%I:%M" if parts["half"] else "%H:%M") + (":%S" if parts["seconds"] else "")
    zone = "+00:00" if parts["zone"] else parts["utc"]
    return parts["join"] + clock + (" %p" if parts["half"] else "") + zone


KIND = DateKind()
