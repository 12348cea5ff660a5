"""The mistakes that people make: a decimal point or unit, a sign, two digits swapped."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from likewise.arrays import Array
from likewise.methods.repair.witnesses import Belief

# What undoes each slip of size or sign, and its share of all slips. Swapped digits have the rest.
FACTORS = {
    "10 times too large": (0.1, 0.15),
    "100 times too large": (0.01, 0.1),
    "1,000 times too large": (0.001, 0.1),
    "10 times too small": (10.0, 0.15),
    "100 times too small": (100.0, 0.1),
    "1,000 times too small": (1000.0, 0.1),
    "to have the wrong sign": (-1.0, 0.15),
}
SWAPPED, SWAPPED_SHARE = "to have two digits swapped", 0.15
MISSPELT = "misspelt"
# A slip can be told only where the guess is good to this share of its size, the number shown lies many spreads from
# it, and the number meant lies within a few. Otherwise every small amount would pass for a tenth of a large one.
VAGUEST, NEAREST_SHOWN, FARTHEST_MEANT = 0.3, 6, 5


@dataclass(frozen=True, eq=False)
class Slips:
    """For each cell: the chance that a slip would have made it, the value then meant, and the slip's name."""

    likelihood: Array
    meant: Array
    names: Array

    @classmethod
    def none(cls, cells: int) -> "Slips":
        return cls(np.zeros(cells), np.full(cells, np.nan), np.full(cells, "", object))


def number_slips(shown: Array, belief: Belief, widths: Array) -> Slips:
    """`widths` is the stretch of the number line that each number shown stands for."""
    slips, guess, spread = Slips.none(len(shown)), belief.guess, belief.spread
    far = np.flatnonzero((spread < VAGUEST * np.abs(guess)) & (np.abs(shown - guess) > NEAREST_SHOWN * spread))
    factors, shares = np.array(list(FACTORS.values())).T
    swapped = [min(swaps(shown[at]), key=lambda number: abs(number - guess[at]), default=np.inf) for at in far]
    meant = np.column_stack([shown[far, None] * factors, swapped])
    gaps = np.abs(meant - guess[far, None]) / spread[far, None]
    density = np.exp(-gaps) / (2 * spread[far, None]) * (gaps < FARTHEST_MEANT)
    likelihood = density * widths[far, None] * np.append(shares * np.abs(factors), SWAPPED_SHARE)
    best, lines = likelihood.argmax(axis=1), np.arange(len(far))
    slips.likelihood[far], slips.meant[far] = likelihood[lines, best].clip(max=1), meant[lines, best]
    slips.names[far] = np.array([*FACTORS, SWAPPED], object)[best]
    return slips


def swaps(number: float) -> list[float]:
    """The numbers that differ by swapping the first two digits, or the next two; later ones change too little.

    >>> swaps(1987), swaps(-2.5)
    ([9187.0, 1897.0], [-5.2])
    """
    text = list(np.format_float_positional(number, 12, trim="-"))
    digits = [at for at, letter in enumerate(text) if letter.isdigit()]
    found = []
    for one, other in pairwise(digits[:3]):
        changed = text.copy()
        changed[one], changed[other] = text[other], text[one]
        if changed != text and (changed[digits[0]] != "0" or abs(number) < 1):
            found.append(float("".join(changed)))
    return found
