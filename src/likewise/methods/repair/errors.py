"""Error models: the ways in which a cell comes to hold a wrong value. A new way is a class and its entry below."""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from likewise.arrays import Array
from likewise.methods.repair.cells import Variable
from likewise.methods.repair.predictors import Prediction

# The density of a continuous column is smoothed over this many distinct values each way.
SMOOTHING_WINDOW = 5
# No column has more swapped cells than this quantile of the columns.
SWAP_QUANTILE = 0.25
# What undoes each slip of size or sign, and its share of all slips. Transposed digits have the rest.
SLIP_FACTORS = {
    "looks 10 times too large": (0.1, 0.15),
    "looks 100 times too large": (0.01, 0.1),
    "looks 1,000 times too large": (0.001, 0.1),
    "looks 10 times too small": (10.0, 0.15),
    "looks 100 times too small": (100.0, 0.1),
    "looks 1,000 times too small": (1000.0, 0.1),
    "looks to have the wrong sign": (-1.0, 0.15),
}
TRANSPOSED, TRANSPOSED_SHARE = "looks to have two digits swapped", 0.15
# A slip can be told only where the prediction is good to this share of its size, the observed number lies many expected
# errors from it, and the intended one within a few. Otherwise every small amount would pass for a tenth of a large one.
MAX_RELATIVE_ERROR, MIN_OBSERVED_ERRORS, MAX_INTENDED_ERRORS = 0.3, 6, 5


@dataclass(frozen=True, eq=False)
class Marginal:
    """A column's distinct `values` and their `frequencies`. A number stands for the interval between two `edges`.

    `intended` gives, for each level of a category, the one that it may be a misspelling of, or -1.
    """

    values: Array
    frequencies: Array
    edges: Array | None = None
    intended: Array | None = None

    @classmethod
    def fit(cls, variable: Variable, known: Array, intended: Array | None) -> Self:
        if not variable.is_continuous:
            return cls(np.arange(len(variable.counts)), (variable.counts - 0.5).clip(0.5) / len(known), None, intended)
        values, counts = np.unique(known, return_counts=True)
        padded = np.pad(values, 1, "reflect", reflect_type="odd")
        edges, below, ranks = padded[1:] / 2 + padded[:-1] / 2, np.r_[0, counts.cumsum()], np.arange(len(values))
        low, high = (ranks - SMOOTHING_WINDOW).clip(0), (ranks + SMOOTHING_WINDOW + 1).clip(max=len(values))
        smoothed = (below[high] - below[low]) * np.diff(edges) / (edges[high] - edges[low])
        return cls(values, np.where(counts > 2, counts, np.minimum(smoothed, counts + 2)) / len(known), edges)


class Observations:
    """Some cells of one column: their `values`, the `indices` of those in the marginal, and their prediction."""

    def __init__(self, marginal: Marginal, values: Array, prediction: Prediction) -> None:
        self.marginal, self.values, self.prediction = marginal, values, prediction
        self.indices = np.searchsorted(marginal.values, values)


class ErrorModel:
    """One way of being wrong, applied to some cells. By default it explains none of them.

    For each cell, `likelihood` is P(observed value | this error), `replacement` the value to put in its place, and
    `reason` the words for the user, if any. The class's attributes say how EM treats its rate, the share of such cells.
    """

    initial_rate: ClassVar[float] = 0.003
    # The least and the greatest rate. Even in a table that shows no other mistake, one cell in so many may be wrong.
    rate_bounds: ClassVar[tuple[float, float]] = 1e-3, 0.05
    # The same in the first round, whose predictions are rough and whose columns are fitted one by one.
    first_rate_bounds: ClassVar[tuple[float, float]] = 0.003, 0.003
    # The greatest rate in a table of which no column can be predicted.
    max_rate_unpredictable: ClassVar[float] = 1.0
    # Whether the replacement is recovered from the observed value, and so is surer than the prediction.
    recovers_value: ClassVar[bool] = True
    # Whether the wrong values are distributed as right ones are, so that they say little about any one cell.
    follows_marginal: ClassVar[bool] = False

    def __init__(self, cells: Observations) -> None:
        self.likelihood = np.zeros(len(cells.values))
        self.replacement = cells.prediction.value.copy() if self.recovers_value else cells.prediction.value
        self.reason = np.full(len(cells.values), "", object)
        self._explain(cells)

    def _explain(self, cells: Observations) -> None:
        """Set the three arrays for the cells that this error could have made."""
        raise NotImplementedError

    @staticmethod
    def rate_cap(rates: Array, predictable: Array) -> float:
        """The greatest rate of any one column, given the estimates for all."""
        return 1.0


class UniformNoise(ErrorModel):
    """Any level, or any number in the column's range."""

    initial_rate, rate_bounds, first_rate_bounds = 0.05, (1e-4, 0.45), (0.1, 0.4)
    # Without predictions, nothing tells such cells from an odd distribution.
    max_rate_unpredictable = 0.002
    recovers_value = False

    def _explain(self, cells: Observations) -> None:
        if (edges := cells.marginal.edges) is None:
            self.likelihood[:] = 1 / len(cells.marginal.values)
        else:
            self.likelihood = np.diff(edges)[cells.indices] / (edges[-1] - edges[0])

    @staticmethod
    def rate_cap(rates: Array, predictable: Array) -> float:
        """That of the median predictable column, or a column's hard cells would pass for wrong ones."""
        return float(np.median(rates[predictable]))


class SwapNoise(ErrorModel):
    """Another row's value. It looks like a right one that is hard to predict, so its rate is bounded tightly."""

    initial_rate, rate_bounds, first_rate_bounds = 0.02, (1e-6, 0.05), (0.0, 0.0)
    max_rate_unpredictable = 0.0
    recovers_value, follows_marginal = False, True

    def _explain(self, cells: Observations) -> None:
        self.likelihood = cells.marginal.frequencies[cells.indices]

    @staticmethod
    def rate_cap(rates: Array, predictable: Array) -> float:
        return float(np.quantile(rates, SWAP_QUANTILE))


class NumberSlip(ErrorModel):
    """A wrong decimal point, unit or sign, or two transposed digits. The intended number is Laplace distributed."""

    def _explain(self, cells: Observations) -> None:
        if cells.marginal.edges is None:
            return
        predicted, error, _ = cells.prediction
        precise = error < MAX_RELATIVE_ERROR * np.abs(predicted)
        far = np.flatnonzero(precise & (np.abs(cells.values - predicted) > MIN_OBSERVED_ERRORS * error))
        observed, predicted, error = cells.values[far], predicted[far], error[far, None]
        factors, shares = np.array(list(SLIP_FACTORS.values())).T
        transposed = [
            min(transpositions(number), key=lambda other: abs(other - expected), default=np.inf)
            for number, expected in zip(observed, predicted, strict=True)
        ]
        intended = np.column_stack([observed[:, None] * factors, transposed])
        distances = np.abs(intended - predicted[:, None]) / error
        density = np.exp(-distances) / (2 * error) * (distances < MAX_INTENDED_ERRORS)
        widths = np.diff(cells.marginal.edges)[cells.indices[far], None]
        likelihood = density * widths * np.append(shares * np.abs(factors), TRANSPOSED_SHARE)
        best = np.arange(len(far)), likelihood.argmax(axis=1)
        self.likelihood[far], self.replacement[far] = likelihood[best].clip(max=1), intended[best]
        self.reason[far] = np.array([*SLIP_FACTORS, TRANSPOSED], object)[best[1]]


class Misspelling(ErrorModel):
    """A rare level that is one keystroke from a far commoner one."""

    def _explain(self, cells: Observations) -> None:
        if cells.marginal.intended is None:
            return
        rare = np.flatnonzero(cells.marginal.intended[cells.indices] >= 0)
        intended, error = cells.marginal.intended[cells.indices[rare]], cells.prediction.error[rare]
        otherwise = np.minimum(error, cells.marginal.frequencies[intended])
        self.likelihood[rare] = np.where(cells.prediction.value[rare] == intended, 1 - error, otherwise)
        self.replacement[rare], self.reason[rare] = intended, "looks misspelt"


ERROR_MODELS: tuple[type[ErrorModel], ...] = (UniformNoise, SwapNoise, NumberSlip, Misspelling)


def transpositions(number: float) -> list[float]:
    """The numbers that differ by swapping the first two digits, or the next two; later ones change too little.

    >>> transpositions(1987), transpositions(-2.5)
    ([9187.0, 1897.0], [-5.2])
    """
    text = list(np.format_float_positional(number, 12, trim="-"))
    digits = [position for position, letter in enumerate(text) if letter.isdigit()]
    found = []
    for one, other in pairwise(digits[:3]):
        changed = text.copy()
        changed[one], changed[other] = text[other], text[one]
        if changed != text and (changed[digits[0]] != "0" or abs(number) < 1):
            found.append(float("".join(changed)))
    return found
