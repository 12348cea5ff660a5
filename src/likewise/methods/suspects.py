"""The methods of `audit`. Each gives the labelled rows, in order, a suspicion and the chances of the true class."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import entropy

from likewise import progress
from likewise.arrays import Array
from likewise.graphs.operators import Graph, row_shares
from likewise.graphs.views import Views
from likewise.methods.labellers import graph_named
from likewise.methods.noise import Mixture, by_confusion, by_shares, fit_mixture
from likewise.methods.second_opinion import column_opinions, link_opinions
from likewise.methods.trust import CHANCE_GAIN
from likewise.methods.validation import Sample
from likewise.table.target import Target

# The models learn from at most this many labels, and judge the others from outside.
MOST_LABELS = 40_000
# So many of those fix a dozen weights and a rate.
MIXTURE_ROWS = 8000
# Nothing is flagged unless the evidence cuts the labels' log loss by this share; else noise would be.
LEAST_GAIN = 0.1
LEAST_SUSPICION = 0.2
# Each class gets a rate of its own if that gains this many nats a class, as where only one of them is mistaken.
RATE_GAIN = 2.0
# With fewer labels than this, nothing can be learned about a class while one of them is held out.
FEWEST_TO_JUDGE = 3
MARGIN_STEPS = 3


@dataclass(frozen=True)
class Suspects:
    """`suspicion` is the chance that the label is wrong, `chances` are rows × classes, and `rate` the share wrong."""

    suspicion: Array
    chances: Array
    flagged: Array
    rate: float
    informative: bool


def by_pooling(views: Views, labels: Target, graph: str) -> Suspects:
    sample = Sample.of(views, labels, MOST_LABELS)
    progress.report("Judging each label by the others", 0.15)
    opinions = list(column_opinions(sample.views, sample.labels, graph))
    linked = list(link_opinions(views, sample.views, labels)) if graph in ("auto", "links") else []
    inside = np.isin(labels.known, sample.rows)
    given = labels.take(labels.known)
    evidence = _stacked(
        [opinion.own for opinion in opinions] + [own[inside] for own in linked], given.codes[inside], labels
    )
    progress.report("Estimating the share of wrong labels", 0.5)
    some = np.random.default_rng(views.seed).permutation(len(evidence))[:MIXTURE_ROWS]
    fitted = given.take(inside).take(some)
    first = fit_mixture(evidence[some], fitted, by_shares(labels))
    confusion = by_confusion(first, evidence, given.take(inside))
    mixture, by_class = (fit_mixture(evidence[some], fitted, confusion, rates) for rates in (1, labels.n_classes))
    if (mixture.loss - by_class.loss) * len(some) > RATE_GAIN * labels.n_classes:
        mixture = by_class
    chances = np.empty((len(inside), labels.n_classes), np.float32)
    chances[inside] = mixture.posterior(evidence, given.codes[inside])
    if len(outside := np.flatnonzero(~inside)):
        rest, done = Views(views.take(labels.known[outside]), len(outside)), 0
        for scores in sample.views.map(lambda seen: (seen.size, [opinion.score(seen) for opinion in opinions]), rest):
            rows = outside[done : (done := done + scores[0])]
            block = _stacked(scores[1] + [own[rows] for own in linked], given.codes[rows], labels)
            chances[rows] = mixture.posterior(block, given.codes[rows])
    return _judged(1 - chances[np.arange(len(chances)), given.codes], chances, first, fitted)


def by_compatibility(views: Views, labels: Target, graph: str) -> Suspects:
    """Suspect if the row's class has a low χ with the class of every one of its neighbours."""
    joined, given = _graph(views, graph), labels.one_hot()
    beside = joined @ given
    chi = row_shares(given.T @ beside / labels.counts.clip(1) + 1e-9)
    best = (chi[labels.codes[labels.known]] * (beside[labels.known] > 0)).max(axis=1)
    return _ranked(-best, beside[labels.known].max(axis=1) > 0, beside[labels.known] @ chi.T / chi.mean(), labels)


def by_margin(views: Views, labels: Target, graph: str) -> Suspects:
    """Suspect if, once the labels have spread, the row's two likeliest classes are close."""
    joined, mass = _graph(views, graph), labels.one_hot()
    first_step = (joined @ mass)[labels.known]
    for _ in range(MARGIN_STEPS):
        mass = row_shares(joined @ mass)
    best = np.sort(mass[labels.known], axis=1)
    return _ranked(best[:, -2] - best[:, -1], best[:, -1] > 0, first_step, labels)


def _graph(views: Views, name: str) -> Graph:
    return graph_named(views, name if name != "auto" else "neighbours" if views.links is None else "links")


def _ranked(score: Array, has_neighbours: Array, votes: Array, labels: Target) -> Suspects:
    """The paper's scores give an order but no cut. So the mixture's suspicions are dealt out in that order."""
    given = labels.take(labels.known)
    evidence = _stacked(
        [np.log(row_shares(votes + 1e-9 * labels.priors) / (labels.priors + 1e-9) + 0.05)], given.codes, labels
    )
    mixture = fit_mixture(evidence, given, by_shares(labels))
    chances = mixture.posterior(evidence, given.codes)
    by_votes = 1 - chances[np.arange(len(chances)), given.codes]
    score = np.where(has_neighbours, score, np.median(score))
    suspicion = np.empty(len(score))
    suspicion[np.lexsort((by_votes, score))] = np.sort(by_votes)
    return _judged(suspicion, chances, mixture, given)


def _stacked(opinions: list[Array], shown: Array, labels: Target) -> Array:
    """Rows × classes × opinions. No opinion counts against a row's own class if that is too rare to judge."""
    evidence = np.stack(opinions, axis=-1, dtype=np.float32)
    rare = np.flatnonzero(labels.counts[shown] < FEWEST_TO_JUDGE)
    evidence[rare, shown[rare]] = evidence[rare, shown[rare]].clip(0)
    return evidence


def _judged(suspicion: Array, chances: Array, mixture: Mixture, fitted_on: Target) -> Suspects:
    """Flags down to where the expected F1 is highest."""
    usual_loss = entropy(fitted_on.priors)
    gain = usual_loss - mixture.loss
    informative = bool(gain > LEAST_GAIN * usual_loss and gain * len(fitted_on.codes) > CHANCE_GAIN + 1)
    ranked = np.sort(suspicion)[::-1].astype(float)
    expected_f1 = ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum())
    flagged = informative & (suspicion >= max(ranked[expected_f1.argmax()], LEAST_SUSPICION))
    return Suspects(suspicion.clip(0, 0.998), chances, flagged, float(ranked.mean()), informative)


AUDITORS: dict[str, Callable[[Views, Target, str], Suspects]] = {
    "auto": by_pooling,
    "compatibility": by_compatibility,
    "margin": by_margin,
}
