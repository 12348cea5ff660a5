"""KAOG, KAOGSS and AbDG as methods of `label`."""

from collections.abc import Sequence

import numpy as np

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.graphs.operators import reciprocal
from likewise.graphs.views import Views
from likewise.methods.base import Scorer, Setting, log_shares
from likewise.methods.classifier import Voter
from likewise.methods.learners import abdg, kaog
from likewise.methods.learners.kaogss import cut_labels, spread_labels
from likewise.table.columns import Column
from likewise.table.target import Target


def by_kaog(views: Views, labels: Target, setting: Setting) -> Scorer:
    voter = kaog.Kaog.fit(_columns(views, setting), labels, form=setting.form)
    return by_voter(views, voter, kaog.USUAL_WEIGHTS[setting.form])


def by_abdg(views: Views, labels: Target, setting: Setting) -> Scorer:
    voter = abdg.Abdg.fit(_columns(views, setting), labels, setting.form)
    return by_voter(views, voter, abdg.USUAL_WEIGHTS[setting.form])


def by_kaogss(views: Views, labels: Target, setting: Setting) -> Scorer:
    """Identical rows are one vertex, whose label is the commonest of theirs."""
    _columns(views, setting)
    places = views.places
    seeds = places.membership.T @ labels.one_hot()
    codes = np.where(seeds.any(axis=1), seeds.argmax(axis=1), -1)
    if setting.form == "published":
        classes, purity = cut_labels(places.nearest, codes)
        # Purity orders the rows by confidence; a class's other mass is only there to be outweighed.
        mass = (classes >= 0)[:, None] * np.exp(1 + purity[:, None]) ** Target.numbered(
            classes, labels.n_classes
        ).one_hot()
    else:
        mass = spread_labels(places.nearest, codes, seeds)
        mass *= reciprocal(mass.sum(axis=0)) * np.sqrt(labels.priors)  # or the commonest class would flood the graph
    return Scorer(
        lambda rows: log_shares(mass[places.of_row[rows]]),
        lambda columns, size: log_shares(views.seeing(columns, size).anchors @ mass),
    )


def _columns(views: Views, setting: Setting) -> Sequence[Column]:
    if not views.columns:
        raise InputError(
            f"{setting.method} reads the columns, and none is evidence. Use --method auto for links alone."
        )
    return views.columns


def by_voter(views: Views, voter: Voter, weights: Sequence[float]) -> Scorer:
    def scores(columns: Sequence[Column]) -> Array:
        return np.asarray(voter.evidence(columns) @ np.array(weights, np.float32))

    return Scorer(lambda rows: scores(views.take(rows)), lambda columns, size: scores(columns))
