"""Gaussian kernel ridge regression; with many labels, by the Nyström method (Williams and Seeger, 2001)."""

from dataclasses import dataclass

import numpy as np

from likewise.arrays import Array, blocks
from likewise.features.pca import squared_distances
from likewise.files.codec import stored
from likewise.graphs.views import Views
from likewise.methods.base import Fit, Learner, Model, NodeScores
from likewise.methods.learners.ridge import dual_ridge, primal_ridge, recentred, regression_targets
from likewise.methods.validation import Folds
from likewise.table.target import Target

ALPHA = 0.1
# Solving costs the cube of the landmarks, and each label their square: beyond this much work they are fewer.
MAX_LANDMARKS, LANDMARK_WORK, MIN_LANDMARKS = 1500, 6e9, 600
# The kernel of so many rows stays in the cache.
BLOCK_ROWS = 192


def gaussian_kernel(points: Array, landmarks: Array) -> Array:
    """exp(-d²)"""
    distances = squared_distances(points, landmarks)
    return np.asarray(np.exp(np.negative(distances, out=distances), out=distances))


@stored("scale", "landmarks", "coef", "intercept", tag="kernel")
@dataclass(frozen=True, eq=False)
class KernelModel(Model):
    """Σ over landmarks of exp(-|scale · x - landmark|²) · coef, plus the intercept."""

    scale: Array
    landmarks: Array
    coef: Array
    intercept: Array

    def predict(self, points: Array) -> Array:
        """Every block is padded to the same size, so that a row is rounded alike whichever rows come with it."""
        padded = np.pad(points * self.scale, ((0, BLOCK_ROWS - len(points) % BLOCK_ROWS), (0, 0)))
        scores = [
            gaussian_kernel(rows, self.landmarks) @ self.coef for rows in np.split(padded, len(padded) // BLOCK_ROWS)
        ]
        return np.asarray(np.vstack(scores)[: len(points)] + self.intercept)

    def scores(self, views: Views) -> Array:
        return self.predict(views.coordinates)


def fit_kernel_ridge(points: Array, scale: Array, folds: Folds, alpha: float, seed: int) -> tuple[KernelModel, Array]:
    """The model, and the leave-one-out scores of the folds' rows. `scale` weighs the coordinates of all rows' `points`.

    The kernel's bandwidth is the mean squared distance between two of them.
    """
    scale = np.asarray(scale / np.sqrt(2 * (points * scale).var(axis=0).sum() + 1e-9), np.float32)
    points, targets = points[folds.target.known] * scale, regression_targets(folds.target)
    held, count = np.searchsorted(folds.target.known, folds.rows), len(points)
    if count <= MAX_LANDMARKS:
        kernel = gaussian_kernel(points, landmarks := points)
        (coef, left_out), mean = dual_ridge(kernel, targets, alpha), kernel.mean(axis=0)
        left_out = left_out[held]
    else:
        size = int(np.clip(np.sqrt(LANDMARK_WORK / count), MIN_LANDMARKS, MAX_LANDMARKS))
        landmarks = points[np.random.default_rng(seed).choice(count, size, replace=False)]
        gram = alpha * (gaussian_kernel(landmarks, landmarks) + 0.01 * np.eye(size))
        moments, mean = np.zeros((size, targets.shape[1])), np.zeros(size)
        for rows in blocks(count, size, values=1 << 20):
            features = gaussian_kernel(points[rows], landmarks).astype(float)
            gram += features.T @ features
            moments += features.T @ targets[rows]
            mean += features.sum(axis=0) / count
        gram -= count * np.outer(mean, mean)
        features = gaussian_kernel(points[held], landmarks) - mean
        coef, left_out = primal_ridge(gram, moments, count, features, targets[held])
    model = KernelModel(scale, landmarks, coef, np.asarray(-mean @ coef, np.float32))
    return model, recentred(left_out, targets[held], count)


@dataclass(frozen=True)
class KernelRidge(Learner):
    """On the principal coordinates, each weighed by its deviation once more, which stresses the first."""

    alpha: float = ALPHA

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        return Fit(*fit_kernel_ridge(views.coordinates, views.pca.deviations, folds, self.alpha, views.seed))


@dataclass(frozen=True)
class GraphKernelRidge(Learner):
    """On the coordinates smoothed over the neighbour graph, as in simple graph convolution (Wu et al., 2019)."""

    alpha: float = ALPHA

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit:
        smoothed = views.knn.smoothed
        scale = np.ones(smoothed.shape[1], np.float32)
        model, left_out = fit_kernel_ridge(smoothed[views.knn.node_of], scale, folds, self.alpha, views.seed)
        return Fit(NodeScores(model.predict(smoothed)), left_out)
