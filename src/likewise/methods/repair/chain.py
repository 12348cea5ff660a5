"""Chained equations (van Buuren, 2007): a standardised sample whose missing cells are imputed round by round."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.arrays import Array
from likewise.methods.repair.cells import Cells, Prediction, Variable
from likewise.methods.repair.naive_bayes import MAX_FEATURES, select_features
from likewise.methods.repair.neighbours import N_NEIGHBOURS, candidate_determinants
from likewise.parallel import Outcome, Task, in_parallel

# Every prediction takes time in step with the sample, and gains little from a larger one. A wide table gets fewer rows.
MAX_SAMPLES, MIN_SAMPLES, MAX_SAMPLED_CELLS = 5000, 1000, 500_000
# A wider table does without neighbours: they take four fifths of the time, and ridge has plenty to go on.
MAX_COLUMNS_FOR_NEIGHBOURS = 500
# With fewer rows than this a column is mostly Python, and threads only get in each other's way.
THREADED_ROWS = 500
# Quantiles that stand in for a number's ranks.
N_QUANTILES = 64
# No one cell adds more to a distance than a number this many standard deviations out.
MAX_COORDINATE = 4
# Beyond this a z-score would overflow single precision once squared.
MAX_Z_SCORE = 1e4


@dataclass(frozen=True, eq=False)
class Scaler:
    """Standardises a continuous variable, and one-hot encodes a discrete one. A missing cell becomes all zeros."""

    variable: Variable
    mean: Array
    scale: float = 1.0
    quantiles: Array | None = None
    ranks: Array | None = None

    @classmethod
    def fit(cls, variable: Variable, values: Array) -> Self:
        known = np.sort(values[~np.isnan(values)])
        if not variable.is_continuous:
            return cls(variable, np.bincount(variable.bins(known), minlength=variable.n_bins) / max(len(known), 1))
        known = known if len(known) else variable.bin_values
        quantiles = np.unique(known[np.linspace(0, len(known) - 1, N_QUANTILES).astype(int)])
        ranks = (np.searchsorted(known, quantiles) + np.searchsorted(known, quantiles, side="right")) / (2 * len(known))
        largest = float(np.abs(known).max()) or 1.0  # divided out, so that no square overflows
        scale = float((known / largest).std()) * largest or 1.0
        return cls(variable, known.mean(keepdims=True), scale, quantiles, (ranks - 0.5) * 12**0.5)

    def standardise(self, values: Array) -> Array:
        return np.asarray((values - self.mean) / self.scale)

    def transform(self, values: Array) -> tuple[Array, Array]:
        """Z-scores for regression and coordinates for distances, each dimensions × rows.

        A number's coordinate is the mean of its z-score and its standardised rank.
        """
        if self.quantiles is None or self.ranks is None:
            bins = self.variable.bins(values)
            one_hot = bins == np.arange(len(self.mean))[:, None]
            centred = (one_hot - self.mean[:, None].astype(np.float32)) * (bins >= 0)
            return centred, centred
        z_scores, empty = self.standardise(values).clip(-MAX_Z_SCORE, MAX_Z_SCORE), np.isnan(values)
        ranks = np.interp(values, self.quantiles, self.ranks)
        coordinates = (ranks + z_scores.clip(-MAX_COORDINATE, MAX_COORDINATE)) / 2
        z_scores[empty] = coordinates[empty] = 0
        return z_scores[None].astype(np.float32), coordinates[None].astype(np.float32)


@dataclass(frozen=True)
class Settings:
    """`dtype` is that of the distances. In single precision, a row's batch can decide which of two ties is nearer."""

    n_neighbours: int = N_NEIGHBOURS
    max_features: int = MAX_FEATURES
    max_samples: int = MAX_SAMPLES
    dtype: type = np.float32


class Sample:
    """The training `rows` of a table, completed by `imputed` values whose `uncertainty` runs from 0 to 1.

    The lists have an entry for each column. `norms` are the coordinates' squared lengths, plus the squared distance
    that an imputed cell is expected to be off by.
    """

    def __init__(self, table: Cells, rows: Array, imputed: Array, uncertainty: Array) -> None:
        self.rows, self.cells = rows, table.take(rows)
        self.bins = self.cells.bins()
        self.scalers = [Scaler.fit(*pair) for pair in zip(table.variables, self.cells.values.T, strict=True)]
        self.z_scores, self.coordinates, self.norms = list[Array](), list[Array](), list[Array]()
        for column, scaler in enumerate(self.scalers):
            known = self.cells.known(column)
            z_scores, coordinates = scaler.transform(np.where(known, self.cells.values[:, column], imputed[:, column]))
            variance = uncertainty[:, column] * ~known
            if not scaler.variable.is_continuous:
                z_scores = coordinates = z_scores * (1 - variance)
                variance = 1 - ((coordinates + scaler.mean[:, None].astype(np.float32)) ** 2).sum(axis=0)
            self.z_scores.append(z_scores)
            self.coordinates.append(coordinates)
            self.norms.append((coordinates**2).sum(axis=0) + variance)


class Chain:
    """The state of the chained equations. `table` has the cells that count as evidence in this round.

    The first round does without neighbours: it only has to give the sample's missing cells fair values.
    """

    def __init__(self, table: Cells, seed: int, settings: Settings) -> None:
        n_columns = len(table.variables)
        rows = table.sample(min(max(MAX_SAMPLED_CELLS // n_columns, MIN_SAMPLES), settings.max_samples), seed)
        self._imputed = np.full((len(rows), n_columns), np.nan, order="F")
        self._uncertainty = np.ones((len(rows), n_columns), np.float32, order="F")
        self.table, self.seed, self.settings, self.use_neighbours = table, seed, settings, False
        self.sample = Sample(table, rows, self._imputed, self._uncertainty)
        self.features = select_features(self.sample.cells, settings.max_features)
        self.determinants = candidate_determinants(table)

    def map(self, work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> Iterator[Outcome]:
        """`work` for each column, on all the cores if the rows are enough."""
        return in_parallel(work, tasks) if len(self.table) >= THREADED_ROWS else map(work, tasks)

    def record(self, column: int, rows: Array, prediction: Prediction) -> None:
        """Keep, for the next round, the predictions of those rows that are in the sample."""
        positions, scaler = positions_in(self.sample.rows, rows), self.sample.scalers[column]
        value, error, _ = (part[positions >= 0] for part in prediction)
        if scaler.variable.is_continuous:
            uncertainty = (error / scaler.scale) ** 2 * np.pi / 2
        else:
            uncertainty = error / (1 - scaler.mean[scaler.variable.bins(value)]).clip(1e-6)
        self._imputed[positions[positions >= 0], column] = value
        self._uncertainty[positions[positions >= 0], column] = uncertainty.clip(0, 1)

    def next_round(self, table: Cells) -> None:
        self.table, self.use_neighbours = table, len(table.variables) <= MAX_COLUMNS_FOR_NEIGHBOURS
        self.sample = Sample(table, self.sample.rows, self._imputed, self._uncertainty)


def positions_in(ordered: Array, wanted: Array) -> Array:
    """Where each wanted value is in a sorted array, or -1."""
    found = np.searchsorted(ordered, wanted).clip(max=len(ordered) - 1)
    return np.where(ordered[found] == wanted, found, -1)
