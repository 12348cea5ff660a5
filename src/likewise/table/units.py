"""What a unit is called and how it converts, by Pint."""

import re
from functools import cache
from typing import Any

import numpy as np

from likewise.arrays import Array
from likewise.table.names import name_words

PERCENT = "percent"


@cache
def _registry() -> Any:
    from pint import UnitRegistry  # it takes most of a second to load, so only a column with two spellings does

    return UnitRegistry()


@cache
def unit_name(word: str) -> str:
    """The one name of all spellings of a unit, or nothing for another word.

    >>> unit_name("lbs"), unit_name("OZ"), unit_name("fl. oz"), unit_name("patients")
    ('pound', 'ounce', 'fluid_ounce', '')
    """
    if word == "%":
        return PERCENT
    joined = re.sub(r"[. ]", "", word)
    for name in (joined, joined.lower(), joined.lower().removesuffix("s")):
        if name.removeprefix("°").isalpha() and (found := _registry().parse_unit_name(name)):
            return str(found[0][0] + found[0][1])
    return ""


def unit_in_header(name: str) -> str:
    """The unit that ends a column's name, as in `weight (kg)`."""
    return PERCENT if "%" in name else unit_name("".join(name_words(name)[-1:]))


def is_unit(name: str) -> bool:
    return name.replace("_", "").isalpha() and bool(_registry().parse_unit_name(name))


def is_duration(name: str) -> bool:
    return is_unit(name) and bool(_registry().Unit(name).is_compatible_with("second"))


def convert(values: Array, unit: str, other: str) -> Array | None:
    """None unless both units measure the same. Percentages become bare fractions, unless they look like those already.

    >>> convert(np.array([212.0]), unit_name("°F"), unit_name("°C")).round().tolist()
    [100.0]
    """
    if unit == PERCENT and not other:
        return None if (np.abs(values) < 1).all() else values / 100
    if not (is_unit(unit) and is_unit(other) and _registry().Unit(unit).is_compatible_with(other)):
        return None
    return np.asarray(_registry().convert(values, unit, other))
