"""Each column as a mixture of right cells and error models, weighed by EM (Dempster, Laird and Rubin, 1977).

An error model is one way in which a cell comes to hold a wrong value; a new way is a class and its entry in
`ERROR_MODELS`. A right number is Student-t around its prediction at one of several scales, is a log-normal multiple of
it, or repeats a neighbour's. A right level has the probability that its predictor gives it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtr, ndtri

from likewise.arrays import Array
from likewise.methods.repair.cells import Prediction, Variable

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

# The scales of right numbers, in expected errors. The last lets a good column have a long tail.
SCALES = np.array([0.3, 0.7, 1.4, 4.0])
# A column this skewed gets one more component: a tail of this scale on its long side.
SKEWED, TAIL_SCALE = 1, 2.5
# These keep each component alive; the wide one gets less, or it would explain wrong cells away.
COMPONENT_PSEUDO_COUNTS = np.array([0.5, 0.5, 0.5, 0.15, 0.5, 0.5, 0.5])
# A column's rates are pulled towards the table's as firmly as this many rows would.
RATE_PSEUDO_COUNT = 200
EM_STEPS = 40
MIN_LOG_NORMAL_CELLS = 5
# Of the rare levels that are right, this share happen to be one keystroke from a common one.
LOOKALIKE_RATE = 0.01
# A column is predictable if its predictions save this share of the error, less so many standard errors.
MIN_SKILL, STANDARD_ERRORS = 0.03, 2.5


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


class Likelihoods:
    """The probability of each observed value if it is `right` (components × cells) or `wrong` (error models × cells).

    The column is `predictable` if its predictions clearly beat its median or mode.
    """

    def __init__(self, cells: Observations, skewness: float) -> None:
        marginal, prediction = cells.marginal, cells.prediction
        self.errors = [model(cells) for model in ERROR_MODELS]
        self.wrong = np.array([error.likelihood for error in self.errors])
        if marginal.edges is None:
            lookalike = marginal.intended is not None and marginal.intended[cells.indices] >= 0
            self.right = (prediction.likelihood * np.where(lookalike, LOOKALIKE_RATE, 1))[None] + 1e-12
            errors, baseline = cells.values != prediction.value, cells.values != marginal.frequencies.argmax()
        else:
            self.right = _continuous_components(cells, marginal.edges, skewness)
            ranks, predicted = np.interp(
                [cells.values, prediction.value], marginal.values, marginal.frequencies.cumsum()
            )
            errors, baseline = np.abs(ranks - predicted), np.abs(ranks - np.median(ranks))
        gains = baseline.astype(float) - errors
        least_gain = gains.mean() - STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))
        self.predictable = bool(least_gain > MIN_SKILL * baseline.mean())


def _continuous_components(cells: Observations, edges: Array, skewness: float) -> Array:
    prediction, ends = cells.prediction, [cells.indices, cells.indices + 1]
    residuals = (np.r_[-np.inf, edges[1:-1], np.inf][ends] - prediction.value) / prediction.error
    components = [np.diff(student_cdf(residuals / SCALES[:, None, None]), axis=1)[:, 0].clip(1e-30)]
    if abs(skewness) > SKEWED:
        tail = residuals.clip(0) if skewness > 0 else residuals.clip(max=0)
        components.append(2 * np.diff(student_cdf(tail / TAIL_SCALE), axis=0))
    return np.vstack([*components, _log_normal(cells.values, edges[ends], prediction.value), prediction.likelihood])


def _log_normal(observed: Array, intervals: Array, predicted: Array) -> Array:
    """The probability of each interval if an amount's ratio to its prediction is log-normal, fitted by its quartiles.

    Amounts that were predicted to be nothing are compared with each other.
    """
    probabilities = np.zeros(len(observed))
    for group in ((observed > 0) & (predicted > 0), (observed > 0) & (predicted <= 0)):
        if np.count_nonzero(group) >= MIN_LOG_NORMAL_CELLS:
            unit = np.where(predicted[group] > 0, predicted[group], 1)
            low, median, high = np.quantile(np.log(observed[group] / unit), [0.25, 0.5, 0.75])
            scale = max(high - median, (high - low) / 2, 1e-9) / ndtri(0.75) * (1 + 2 / np.sqrt(len(unit)))
            log_ratios = np.log(intervals[:, group].clip(1e-300)) - np.log(unit)
            probabilities[group] = np.diff(ndtr((log_ratios - median) / scale), axis=0)[0]
    return probabilities


def student_cdf(values: Array) -> Array:
    """Student's t with three degrees of freedom, whose closed form is ten times as fast as SciPy's general one."""
    angle = np.arctan(values / 3**0.5)
    return np.asarray(0.5 + (angle + np.sin(2 * angle) / 2) / np.pi)


@dataclass(frozen=True, eq=False)
class Mixture:
    """One column's `weights` of the right components, which sum to one, and its `rates` of the error models."""

    weights: Array
    rates: Array

    def rate(self, model: type[ErrorModel]) -> float:
        return float(self.rates[ERROR_MODELS.index(model)])

    def posterior(self, cells: Likelihoods) -> Array:
        """Error models × cells: the probability that a cell is wrong in each way."""
        wrong = self.rates[:, None] * cells.wrong
        return np.asarray(wrong / ((1 - self.rates.sum()) * self.weights @ cells.right + wrong.sum(axis=0)))


def fit_mixtures(columns: Sequence[Likelihoods], n_cells: Sequence[int], *, first: bool = False) -> list[Mixture]:
    """From the first `n_cells` of each column, a random sample. Only predictable columns set the table's rates."""
    low, high = np.array([model.first_rate_bounds if first else model.rate_bounds for model in ERROR_MODELS]).T
    predictable, sizes = np.array([column.predictable for column in columns]), np.array(n_cells)[:, None]
    if not predictable.any():
        predictable = ~predictable
        high = np.array([model.max_rate_unpredictable for model in ERROR_MODELS]).clip(low, high)
    samples = [(one.right[:, :n].copy(), one.wrong[:, :n].copy()) for one, n in zip(columns, n_cells, strict=True)]
    weights = [np.full(len(right), 1 / len(right)) for right, _ in samples]
    rates = np.tile(np.array([model.initial_rate for model in ERROR_MODELS]).clip(low, high), (len(columns), 1))
    for _ in range(EM_STEPS):
        error_counts = np.zeros_like(rates)
        for column, (right, wrong) in enumerate(samples):
            priors = (1 - rates[column].sum()) * weights[column]
            inverse = 1 / (priors @ right + rates[column] @ wrong)
            error_counts[column] = rates[column] * (wrong @ inverse)
            counts = priors * (right @ inverse) + COMPONENT_PSEUDO_COUNTS[: len(priors)]
            weights[column] = counts / counts.sum()
        pooled = error_counts[predictable].sum(axis=0) / sizes[predictable].sum()
        rates = (error_counts + RATE_PSEUDO_COUNT * pooled) / (sizes + RATE_PSEUDO_COUNT)
        caps = [model.rate_cap(rate, predictable) for model, rate in zip(ERROR_MODELS, rates.T, strict=True)]
        rates = np.minimum(rates, caps).clip(low, high)
    return [Mixture(*fitted) for fitted in zip(weights, rates, strict=True)]
