"""Ridge regression on one-hot labels, mostly with exact leave-one-out scores from the same solve.

Scores are centred: 0 means the class shares.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from likewise.arrays import Array, blocks
from likewise.features.encoders import Points
from likewise.features.pca import squared_distances

# Solving costs the cube of this, so with more labels only this many anchor the Gaussian kernel.
LANDMARKS = 1500
# Each label costs the square of the landmarks, so beyond this much work they are fewer, down to a floor.
LANDMARK_WORK, FEWEST_LANDMARKS = 6e9, 600
# Likewise, a linear model has at most this many unknowns: labels, or else features.
MOST_UNKNOWNS = 3000
RELEVANT_FEATURES = 300
GAUSSIAN_PENALTY = 0.1


def solve_ridge(gram: Array, moments: Array, penalty: Array | float) -> Array:
    """(XᵀX + diag(penalty))⁻¹ · XᵀY, from `gram` = XᵀX and `moments` = XᵀY. Leading axes hold separate problems."""
    return np.linalg.solve(gram + np.eye(gram.shape[-1]) * np.atleast_1d(penalty)[..., None], moments)


def dual_ridge(kernel: Array, targets: Array, penalty: float) -> tuple[Array, Array]:
    """Weights on the labelled rows, and each one's score when it is left out."""
    inverse = _inverse(kernel + penalty * np.eye(len(kernel)))
    weights = inverse @ targets
    return weights.astype(np.float32), targets - weights / np.diag(inverse)[:, None]


def primal_ridge(gram: Array, moments: Array, features: Array, targets: Array) -> tuple[Array, Array]:
    """Weights on the features, and the left-out scores of the rows given by `features` and `targets`.

    `gram` is ΦᵀΦ + the penalty, and `moments` ΦᵀY, both over all labelled rows.
    """
    inverse = _inverse(gram)
    weights = inverse @ moments
    leverage = np.einsum("ij,ij->i", features @ inverse, features).clip(max=0.999)[:, None]
    return weights.astype(np.float32), (features @ weights - leverage * targets) / (1 - leverage)


def _inverse(matrix: Array) -> Array:
    """Of a positive definite matrix."""
    factor = linalg.cholesky(matrix, lower=True, check_finite=False)
    lower = np.tril(linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0])
    return np.asarray(lower + np.tril(lower, -1).T)


@dataclass(frozen=True)
class Linear:
    weights: Array
    offset: Array

    def scores(self, points: Points) -> Array:
        return np.asarray(points.times(self.weights) - self.offset)


def fit_linear(points: Points, targets: Array, held_out: Array, penalty: float) -> tuple[Linear, Array]:
    """The model, and the left-out scores of the `held_out` positions. `penalty` is in units of a row's variance."""
    mean, penalty = points.mean(), penalty * points.variance()
    kept, split = points.commonest(max(MOST_UNKNOWNS - points.dense.shape[1], 500)), points.dense.shape[1]
    if len(points) <= min(MOST_UNKNOWNS, split + len(kept)):
        kernel = (points.dense @ points.dense.T + (points.sparse @ points.sparse.T).toarray()).astype(float)
        kernel -= kernel.mean(axis=0) + kernel.mean(axis=1, keepdims=True) - kernel.mean()
        duals, left_out = dual_ridge(kernel, targets, penalty)
        weights, left_out = points.transposed_times(duals - duals.mean(axis=0)), left_out[held_out]
    else:
        used = np.r_[np.arange(split), split + kept]
        gram = penalty * np.eye(len(used)) - len(points) * np.outer(mean[used], mean[used].astype(float))
        gram += _gram(points, kept)
        features = points.take(held_out).array(kept) - mean[used]
        weights = np.zeros((points.width, targets.shape[1]), np.float32)
        moments = points.transposed_times(targets)[used]
        weights[used], left_out = primal_ridge(gram, moments, features, targets[held_out])
    return Linear(weights, mean @ weights), left_out


def _gram(points: Points, kept: Array) -> Array:
    dense, sparse = points.dense.astype(float), points.sparse[:, kept].astype(float)
    mixed = sparse.T @ dense
    return np.block([[dense.T @ dense, mixed.T], [mixed, (sparse.T @ sparse).toarray()]])


@dataclass(frozen=True)
class Gaussian:
    """Scores are Σ over landmarks of exp(-d² / width) · weights."""

    landmarks: Array
    width: float
    weights: Array

    def scores(self, points: Array) -> Array:
        parts = blocks(len(points), len(self.landmarks), values=1 << 17)
        return np.vstack([_likeness(points[part], self.landmarks, self.width) @ self.weights for part in parts])


def _likeness(points: Array, landmarks: Array, width: float) -> Array:
    distances = squared_distances(points, landmarks)
    distances *= -1 / width
    return np.asarray(np.exp(distances, out=distances))


def fit_gaussian(points: Array, targets: Array, held_out: Array, width: float, seed: int) -> tuple[Gaussian, Array]:
    """The model, and the left-out scores of the `held_out` positions."""
    if len(points) <= LANDMARKS:
        weights, left_out = dual_ridge(_likeness(points, points, width), targets, GAUSSIAN_PENALTY)
        return Gaussian(points, width, weights), left_out[held_out]
    count = int(np.clip(np.sqrt(LANDMARK_WORK / len(points)), FEWEST_LANDMARKS, LANDMARKS))
    landmarks = points[np.random.default_rng(seed).choice(len(points), count, replace=False)]
    gram = GAUSSIAN_PENALTY * (_likeness(landmarks, landmarks, width) + 0.01 * np.eye(count))
    moments = np.zeros((count, targets.shape[1]))
    for part in blocks(len(points), count, values=1 << 20):
        features = _likeness(points[part], landmarks, width).astype(float)
        gram += features.T @ features
        moments += features.T @ targets[part]
    features = _likeness(points[held_out], landmarks, width).astype(float)
    weights, left_out = primal_ridge(gram, moments, features, targets[held_out])
    return Gaussian(landmarks, width, weights), left_out


def fit_relevant(points: Points, targets: Array, penalty: float) -> Linear:
    """A linear model that stresses each feature by the share of its variance that the classes explain (η²).

    Plain ridge spreads its weight over every column; this one finds the few that matter among many.
    """
    rows, classes = targets.shape
    kept = points.commonest(RELEVANT_FEATURES)
    used = np.r_[np.arange(points.dense.shape[1]), points.dense.shape[1] + kept]
    features = points.array(kept)
    mean = features.mean(axis=0)
    features = features - mean
    moments, squares = features.T @ targets, np.einsum("ij,ij->j", features, features)
    counts = (targets > 0).sum(axis=0)
    explained = (moments**2 / counts.clip(1)).sum(axis=1) / (squares + 1e-6)
    stress = (explained - (np.count_nonzero(counts) - 1) / rows).clip(0)  # less what chance alone explains
    stress += 0.02 * stress.mean() + 1e-9
    best = np.argsort(-stress, kind="stable")[:RELEVANT_FEATURES]
    features, unit = features[:, best], float(stress @ squares) / rows + 1e-12
    gram = (features.T @ features).astype(float)
    gram[np.diag_indices(len(best))] += penalty * unit / stress[best] + 1e-5 * squares[best] + 1e-9
    weights = np.zeros((points.width, classes), np.float32)
    weights[used[best]] = np.linalg.solve(gram, moments[best])
    return Linear(weights, mean @ weights[used])
