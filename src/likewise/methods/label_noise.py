"""Wrong labels, under a model of class-conditional label noise.

A label is right with probability 1 - rate, and else redrawn from its true class. The stack's weights are fitted with
the forward-corrected loss (Patrini et al., 2017), together with the rate, so that wrong labels do not blunt them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax
from scipy.stats import entropy

from likewise import progress
from likewise.arrays import Array
from likewise.graphs.operators import Graph, normalise_rows
from likewise.graphs.views import Views
from likewise.methods.ensemble.calibration import LogLoss, minimise_loss
from likewise.methods.ensemble.novelty import CHANCE_GAIN
from likewise.methods.ensemble.stacking import Stack, fit_learners, split_weights
from likewise.methods.learners.leave_one_out import MANY_LABELS
from likewise.methods.registry import AUDIT_LEARNERS
from likewise.methods.validation import FOLDS, Folds, Sample
from likewise.table.target import Target

# The beta prior on the rate: a tenth of the labels are wrong, as firmly as thirty rows would show it.
PRIOR_RATE, PRIOR_ROWS = 0.1, 30
MAX_RATE = 0.45
# The variances of the normal priors on the weights and on the intercept.
WEIGHT_VARIANCE, INTERCEPT_VARIANCE = 5.0, 0.5
# The learners see at most this many labels, and the stack scores the others as new rows.
MAX_LABELS = 40_000
# So many of those fix a dozen weights and a rate.
NOISE_MODEL_ROWS = 8000
# Nothing is flagged unless the evidence cuts the labels' log loss by this share; else noise would be.
MIN_GAIN = 0.1
MIN_SUSPICION = 0.2
# Each class gets a rate of its own if that gains this many nats a class, as where only one of them is mistaken.
RATE_GAIN = 2.0
# With fewer labels than this, nothing can be learned about a class while one of them is held out.
MIN_CLASS_LABELS = 3
MARGIN_STEPS = 3


@dataclass(frozen=True, eq=False)
class NoisyLogLoss(LogLoss):
    """Its parameters are an intercept for each class, and then `n_rates` rates: one for all, or one for each class.

    `redraw[true, given]` is how a wrong label arises.
    """

    redraw: Array
    n_rates: int = 1

    def parameters(self) -> tuple[Array, list[tuple[float | None, float | None]]]:
        free: list[tuple[float | None, float | None]] = [(None, None)] * self.target.n_classes
        return np.r_[self._log_priors, [PRIOR_RATE] * self.n_rates], free + [(1e-4, MAX_RATE)] * self.n_rates

    def __call__(self, logits: Array, parameters: Array) -> tuple[float, Array, Array]:
        intercept, rate = np.split(parameters, [-self.n_rates])
        (if_right, if_wrong), shift, rows = self._channels, intercept - self._log_priors, PRIOR_ROWS / self.n_rates
        clean = softmax(logits + intercept, axis=1)
        joint = clean * ((1 - rate) * if_right + rate * if_wrong)
        likelihood = joint.sum(axis=1, keepdims=True) + 1e-12
        by_logit = clean - joint / likelihood
        by_rate = (clean * (if_right - if_wrong) / likelihood).sum(axis=0).reshape(self.n_rates, -1).sum(axis=1)
        by_rate += rows * ((1 - PRIOR_RATE) / (1 - rate) - PRIOR_RATE / rate)
        rate_prior = rows * (PRIOR_RATE * np.log(rate) + (1 - PRIOR_RATE) * np.log1p(-rate)).sum()
        value = shift @ shift / (2 * INTERCEPT_VARIANCE) - rate_prior - np.log(likelihood).sum()
        return value, by_logit, np.r_[by_logit.sum(axis=0) + shift / INTERCEPT_VARIANCE, by_rate]

    @cached_property
    def _log_priors(self) -> Array:
        return np.asarray(np.log(self.target.priors + 1e-4))

    @cached_property
    def _channels(self) -> tuple[Array, Array]:
        """Rows × true classes: the probability of the given label if it is right, and if it is wrong."""
        return self.target.one_hot(), self.redraw.T[self.target.codes].astype(np.float32)


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """A stack's `weights` and `intercept`, the `transition[true, given]` matrix, and the labels' mean log `loss`."""

    weights: Array
    intercept: Array
    transition: Array
    loss: float

    @classmethod
    def fit(cls, scores: Array, target: Target, redraw: Array, n_rates: int = 1) -> Self:
        """`scores` are out of fold, rows × classes × terms, and 0 where they say nothing."""
        loss = NoisyLogLoss(target, redraw, n_rates)
        weights, parameters = minimise_loss(scores, loss, 1 / scores.shape[2], WEIGHT_VARIANCE, maxiter=80, ftol=1e-6)
        intercept, rate = np.split(parameters, [-n_rates])
        transition = (1 - rate[:, None]) * np.eye(len(redraw)) + rate[:, None] * redraw
        likelihood = (softmax(scores @ weights + intercept, axis=1) * transition.T[target.codes]).sum(axis=1)
        return cls(weights, intercept, transition, float(-np.log(likelihood + 1e-12).mean()))

    def logits(self, scores: Array) -> Array:
        return np.asarray(scores @ self.weights + self.intercept)

    def posterior(self, logits: Array, target: Target) -> Array:
        """Rows × classes: the probability of each true class, given the logits and the row's label."""
        return normalise_rows(softmax(logits, axis=1) * self.transition.T[target.codes])


def redraw_by_priors(target: Target) -> Array:
    """A wrong label is that of a random row of another class."""
    return normalise_rows((target.priors + 1e-9) * (1 - np.eye(target.n_classes)))


def redraw_by_confusion(logits: Array, target: Target) -> Array:
    """A wrong label follows the confusion matrix, as where one class is steadily taken for another."""
    pairs = np.zeros((target.n_classes, target.n_classes))
    np.add.at(pairs, (logits.argmax(axis=1), target.codes), 1)
    return normalise_rows((pairs + 2 * target.priors + 1e-9) * (1 - np.eye(target.n_classes)))


@dataclass(frozen=True)
class LabelIssues:
    """`suspicion` is the probability that the label is wrong, `posterior` is rows × classes, `rate` the share wrong."""

    suspicion: Array
    posterior: Array
    flagged: Array
    rate: float
    informative: bool


def by_stack(views: Views, target: Target, graph: str) -> LabelIssues:
    """A stack whose weights are fitted under the loss for label noise."""
    progress.report("Judging each label by the others", 0.15)
    sample, has = Sample.of(views, target, MAX_LABELS), (bool(views.columns), views.links is not None)
    folds = Folds.of(sample.target, views.seed, FOLDS if len(sample.rows) < MANY_LABELS else 3, enough=views.size)
    learners = {name: entry.learner for name, entry in AUDIT_LEARNERS.items() if entry.applies(graph, *has)}
    fits = fit_learners(learners, views, target, sample, folds)
    scores = _sparing_rare_classes(np.dstack([fit.out_of_fold for fit in fits.values()]), folds.held_out, target)

    progress.report("Estimating the share of wrong labels", 0.5)
    some = np.random.default_rng(views.seed).permutation(len(scores))[:NOISE_MODEL_ROWS]
    fitted = folds.held_out.take(some)
    first = NoiseModel.fit(scores[some], fitted, redraw_by_priors(target))
    redraw = redraw_by_confusion(first.logits(scores), folds.held_out)
    noise, by_class = (NoiseModel.fit(scores[some], fitted, redraw, rates) for rates in (1, target.n_classes))
    if (noise.loss - by_class.loss) * len(some) > RATE_GAIN * target.n_classes:
        noise = by_class

    logits, held = np.empty((views.size, target.n_classes), np.float32), sample.rows[folds.rows]
    logits[held] = noise.logits(scores)
    if len(others := np.setdiff1d(target.known, held, assume_unique=True)):
        models = {name: fit.model for name, fit in fits.items() if fit.model}
        stack = Stack(models, split_weights(noise.weights, fits), noise.intercept, target.priors, sample.views.space)
        logits[others] = np.vstack(list(views.take(others).map(stack.logits, stack.space)))
        if by_links := stack.transduction(fits):
            logits[others] += by_links.scores[others]
    given = target.take(target.known)
    posterior = noise.posterior(logits[target.known], given)
    return _flagged(_suspicion(posterior, given), posterior, first, fitted)


def by_compatibility(views: Views, target: Target, graph: str) -> LabelIssues:
    """Suspect if the row's class has a low compatibility χ with the class of every one of its neighbours."""
    labels, known = target.one_hot(), target.known
    beside = _graph(views, graph) @ labels
    chi = normalise_rows(labels.T @ beside / target.counts.clip(1) + 1e-9)
    best = (chi[target.codes[known]] * (beside[known] > 0)).max(axis=1)
    return _ranked(-best, beside[known].max(axis=1) > 0, beside[known] @ chi.T / chi.mean(), target)


def by_margin(views: Views, target: Target, graph: str) -> LabelIssues:
    """Suspect if, once the labels have spread, the row's two likeliest classes are close."""
    chosen, mass = _graph(views, graph), target.one_hot()
    first_step = (chosen @ mass)[target.known]
    for _ in range(MARGIN_STEPS):
        mass = normalise_rows(chosen @ mass)
    best = np.sort(mass[target.known], axis=1)
    return _ranked(best[:, -2] - best[:, -1], best[:, -1] > 0, first_step, target)


def _graph(views: Views, name: str) -> Graph:
    return views.graph(name if name != "auto" else "neighbours" if views.links is None else "links")


def _ranked(score: Array, has_neighbours: Array, votes: Array, target: Target) -> LabelIssues:
    """The paper's scores give an order but no threshold. So the noise model's suspicions are assigned in that order."""
    given = target.take(target.known)
    lift = np.log(normalise_rows(votes + 1e-9 * target.priors) / (target.priors + 1e-9) + 0.05)
    scores = _sparing_rare_classes(np.atleast_3d(lift), given, target)
    noise = NoiseModel.fit(scores, given, redraw_by_priors(target))
    posterior = noise.posterior(noise.logits(scores), given)
    by_votes, suspicion = _suspicion(posterior, given), np.empty(len(score))
    suspicion[np.lexsort((by_votes, np.where(has_neighbours, score, np.median(score))))] = np.sort(by_votes)
    return _flagged(suspicion, posterior, noise, given)


def _suspicion(posterior: Array, given: Target) -> Array:
    return np.asarray(1 - posterior[np.arange(len(posterior)), given.codes])


def _sparing_rare_classes(scores: Array, given: Target, target: Target) -> Array:
    """No term counts against a row's own class if the `target` has too few labels of it."""
    scores, rare = scores.astype(np.float32, copy=False), np.flatnonzero(target.counts[given.codes] < MIN_CLASS_LABELS)
    scores[rare, given.codes[rare]] = scores[rare, given.codes[rare]].clip(0)
    return scores


def _flagged(suspicion: Array, posterior: Array, noise: NoiseModel, fitted: Target) -> LabelIssues:
    """Flags down to where the expected F1 is highest."""
    baseline = entropy(fitted.priors)
    gain = baseline - noise.loss
    informative = bool(gain > MIN_GAIN * baseline and gain * len(fitted.known) > CHANCE_GAIN + 1)
    ranked = np.sort(suspicion)[::-1].astype(float)
    expected_f1 = ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum())
    flagged = informative & (suspicion >= max(ranked[expected_f1.argmax()], MIN_SUSPICION))
    return LabelIssues(suspicion.clip(0, 0.998), posterior, flagged, float(ranked.mean()), informative)


DETECTORS: dict[str, Callable[[Views, Target, str], LabelIssues]] = {
    "auto": by_stack,
    "compatibility": by_compatibility,
    "margin": by_margin,
}
