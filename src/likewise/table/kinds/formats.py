"""How a column writes its numbers or its dates."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.table.kinds.durations import written_duration

DAY = 86_400
# Beyond this a float no longer tells one whole number from the next.
EXACT_WHOLE = 2.0**53
# Enough digits to tell two bounds of an interval apart, and few enough to read at a glance.
SHOWN_DIGITS = 4


@stored("decimal", "thousands", "prefix", "suffix", "places", "duration")
@dataclass(frozen=True)
class NumberFormat:
    """How a column writes its numbers. `decimal` is empty where it shows no mark, `places` None for any precision.

    Numbers that have a form of `duration` are seconds.
    """

    decimal: str = ""
    thousands: str = ""
    prefix: str = ""
    suffix: str = ""
    places: int | None = None
    duration: str = ""

    def written(self, value: float, padded: bool = False) -> str:
        """A value in this form.

        >>> NumberFormat(",", ".", suffix=" €", places=2).written(-1234.5, padded=True)
        '-1.234,50 €'
        """
        if self.duration:
            return written_duration(round(value, 3 if self.places is None else self.places), self.duration)
        digits = f"{abs(value):,.15g}" if self.places is None else f"{abs(value):,.{self.places}f}"
        if self.places and not padded:
            digits = digits.rstrip("0").removesuffix(".")
        digits = digits.translate({ord(","): self.thousands, ord("."): self.decimal or "."})
        return f"{'-' if value < 0 else ''}{self.prefix}{digits}{self.suffix}"

    def shown(self, value: float) -> str:
        """A value with no more digits than a reader needs."""
        magnitude = int(np.floor(np.log10(abs(value)))) if value else 0
        if not -7 < magnitude < 15:
            return replace(self, places=None).written(float(f"{value:.{SHOWN_DIGITS}g}"))
        places = max(SHOWN_DIGITS - 1 - magnitude, 0)
        if self.places is not None:
            # The column's own values are shown in full, and a bound between two of them has one decimal more.
            own = self.places <= 6 and abs(round(value, self.places) - value) <= 1e-7 * abs(value)
            places = self.places if own else min(places, self.places + 1)
        return replace(self, places=places).written(round(value, places))

    def rounded(self, values: Array) -> Array:
        if self.places is None:
            return values
        whole = np.abs(values) >= EXACT_WHOLE
        return np.where(whole, values, np.round(np.where(whole, 0, values), self.places) + 0.0)


@stored("pattern", "order", "step", "offset", "months", "first_year")
@dataclass(frozen=True)
class DateFormat:
    """How a column writes its dates. `order` is empty where it shows none, and `step` is its precision in seconds.

    Its clocks are `offset` seconds ahead of UTC. `months` are the names for %b, if they are not English. Two digits
    mean one of the hundred years from `first_year` on.
    """

    pattern: str = "%Y-%m-%d"
    order: str = ""
    step: float = DAY
    offset: int = 0
    months: tuple[str, ...] = ()
    first_year: int = 1950

    def written(self, days: Array) -> pd.Series:
        """Days since 1970 in this form."""
        moments = timestamps(days + self.offset / DAY)
        # Not every `strftime` has %-d or %3f, so control codes mark where digits are to go.
        pattern = re.sub(
            r"%(\d)f", lambda digits: "%f" + "\x02" * (6 - int(digits[1])), self.pattern.replace("%-", "\x01%")
        )
        texts = moments.dt.strftime(pattern)
        for month, name in enumerate(self.months, 1):
            texts = texts.mask(moments.dt.month == month, moments.dt.strftime(pattern.replace("%b", name)))
        marked = "\x010?|" + r"\d" * pattern.count("\x02") + "\x02+"
        return texts if pattern == self.pattern else texts.str.replace(marked, "", regex=True)


def timestamps(days: Array) -> pd.Series:
    """Days since 1970 as timestamps, to the millisecond."""
    return pd.Series(np.rint(days * (DAY * 1000)).astype("datetime64[ms]"))
