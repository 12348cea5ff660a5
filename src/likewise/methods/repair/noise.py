"""How a cell comes to show its value: it is right, or wrong in one of three ways, at rates that EM fits.

A right number is Student-t around its guess at one of several widths, is a log-normal multiple of it, or repeats a
neighbour's. A wrong cell is stray (anything in the column's range), borrowed (another row's value) or a slip.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from likewise.arrays import Array
from likewise.methods.repair.cells import Variable
from likewise.methods.repair.slips import MISSPELT, Slips, number_slips
from likewise.methods.repair.witnesses import Belief

STRAY, BORROWED, SLIP = range(3)
# The widths of right numbers, in spreads. The last lets a good column have a long tail.
WIDTHS = np.array([0.3, 0.7, 1.4, 4.0])
# Borrowed cells look like right ones that are hard to predict, so an unbounded rate would take those for wrong.
HIGHEST_RATES = np.array([0.45, 0.05, 0.05])
# Even in a table that shows no other mistake, one cell in so many may be wrong.
LOWEST_RATES = np.array([1e-4, 1e-6, 1e-3])
FIRST_RATES = np.array([0.1, 0.0, 0.003])
FIRST_HIGHEST = np.array([0.4, 0.0, 0.003])
# A column's rates are pulled towards the table's as firmly as this many rows would.
TABLE_ROWS = 200
STEPS = 40
# A column this skewed gets one more shape: a tail of this width on its long side.
SKEWED, TAIL_WIDTH = 1, 2.5
# No column has more borrowed cells than this quantile of the columns.
BORROWED_QUANTILE = 0.25
# Imagined cells that keep each shape alive; the wide one gets fewer, or it would explain wrong cells away.
SHAPE_CELLS = np.array([0.5, 0.5, 0.5, 0.15, 0.5, 0.5, 0.5])
FEWEST_AMOUNTS = 5
# Of the rare values that are right, this share happen to be one keystroke from a common one.
LOOKALIKES = 0.01
# A column is predictable if the guesses spare this share of the error, less so many standard errors.
LEAST_SKILL, SURE_DEVIATIONS = 0.03, 2.5
# Where none is, nothing tells stray cells from an odd distribution, so they are taken to be this rare.
BLIND_RATE = 0.002
# The density of a measure's values is smoothed over this many distinct ones each way.
SMOOTHED = 5


@dataclass(frozen=True, eq=False)
class Likelihoods:
    """The chance of what each cell shows if it is `right` (shapes × cells), and if it is `wrong` (ways × cells).

    The column is `predictable` if the guesses clearly beat its median or its commonest value.
    """

    right: Array
    wrong: Array
    slips: Slips
    predictable: bool


@dataclass(frozen=True, eq=False)
class Inventory:
    """A column's distinct `values` and their `shares`. Each number stands for the stretch between two `edges`.

    `meant` gives for each level of a category the one that it may be a misspelling of.
    """

    values: Array
    shares: Array
    edges: Array | None = None
    meant: Array | None = None

    @classmethod
    def of(cls, variable: Variable, known: Array, meant: Array | None) -> Self:
        if not variable.is_measure:
            return cls(np.arange(len(variable.counts)), (variable.counts - 0.5).clip(0.5) / len(known), meant=meant)
        values, counts = np.unique(known, return_counts=True)
        padded = np.pad(values, 1, "reflect", reflect_type="odd")
        edges, below, places = padded[1:] / 2 + padded[:-1] / 2, np.r_[0, counts.cumsum()], np.arange(len(values))
        low, high = (places - SMOOTHED).clip(0), (places + SMOOTHED + 1).clip(max=len(values))
        smoothed = (below[high] - below[low]) * np.diff(edges) / (edges[high] - edges[low])
        return cls(values, np.where(counts > 2, counts, np.minimum(smoothed, counts + 2)) / len(known), edges)

    def likelihoods(self, shown: Array, belief: Belief, skewness: float) -> Likelihoods:
        place = np.searchsorted(self.values, shown)
        if self.edges is None:
            slips, stray = self._misspellings(place, belief), np.full(len(shown), 1 / len(self.values))
            wrong = np.array([stray, self.shares[place], slips.likelihood])
            predictable = _clearly_less(shown != belief.guess, shown != self.shares.argmax())
            right = belief.agreement * np.where(slips.names == MISSPELT, LOOKALIKES, 1)
            return Likelihoods(right[None] + 1e-12, wrong, slips, predictable)
        widths = self.edges[place + 1] - self.edges[place]
        ends = (np.r_[-np.inf, self.edges[1:-1], np.inf][[place, place + 1]] - belief.guess) / belief.spread
        bells = np.diff(student_cdf(ends / WIDTHS[:, None, None]), axis=1)[:, 0].clip(1e-30)
        if abs(skewness) > SKEWED:
            half = ends.clip(0) if skewness > 0 else ends.clip(max=0)
            bells = np.vstack([bells, 2 * np.diff(student_cdf(half / TAIL_WIDTH), axis=0)])
        bells = np.vstack([bells, _as_multiples(shown, self.edges[[place, place + 1]], belief.guess)])
        slips = number_slips(shown, belief, widths)
        wrong = np.array([widths / (self.edges[-1] - self.edges[0]), self.shares[place], slips.likelihood])
        ranks, guessed = (np.interp(one, self.values, self.shares.cumsum()) for one in (shown, belief.guess))
        predictable = _clearly_less(np.abs(ranks - guessed), np.abs(ranks - np.median(ranks)))
        return Likelihoods(np.vstack([bells, belief.agreement]), wrong, slips, predictable)

    def _misspellings(self, codes: Array, belief: Belief) -> Slips:
        slips = Slips.none(len(codes))
        if self.meant is not None:
            cells = np.flatnonzero(self.meant[codes] >= 0)
            slips.meant[cells], slips.names[cells] = self.meant[codes[cells]], MISSPELT
            expected = belief.guess[cells] == slips.meant[cells]
            otherwise = np.minimum(belief.spread[cells], self.shares[self.meant[codes[cells]]])
            slips.likelihood[cells] = np.where(expected, 1 - belief.spread[cells], otherwise)
        return slips


def _clearly_less(errors: Array, plain_errors: Array) -> bool:
    gains = plain_errors.astype(float) - errors
    return bool(gains.mean() - SURE_DEVIATIONS * gains.std() / np.sqrt(len(gains)) > LEAST_SKILL * plain_errors.mean())


def _as_multiples(shown: Array, stretches: Array, guess: Array) -> Array:
    """The chance of each stretch if an amount's ratio to its guess is log-normal, as wide as the middle half show.

    Amounts that were guessed to be nothing are compared with each other.
    """
    chances = np.zeros(len(shown))
    for alike in ((shown > 0) & (guess > 0), (shown > 0) & (guess <= 0)):
        if np.count_nonzero(alike) >= FEWEST_AMOUNTS:
            unit = np.where(guess[alike] > 0, guess[alike], 1)
            low, middle, high = np.quantile(np.log(shown[alike] / unit), [0.25, 0.5, 0.75])
            width = max(high - middle, (high - low) / 2, 1e-9) / ndtri(0.75) * (1 + 2 / np.sqrt(len(unit)))
            ratios = np.log(stretches[:, alike].clip(1e-300)) - np.log(unit)
            chances[alike] = np.diff(ndtr((ratios - middle) / width), axis=0)[0]
    return chances


def student_cdf(values: Array) -> Array:
    """Student's t with three degrees of freedom, whose closed form is far quicker than the general one."""
    angle = np.arctan(values / 3**0.5)
    return np.asarray(0.5 + (angle + np.sin(2 * angle) / 2) / np.pi)


@dataclass(frozen=True, eq=False)
class Noise:
    """One column's mixture of right `shapes`, and its `rates` of each way of being wrong."""

    shapes: Array
    rates: Array

    def posterior(self, cells: Likelihoods) -> Array:
        """Ways × cells: the chance that a cell is wrong in each way."""
        wrong = self.rates[:, None] * cells.wrong
        return np.asarray(wrong / ((1 - self.rates.sum()) * self.shapes @ cells.right + wrong.sum(axis=0)))


def fit_noise(
    columns: Sequence[Likelihoods], lowest: Array = LOWEST_RATES, highest: Array = HIGHEST_RATES
) -> list[Noise]:
    """No column gets more stray cells than the median predictable one, or its hard cells would pass for wrong ones."""
    telling = np.array([column.predictable for column in columns])
    if not telling.any():
        telling, highest = ~telling, np.maximum(np.minimum(highest, [BLIND_RATE, 0, 1]), lowest)
    cells = np.array([[column.right.shape[1]] for column in columns])
    shapes = [np.full(len(column.right), 1 / len(column.right)) for column in columns]
    rates = np.tile(np.array([0.05, 0.02, 0.003]).clip(lowest, highest), (len(columns), 1))
    for _ in range(STEPS):
        wrong = np.zeros_like(rates)
        for at, column in enumerate(columns):
            kept = (1 - rates[at].sum()) * shapes[at]
            inverse = 1 / (kept @ column.right + rates[at] @ column.wrong)
            wrong[at], right = (
                rates[at] * (column.wrong @ inverse),
                kept * (column.right @ inverse) + SHAPE_CELLS[: len(kept)],
            )
            shapes[at] = right / right.sum()
        rates = (wrong + TABLE_ROWS * wrong[telling].sum(axis=0) / cells[telling].sum()) / (cells + TABLE_ROWS)
        rates[:, STRAY] = rates[:, STRAY].clip(max=np.median(rates[telling, STRAY]))
        rates[:, BORROWED] = rates[:, BORROWED].clip(max=np.quantile(rates[:, BORROWED], BORROWED_QUANTILE))
        rates = rates.clip(lowest, highest)
    return [Noise(*fitted) for fitted in zip(shapes, rates, strict=True)]
