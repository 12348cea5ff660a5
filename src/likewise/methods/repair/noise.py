"""Each column as a mixture of right cells and random noise, weighed by EM (Dempster, Laird and Rubin, 1977).

A right number is Student-t around its prediction at one of several scales, is a log-normal multiple of it, or repeats a
neighbour's. A right level has the probability that its predictor gives it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtr, ndtri

from likewise.arrays import Array
from likewise.methods.repair.cells import Prediction, Variable

# The density of a continuous column is smoothed over this many distinct values each way.
SMOOTHING_WINDOW = 5
# No column has more swapped cells than this quantile of the columns.
SWAP_QUANTILE = 0.25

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
# A column is predictable if its predictions save this share of the error, less so many standard errors.
MIN_SKILL, STANDARD_ERRORS = 0.03, 2.5


@dataclass(frozen=True, eq=False)
class Marginal:
    """A column's distinct `values` and their `frequencies`. A number stands for the interval between two `edges`."""

    values: Array
    frequencies: Array
    edges: Array | None = None

    @classmethod
    def fit(cls, variable: Variable, known: Array) -> Self:
        if not variable.is_continuous:
            return cls(np.arange(len(variable.counts)), (variable.counts - 0.5).clip(0.5) / len(known))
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


class NoiseModel(ABC):
    """One distribution of wrong values. The class's attributes say how EM treats its rate, the share of such cells."""

    initial_rate: ClassVar[float]
    # The least and the greatest rate. Even in a table that shows no other mistake, one cell in so many may be wrong.
    rate_bounds: ClassVar[tuple[float, float]]
    # The same in the first round, whose predictions are rough and whose columns are fitted one by one.
    first_rate_bounds: ClassVar[tuple[float, float]]
    # The greatest rate in a table of which no column can be predicted.
    max_rate_unpredictable: ClassVar[float]

    @staticmethod
    @abstractmethod
    def likelihood(cells: Observations) -> Array:
        """The probability of each observed value, if it is noise of this kind."""

    @staticmethod
    @abstractmethod
    def rate_cap(rates: Array, predictable: Array) -> float:
        """The greatest rate of any one column, given the estimates for all."""


class UniformNoise(NoiseModel):
    """Any level, or any number in the column's range."""

    initial_rate, rate_bounds, first_rate_bounds = 0.05, (1e-4, 0.45), (0.1, 0.4)
    # Without predictions, nothing tells such cells from an odd distribution.
    max_rate_unpredictable = 0.002

    @staticmethod
    def likelihood(cells: Observations) -> Array:
        if (edges := cells.marginal.edges) is None:
            return np.full(len(cells.values), 1 / len(cells.marginal.values))
        return np.asarray(np.diff(edges)[cells.indices] / (edges[-1] - edges[0]))

    @staticmethod
    def rate_cap(rates: Array, predictable: Array) -> float:
        """That of the median predictable column, or a column's hard cells would pass for wrong ones."""
        return float(np.median(rates[predictable]))


class SwapNoise(NoiseModel):
    """Another row's value. It looks like a right one that is hard to predict, so its rate is bounded tightly."""

    initial_rate, rate_bounds, first_rate_bounds = 0.02, (1e-6, 0.05), (0.0, 0.0)
    max_rate_unpredictable = 0.0

    @staticmethod
    def likelihood(cells: Observations) -> Array:
        return np.asarray(cells.marginal.frequencies[cells.indices])

    @staticmethod
    def rate_cap(rates: Array, predictable: Array) -> float:
        return float(np.quantile(rates, SWAP_QUANTILE))


NOISE_MODELS = (UniformNoise, SwapNoise)


class Likelihoods:
    """The probability of each observed value if it is `right` (components × cells) or `wrong` (noise models × cells).

    The column is `predictable` if its predictions clearly beat its median or mode.
    """

    def __init__(self, cells: Observations, skewness: float) -> None:
        marginal, prediction = cells.marginal, cells.prediction
        self.wrong = np.array([model.likelihood(cells) for model in NOISE_MODELS])
        if marginal.edges is None:
            self.right = prediction.likelihood[None] + 1e-12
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
    """One column's `weights` of the right components, which sum to one, and its `rates` of the noise models."""

    weights: Array
    rates: Array

    def rate(self, model: type[NoiseModel]) -> float:
        return float(self.rates[NOISE_MODELS.index(model)])

    def posterior(self, cells: Likelihoods) -> Array:
        """Noise models × cells: the probability that a cell is wrong in each way."""
        wrong = self.rates[:, None] * cells.wrong
        return np.asarray(wrong / ((1 - self.rates.sum()) * self.weights @ cells.right + wrong.sum(axis=0)))


def fit_mixtures(columns: Sequence[Likelihoods], n_cells: Sequence[int], *, first: bool = False) -> list[Mixture]:
    """From the first `n_cells` of each column, a random sample. Only predictable columns set the table's rates."""
    low, high = np.array([model.first_rate_bounds if first else model.rate_bounds for model in NOISE_MODELS]).T
    predictable, sizes = np.array([column.predictable for column in columns]), np.array(n_cells)[:, None]
    if not predictable.any():
        predictable = ~predictable
        high = np.array([model.max_rate_unpredictable for model in NOISE_MODELS]).clip(low, high)
    samples = [(one.right[:, :n].copy(), one.wrong[:, :n].copy()) for one, n in zip(columns, n_cells, strict=True)]
    weights = [np.full(len(right), 1 / len(right)) for right, _ in samples]
    rates = np.tile(np.array([model.initial_rate for model in NOISE_MODELS]).clip(low, high), (len(columns), 1))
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
        caps = [model.rate_cap(rate, predictable) for model, rate in zip(NOISE_MODELS, rates.T, strict=True)]
        rates = np.minimum(rates, caps).clip(low, high)
    return [Mixture(*fitted) for fitted in zip(weights, rates, strict=True)]
