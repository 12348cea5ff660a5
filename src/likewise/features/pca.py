"""Principal axes: a few coordinates that keep most of the distance between points."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from likewise.arrays import Array
from likewise.features.encoders import Points

AXES = 64
# Up to this width the covariance is cheap to form and solve exactly.
EXACT_WIDTH = 400
POWER_STEPS = 4


@dataclass(frozen=True)
class Axes:
    """`directions` is features × axes; `spreads` is each axis's deviation relative to the first."""

    directions: Array
    origin: Array
    spreads: Array

    @classmethod
    def fit(cls, points: Points, seed: int) -> "Axes":
        if not points.width:
            return cls(np.zeros((0, 1), np.float32), np.zeros(1, np.float32), np.ones(1, np.float32))
        mean = points.mean()

        def scatter_times(basis: Array) -> Array:
            return points.transposed_times(points.times(basis) - mean @ basis)

        if points.width <= EXACT_WIDTH:
            basis = np.eye(points.width, dtype=np.float32)
        else:  # subspace iteration (Halko, Martinsson and Tropp), which needs only products with the points
            basis = np.random.default_rng(seed).standard_normal((points.width, AXES + 10), np.float32)
            for _ in range(POWER_STEPS):
                basis = linalg.qr(scatter_times(basis), mode="economic", check_finite=False)[0]
        variances, rotation = np.linalg.eigh((basis.T @ scatter_times(basis)).astype(float))
        variances, rotation = variances[::-1][:AXES].clip(1e-12), rotation[:, ::-1][:, :AXES]
        kept = variances >= 1e-6 * variances[0]
        directions = (basis @ rotation[:, kept]).astype(np.float32)
        return cls(directions, mean @ directions, np.sqrt(variances[kept] / variances[0]).astype(np.float32))

    def project(self, points: Points) -> Array:
        return np.asarray(points.times(self.directions) - self.origin)


def squared_distances(points: Array, others: Array) -> Array:
    """Points × others. One of the two must be few."""
    distances: Array = points @ (-2 * others.T)
    distances += np.einsum("ij,ij->i", points, points)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return np.asarray(np.maximum(distances, 0, out=distances))
