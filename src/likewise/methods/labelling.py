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
from likewise.methods.base import Scorer, Setting
from likewise.methods.blend import Blend, fit_blend
from likewise.methods.calibration import Temperature
from likewise.methods.labellers import LABELLERS, WITH_FORMS, WITH_GRAPHS, graph_named
from likewise.methods.learners.links import fit_link_members
from likewise.methods.novelty import Novelty
from likewise.methods.trust import Trust, evened
from likewise.methods.validation import FOLDS, Folds, Sample
from likewise.table.target import Target
from likewise.words import listed

# Half as many folds do as well from this many labels on, and for a named method, which has only a temperature to fit.
MANY_LABELS, FEWER_FOLDS = 500, FOLDS // 2
# A row is pointed out once it keeps less than this share of its confidence, for being unlike the labelled rows.
UNFAMILIAR = 0.6


@dataclass(frozen=True)
class Labelling:
    """`chances` are the method's calibrated probabilities, before the doubts of `trust` and `familiarity`.

    A row that no label has `reached` holds the class shares. `views` are those that the method was fitted on.
    """

    labels: Target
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
        probabilities = evened(self.chances, self.confidence)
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


@dataclass(frozen=True)
class Judge:
    """Turns a fitted method into the labelling of the table or of any part of it.

    `fitted` are the views of the table's sample, and `shares` the class shares among all the labels.
    """

    fitted: Views
    shares: Array
    novelty: Novelty

    @classmethod
    def of(cls, sample: Sample, shares: Array) -> "Judge":
        return cls(sample.views, shares, Novelty.fit(sample.views, sample.labels))

    def by_blend(
        self, blend: Blend, views: Views, labels: Target, gain: Array | None = None, linked: Array | None = None
    ) -> Labelling:
        """`gain` is what the links add to the scores of these rows, of which `linked` are led to a label."""
        scores = np.empty((views.size, labels.n_classes), np.float32)
        reached, familiarity, done = np.empty(views.size, bool), np.empty(views.size, np.float32), 0

        def score(seen: Views) -> tuple[Array, Array, Array]:
            return blend.scores(seen), blend.reaches(seen), self.novelty.familiarity(seen)

        for block in self.fitted.map(score, views, labels.n_classes):
            part = slice(done, done := done + len(block[0]))
            scores[part], reached[part], familiarity[part] = block
            progress.report("Labelling", 0.4 + 0.2 * done / views.size)
        if gain is not None and linked is not None:
            scores[~reached] = blend.prior
            scores += gain
            reached |= linked
        chances = softmax(scores, axis=1)
        chances[~reached] = self.shares
        other = blend.other if blend.members else None
        scorer = Scorer(lambda rows: np.log(chances[rows] + 1e-9), other, None if gain is None else gain.__getitem__)
        return Labelling(labels, chances, reached, familiarity, blend.trust, scorer, self.fitted)

    def by_scorer(
        self, scorer: Scorer, tempering: "Tempering", views: Views, labels: Target, linked: Array
    ) -> Labelling:
        """`linked` marks the rows that have a link."""
        scores = scorer.own(np.arange(views.size))
        reached = ~np.isnan(scores[:, 0]) & (~views.empty | linked if scorer.link_gain else ~views.empty)
        chances = np.where(reached[:, None], tempering.temperature.probabilities(np.nan_to_num(scores)), self.shares)
        familiarity = np.concatenate(list(self.fitted.map(self.novelty.familiarity, views)))
        return Labelling(labels, chances.astype(np.float32), reached, familiarity, tempering.trust, scorer, self.fitted)


@dataclass(frozen=True)
class Tempering:
    """What the held-out labels say about a named method's scores."""

    temperature: Temperature
    trust: Trust

    @classmethod
    def of(cls, held_out: Array, folds: Folds) -> "Tempering":
        fair = folds.learnable & ~np.isnan(held_out[:, 0])
        temperature = Temperature.fit(held_out[fair], folds.truth[fair])
        chances = np.where(np.isnan(held_out), folds.usual, temperature.probabilities(np.nan_to_num(held_out)))
        return cls(temperature, Trust.of(folds, chances))

    @classmethod
    def by_refitting(cls, views: Views, folds: Folds, setting: Setting) -> "Tempering":
        fit = LABELLERS[setting.method]
        return cls.of(np.vstack([fit(views, rest, setting).own(group) for rest, group in folds]), folds)


def folds_for(sample: Sample, method: str) -> Folds:
    many = len(sample.labels.known) >= MANY_LABELS
    return Folds.of(sample.labels, sample.views.seed, FOLDS if method == "auto" and not many else FEWER_FOLDS)


def label_rows(views: Views, labels: Target, setting: Setting) -> Labelling:
    """`labels` must hold two classes or more."""
    check_setting(setting)
    if setting.graph == "links":
        graph_named(views, "links")
    progress.report("Finding similar rows", 0.1)
    sample = Sample.of(views, labels)
    judge = Judge.of(sample, labels.priors)
    progress.report("Learning from the labels", 0.25)
    folds = folds_for(sample, setting.method)
    in_table = sample.in_table(folds, labels)
    if setting.method == "auto":
        linked = fit_link_members(views, sample.views, in_table) if setting.graph in ("auto", "links") else {}
        blend = fit_blend(sample.views, folds, linked, setting.graph)
        return judge.by_blend(blend, views, labels, *blend.by_links(linked))
    tempering = Tempering.by_refitting(views, in_table, setting)
    progress.report("Labelling", 0.55)
    return judge.by_scorer(LABELLERS[setting.method](views, labels, setting), tempering, views, labels, views.linked)
