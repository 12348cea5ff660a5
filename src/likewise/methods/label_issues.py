"""Wrong labels: each is scored without itself, and judged under the model of label noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import entropy

from likewise import progress
from likewise.arrays import Array
from likewise.graphs.operators import Graph, normalise_rows
from likewise.graphs.views import Views
from likewise.methods.ensemble.fitting import fit_learners
from likewise.methods.ensemble.novelty import CHANCE_GAIN
from likewise.methods.ensemble.stacking import Stack, split_weights
from likewise.methods.label_noise import NoiseModel
from likewise.methods.learners.leave_one_out import MANY_LABELS
from likewise.methods.registry import AUDIT_LEARNERS
from likewise.methods.validation import FOLDS, Folds, Sample, affordable_rows
from likewise.table.target import Target

# The learners see at most this many labels, and the stack scores the others as new rows.
MAX_LABELS = 40_000
# So many of those fix a dozen weights and a rate.
NOISE_MODEL_ROWS = 8000
# Nothing is flagged unless the evidence cuts the labels' log loss by this share; else the rate's prior would decide.
MIN_GAIN = 0.03
# Below this, a reader would check five rows or more to find one wrong label.
MIN_SUSPICION = 0.2
MARGIN_STEPS = 3


@dataclass(frozen=True)
class LabelIssues:
    """For the labelled rows. `suspicion` is the probability that the label is wrong, and `better` the class if it is.

    `logits` are what the evidence says without the row's label. The share of wrong labels lies in `rate_range`, which
    is None where the evidence tells nothing.
    """

    suspicion: Array
    better: Array
    flagged: Array
    logits: Array
    rate_range: tuple[float, float] | None


def by_stack(views: Views, target: Target, graph: str) -> LabelIssues:
    """A stack whose weights are fitted under the loss for label noise."""
    progress.report("Judging each label by the others", 0.15)
    sample, has = Sample.of(views, target, MAX_LABELS), (bool(views.columns), views.links is not None)
    folds = Folds.of(sample.target, views.seed, FOLDS if len(sample.rows) < MANY_LABELS else 3, enough=views.size)
    learners = {name: entry.learner for name, entry in AUDIT_LEARNERS.items() if entry.applies(graph, *has)}
    fits = fit_learners(learners, views, target, sample, folds)
    scores = np.dstack([fit.out_of_fold for fit in fits.values()]).astype(np.float32, copy=False)

    progress.report("Estimating the share of wrong labels", 0.5)
    noise = _noise_model(scores, folds.held_out, sample.target.counts, views.seed)

    logits, held = np.empty((views.size, target.n_classes), np.float32), sample.rows[folds.rows]
    logits[held] = noise.logits(scores)
    if len(others := np.setdiff1d(target.known, held, assume_unique=True)):
        models = {name: fit.model for name, fit in fits.items() if fit.model}
        stack = Stack(models, split_weights(noise.weights, fits), noise.intercept, target.priors, sample.views.space)
        logits[others] = np.vstack(list(views.take(others).map(stack.logits, stack.space)))
        if by_links := stack.transduction(fits):
            logits[others] += by_links.scores[others]
    return _judged(noise, logits[target.known], target.take(target.known))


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
    scores = np.atleast_3d(lift).astype(np.float32)
    noise = _noise_model(scores, given, given.counts, seed=0)
    found = _judged(noise, noise.logits(scores), given)
    by_votes = np.argsort(found.suspicion, kind="stable")
    source = by_votes[np.lexsort((found.suspicion, np.where(has_neighbours, score, np.median(score)))).argsort()]
    return replace(found, suspicion=found.suspicion[source], flagged=found.flagged[source])


def _noise_model(scores: Array, given: Target, counts: Array, seed: int) -> NoiseModel:
    some = np.random.default_rng(seed).permutation(len(scores))[: affordable_rows(NOISE_MODEL_ROWS, given.n_classes)]
    return NoiseModel.fit(scores[some], given.take(some), counts)


def _judged(noise: NoiseModel, logits: Array, given: Target) -> LabelIssues:
    """Flags down to where the expected F1 is highest."""
    mislabelled = noise.if_mislabelled(logits, given)
    suspicion, better = mislabelled.sum(axis=1), np.where(given.one_hot(), -1, mislabelled).argmax(axis=1)
    informative = noise.gain(logits, given) > max(MIN_GAIN * len(logits) * entropy(given.priors), CHANCE_GAIN + 1)
    ranked = np.sort(suspicion)[::-1].astype(float)
    expected_f1 = ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum())
    flagged = informative & (suspicion >= max(ranked[expected_f1.argmax()], MIN_SUSPICION))
    stated = noise.less_exceptions(suspicion).clip(0, 0.998)
    return LabelIssues(stated, better, flagged, logits, noise.rate_range if informative else None)


DETECTORS: dict[str, Callable[[Views, Target, str], LabelIssues]] = {
    "auto": by_stack,
    "compatibility": by_compatibility,
    "margin": by_margin,
}
