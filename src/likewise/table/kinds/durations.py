"""Durations as people and programs write them. They are numbers, in seconds."""

import datetime
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.table.distinct import Distinct, matches, sample
from likewise.table.names import name_words

_SECONDS = r":[0-5]\d(\.\d+)?"
_PART = r"\d+(\.\d+)? ?(d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)"
# Each form, by its name. A column has the first form that any of its cells has.
_FORMS = {
    "python": rf"-?\d+ days?, \d+:\d\d{_SECONDS}",
    "pandas": rf"-?\d+ days? \+?\d+:\d\d{_SECONDS}",
    "hours": rf"-?\d+:[0-5]\d{_SECONDS}",
    "minutes": rf"-?\d+{_SECONDS}",
    "iso": r"-?P(\d+D|(\d+D)?T(\d+(\.\d+)?[HMS])+)",
    "letters": rf"({_PART},? ?)+{_PART}",
}
_ANY = f"^({'|'.join([*_FORMS.values(), _PART])})$"
_IN_LETTERS = "(?i)^(?P<sign>-?)P?" + "".join(rf"T?(?:(?P<{unit}>[\d.]+) ?{unit}[a-z]*?,? ?)?" for unit in "dhms") + "$"
_ON_A_CLOCK = r"^(?:(?P<d>-?\d+) days?,? \+?)?(?P<sign>-?)(?:(?P<h>\d+):)?(?P<m>\d+):(?P<s>[\d.]+)$"
_NO_TIME_OF_DAY = r"^(-|2[5-9]:|[3-9]\d:|\d{3,}:|\d+:\d\d\.)"
# Fewer cells than this that no clock shows are slips among times of day.
_SLIP_SHARE = 0.05
_WORDS = {"duration", "dur", "elapsed", "runtime", "length", "lap", "pace", "spent", "dauer", "durée"}


def duration_form(values: Distinct, name: str, asked: bool) -> str:
    """The form of a column's durations, or nothing if it holds others, or times of day."""
    if not len(values.texts) or matches(sample(values.texts), _ANY).mean() <= 0.5:
        return ""
    form = next((form for form, pattern in _FORMS.items() if matches(values.texts, f"^{pattern}$").any()), "")
    words = set(name_words(name))
    if form in ("hours", "minutes") and not asked and (not words & _WORDS or words & {"start", "end", "at"}):
        beyond = values.counts[matches(values.texts, _NO_TIME_OF_DAY) & matches(values.texts, _ANY)].sum()
        return form if beyond > _SLIP_SHARE * values.counts.sum() else ""
    return "whole minutes" if form == "letters" and not matches(values.texts, r"\d ?s").any() else form


def read_durations(texts: pa.Array) -> Array:
    """Seconds, or NaN. Two parts are minutes and seconds; were they hours and minutes, only the scale would differ.

    >>> read_durations(pa.array(["26:03:00", "-1:30", "1 day, 0:00:01", "1h 30m", "PT2M", "soon"])).tolist()
    [93780.0, -90.0, 86401.0, 5400.0, 120.0, nan]
    """
    texts, seconds = pc.if_else(matches(texts, _ANY), texts, None), np.full(len(texts), np.nan)
    for pattern in (_IN_LETTERS, _ON_A_CLOCK):
        parts = pc.extract_regex(texts, pattern)
        numbers = (pc.replace_substring_regex(pc.struct_field(parts, name), "^$", "0") for name in "dhms")
        days, hours, minutes, rest = (np.asarray(one.cast(pa.float64())) for one in numbers)
        sign = np.where(matches(pc.struct_field(parts, "sign"), "-"), -1, 1)
        seconds = np.fmax(seconds, sign * (((24 * days + hours) * 60 + minutes) * 60 + rest))
    return seconds


def written_duration(seconds: float, form: str) -> str:
    """The inverse.

    >>> [written_duration(93_785, form) for form in _FORMS]
    ['1 day, 2:03:05', '1 days 02:03:05', '26:03:05', '1563:05', 'PT26H3M5S', '26h 3m 5s']
    """
    if form in ("python", "pandas"):
        return str((datetime.timedelta if form == "python" else pd.Timedelta)(seconds=seconds))
    minutes, rest = divmod(abs(round(seconds / 60) * 60 if form == "whole minutes" else seconds), 60)
    hours, second = int(minutes // 60), f"{rest:06.3f}".rstrip("0").removesuffix(".")
    letters = re.sub(r"^0h | 0s$", "", f"{hours}h {minutes % 60:.0f}m {float(second):g}s")
    texts = {
        "hours": f"{hours}:{minutes % 60:02.0f}:{second}",
        "minutes": f"{minutes:.0f}:{second}",
        "iso": "PT" + letters.upper().replace(" ", ""),
    }
    return ("-" if seconds < 0 else "") + texts.get(form, letters)
