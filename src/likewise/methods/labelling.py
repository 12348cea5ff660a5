"""From views and labels to honest probabilities for every row, by any method."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from likewise import progress
from likewise.arrays import Array
from likewise.catalog import FORMS, GRAPHS, LABEL_METHODS, check_choice
from likewise.errors import InputError
from likewise.graphs.views import Views
from likewise.methods.blend import fit_blend
from likewise.methods.calibration import Temperature
from likewise.methods.folds import FOLDS, Folds, Labels
from likewise.methods.labellers import LABELLERS, WITH_FORMS, WITH_GRAPHS, graph_named
from likewise.methods.novelty import Novelty
from likewise.methods.sampling import Sample
from likewise.methods.scoring import Scorer, Setting
from likewise.methods.trust import Trust
from likewise.words import listed

# From this many labels on, half as many folds weigh the members as well.
MANY_LABELS = 500
# A named method has only a temperature to fit.
TEMPERATURE_FOLDS = 5
# A row is pointed out once it keeps less than this share of its confidence, for being unlike the labelled rows.
UNFAMILIAR = 0.6


@dataclass(frozen=True)
class Labelling:
    """`chances` are the method's calibrated probabilities, before the doubts of `trust` and `familiarity`.

    A row that no label has `reached` holds the class shares. `views` are those that the method was fitted on.
    """

    labels: Labels
    chances: Array
    reached: Array
    familiarity: Array
    trust: Trust
    scorer: Scorer
    views: Views

    @cached_property
    def codes(self) -> Array:
        """The given class, else the likeliest."""
        return np.where(self.labels.codes >= 0, self.labels.codes, self.chances.argmax(axis=1))

    @cached_property
    def unfamiliar(self) -> Array:
        return np.asarray(self.reached & (self.familiarity < UNFAMILIAR))

    @cached_property
    def confidence(self) -> Array:
        best = self.chances.max(axis=1)
        doubted = np.where(self.reached, self.trust.confidence(best, self.familiarity), best)
        return np.where(self.labels.codes >= 0, 1.0, doubted)

    @cached_property
    def probabilities(self) -> Array:
        """The chances, evened out until the best is down to the confidence, or nearly level with the others."""
        even = 1 / self.labels.classes
        kept = ((self.confidence - even) / (self.chances.max(axis=1) - even).clip(1e-9)).clip(0.01, 1)
        probabilities: Array = even + kept.astype(np.float32)[:, None] * (self.chances - even)
        probabilities[self.labels.known] = self.labels.one_hot(self.labels.known)
        return probabilities


def check_setting(setting: Setting) -> None:
    check_choice("method", setting.method, LABEL_METHODS)
    check_choice("form", setting.form, FORMS)
    check_choice("graph", setting.graph, GRAPHS)
    if setting.form != "default" and setting.method not in WITH_FORMS:
        raise InputError(f"{setting.method} has only one form. --form is for {listed(sorted(WITH_FORMS))}.")
    if setting.graph != "auto" and setting.method not in WITH_GRAPHS:
        raise InputError(f"{setting.method} cannot change its graph. --graph is for {listed(sorted(WITH_GRAPHS))}.")


def label_rows(views: Views, labels: Labels, setting: Setting) -> Labelling:
    """`labels` must hold two classes or more."""
    check_setting(setting)
    if setting.graph == "links":
        graph_named(views, "links")
    progress.report("Finding similar rows", 0.1)
    sample = Sample.of(views, labels)
    novelty = Novelty.fit(sample.views, sample.labels)
    progress.report("Learning from the labels", 0.25)
    if setting.method == "auto":
        folds = Folds.of(sample.labels, views.seed, FOLDS if len(labels.known) < MANY_LABELS else FOLDS // 2)
        return _by_blend(views, labels, sample, folds, novelty, setting.graph)
    folds = Folds.of(sample.labels, views.seed, TEMPERATURE_FOLDS)
    return _by_name(views, labels, sample, sample.in_table(folds, labels), novelty, setting)


def _by_blend(views: Views, labels: Labels, sample: Sample, folds: Folds, novelty: Novelty, graph: str) -> Labelling:
    blend = fit_blend(views, labels, sample, folds, graph)
    scores = np.empty((views.size, labels.classes), np.float32)
    reached, familiarity, done = np.empty(views.size, bool), np.empty(views.size, np.float32), 0

    def score(seen: Views) -> tuple[Array, Array, Array]:
        return blend.scores(seen), blend.reaches(seen), novelty.familiarity(seen)

    for block in sample.views.map(score, views, labels.classes):
        part = slice(done, done := done + len(block[0]))
        scores[part], reached[part], familiarity[part] = block
        progress.report("Labelling", 0.4 + 0.2 * done / views.size)
    gain = blend.link_gain
    if gain is not None:
        scores[~reached] = blend.prior
        scores += gain
        reached |= blend.link_reach
    chances = softmax(scores, axis=1)
    chances[~reached] = labels.shares
    other = blend.other if blend.members else None
    scorer = Scorer(lambda rows: np.log(chances[rows] + 1e-9), other, None if gain is None else gain.__getitem__)
    trust = Trust.of(folds, softmax(blend.held_out, axis=1))
    return Labelling(labels, chances, reached, familiarity, trust, scorer, sample.views)


def _by_name(
    views: Views, labels: Labels, sample: Sample, folds: Folds, novelty: Novelty, setting: Setting
) -> Labelling:
    fit = LABELLERS[setting.method]
    held_out = np.vstack([fit(views, rest, setting).own(group) for rest, group in folds])
    fair = folds.learnable & ~np.isnan(held_out[:, 0])
    temperature = Temperature.fit(held_out[fair], folds.truth[fair])
    progress.report("Labelling", 0.55)
    scorer = fit(views, labels, setting)
    scores = scorer.own(np.arange(views.size))
    reached = ~np.isnan(scores[:, 0]) & (~views.empty | views.linked if scorer.link_gain else ~views.empty)
    chances = np.where(reached[:, None], temperature.probabilities(np.nan_to_num(scores)), labels.shares)
    familiarity = np.concatenate(list(sample.views.map(novelty.familiarity, views)))
    held_chances = np.where(np.isnan(held_out), folds.usual, temperature.probabilities(np.nan_to_num(held_out)))
    trust = Trust.of(folds, held_chances)
    return Labelling(labels, chances.astype(np.float32), reached, familiarity, trust, scorer, sample.views)
