"""The strategies of `pick`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from likewise.arrays import Array
from likewise.graphs.centrality import CENTRALITIES, coverage
from likewise.methods.active.facility_location import by_covering
from likewise.methods.active.pool import Pool, Query, margins_of
from likewise.methods.labellers import graph_named
from likewise.table.target import Target


def by_centrality(name: str, picker: Pool, count: int) -> list[Query]:
    scores = CENTRALITIES[name](picker.central_graph)
    return [Query(row, name, scores[row]) for row in picker.first_of(descending(scores), count)]


def by_scarcity(name: str, picker: Pool, count: int) -> list[Query]:
    """Coverage, favouring rows of scarce classes: divided by the class's share, or passed over that often."""
    classes = picker.answers
    if classes is None:
        chances = picker.probabilities(np.arange(picker.views.size))
        if chances is None:
            return by_centrality("coverage", picker, count)
        classes = Target.numbered(chances.argmax(axis=1), picker.labels.n_classes)
    scores, share = coverage(picker.central_graph), np.r_[classes.priors, 1][classes.codes]
    ranking = descending(scores / share if name == "scarcity-boost" else scores)
    if name == "scarcity-sample":
        ranking = ranking[np.argsort(picker.random().random(len(ranking)) < share[ranking], kind="stable")]
    return [Query(row, name, scores[row], (classes.codes[row],)) for row in picker.first_of(ranking, count)]


def by_margin(picker: Pool, count: int) -> list[Query]:
    chances = picker.probabilities(np.arange(picker.views.size))
    if chances is None:
        return at_random(picker, count)
    margins, likeliest = margins_of(chances)
    return [
        Query(row, "margin", margins[row], tuple(likeliest[row]))
        for row in picker.first_of(margins.argsort(kind="stable"), count)
    ]


def at_random(picker: Pool, count: int) -> list[Query]:
    return [Query(row, "random") for row in picker.first_of(picker.random().permutation(picker.views.size), count)]


def descending(scores: Array) -> Array:
    """Scores that differ only by rounding keep the table's order."""
    return np.argsort(-scores.astype(np.float32), kind="stable")


def select_queries(picker: Pool, strategy: str, count: int) -> list[Query]:
    """Fewer than `count` only if the other unlabelled rows are all empty, or repeat a labelled or chosen one."""
    if picker.graph == "links":
        graph_named(picker.views, "links")
    return STRATEGIES[strategy](picker, count) if picker.open.any() else []


STRATEGIES: dict[str, Callable[[Pool, int], list[Query]]] = {
    "auto": by_covering,
    **{name: partial(by_centrality, name) for name in CENTRALITIES},
    **{name: partial(by_scarcity, name) for name in ("scarcity-boost", "scarcity-sample")},
    "margin": by_margin,
    "random": at_random,
}
