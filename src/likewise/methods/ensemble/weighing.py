"""The weights of a stack of centred scores, under normal priors that carry most of the weight while labels are few.

A table's text or pictures may decide alone, tell nothing, or be one more column. Each is a prior of its own, and the
weights are averaged over them by their posterior (Bayesian model averaging; Hoeting et al., 1999).
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import entr, softmax

from likewise.arrays import Array
from likewise.methods.base import Fit
from likewise.methods.ensemble.calibration import LogLoss, minimise_loss
from likewise.methods.validation import Folds

# Keeps the log of a rare class's prior from ruling it out.
PRIOR_FLOOR = 0.01
# The prior on each learner's weight, and on their mean, as they calibrate best at fifty labels.
WEIGHT_MEAN, WEIGHT_VARIANCE, MEAN_VARIANCE = 0.9, 1.2, 0.1
# A mean and a variance for each weight: of the log priors, other learners, the content's ridge models, the prototypes.
_WITHOUT_CONTENT = (1, WEIGHT_VARIANCE), (WEIGHT_MEAN, WEIGHT_VARIANCE), (0, 0.1), (0, 0.1)
# The content as one more column, and then deciding alone.
_WITH_EMBEDDING = [((0.7, WEIGHT_VARIANCE), (0.6, 1), (0.6, 1), (3.5, 2)), ((0.2, 0.3), (0.1, 0.1), (1, 2), (5.5, 2))]
# Without an embedding the prototypes are no better than the ridge models.
_WITH_WORDS = [((0.7, WEIGHT_VARIANCE), (0.6, 1), (0.6, 1), (1.5, 2)), ((0.8, 0.3), (0.4, 0.5), (3, 2), (2.5, 2))]
# For checks, the weights are fitted again without each of so many groups of folds.
CROSS_FITS = 5
# A term is left out, and so costs no time, if its weight is under this and it adds under this share to the log loss.
SMALL_WEIGHT, NEGLIGIBLE_LOSS = 0.3, 0.001


class Prior(NamedTuple):
    """Of the weights of the classes' log priors, and then of the learners' terms."""

    mean: Array
    variance: Array


def weight_priors(fits: Collection[Fit], has_embedding: bool, variance: float) -> list[Prior]:
    """The first is that the content tells nothing, and the only one if there is none."""
    terms = [np.atleast_3d(fit.out_of_fold).shape[2] for fit in fits]
    content, leading = (
        np.repeat([getattr(fit, name) for fit in fits], terms) for name in ("of_content", "semi_supervised")
    )

    def prior(log_priors: tuple[float, float], *others_content_leading: tuple[float, float]) -> Prior:
        """From a mean and a variance for each group of terms."""
        by_term = np.array(others_content_leading)[content.astype(int) + leading]
        means, variances = np.vstack([log_priors, by_term]).T
        return Prior(means, variances * variance / WEIGHT_VARIANCE)

    hypotheses = [_WITHOUT_CONTENT, *(_WITH_EMBEDDING if has_embedding else _WITH_WORDS) * bool(content.any())]
    return [prior(*one) for one in hypotheses]


@dataclass(frozen=True, eq=False)
class Weighing:
    """The learners' `weights`, the `intercept` and the out-of-fold `logits`. The fit itself calibrates them.

    `content` is the posterior probability that the rows' content counts.
    """

    weights: Array
    intercept: Array
    logits: Array
    content: float

    @classmethod
    def fit(cls, scores: Array, folds: Folds, usable: Array, priors: list[Prior]) -> Self:
        terms, target = np.dstack([np.log(folds.priors + PRIOR_FLOOR, dtype=np.float32), scores]), folds.target
        seen, loss = terms[usable].astype(float), LogLoss(folds.held_out.take(usable))
        found = [minimise_loss(seen, loss, *prior, MEAN_VARIANCE) for prior in priors]
        posterior = softmax([-one.objective for one in found])
        weights = posterior @ np.array([one.weights for one in found])
        weights[1:] *= ~negligible(seen, weights)[1:]
        log_ratios = np.log((target.priors + PRIOR_FLOOR) / (target.priors.max() + PRIOR_FLOOR))
        # A class with one label was never the answer in the fit, so its prior must not count against it more than once.
        intercept = np.where(target.counts == 1, min(weights[0], 1), weights[0]) * log_ratios
        return cls(
            weights[1:], intercept.astype(np.float32), np.einsum("ict,t->ic", terms, weights), 1 - float(posterior[0])
        )


def negligible(terms: Array, weights: Array) -> Array:
    """The terms of small weight whose removal hardly moves the probabilities, by the KL divergence to second order."""
    probabilities = softmax(terms @ weights, axis=1)
    means = np.einsum("ic,ict->it", probabilities, terms)
    variances = np.einsum("ic,ict,ict->t", probabilities, terms, terms) - np.square(means).sum(axis=0)
    return np.asarray(
        (weights < SMALL_WEIGHT) & (weights**2 * variances / 2 < NEGLIGIBLE_LOSS * entr(probabilities).sum())
    )


def cross_fitted_logits(scores: Array, folds: Folds, usable: Array, priors: list[Prior]) -> Array:
    """Out-of-fold logits, by weights that did not see the row's label either."""
    part = np.repeat(np.arange(len(folds.groups)), [len(group) for group in folds.groups]) % CROSS_FITS
    logits = np.zeros(scores.shape[:2])
    for at in np.unique(part):
        logits[part == at] = Weighing.fit(scores, folds, usable & (part != at), priors).logits[part == at]
    return logits
