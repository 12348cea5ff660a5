"""The query strategies of `pick`. Those by centrality and scarcity are from Aishwarya, Dhivya and Ramnandan."""

from collections.abc import Callable
from functools import partial

import numpy as np

from likewise.arrays import Array
from likewise.graphs.centrality import CENTRALITIES, coverage
from likewise.methods.active.facility_location import by_facility_location
from likewise.methods.active.pool import Pool, Query, centrality_graph, top_two
from likewise.table.target import Target


def by_centrality(name: str, pool: Pool, count: int) -> list[Query]:
    scores = CENTRALITIES[name](centrality_graph(pool.views, pool.graph))
    return [Query(row, name, scores[row]) for row in pool.top(descending(scores), count)]


def by_scarcity(name: str, pool: Pool, count: int) -> list[Query]:
    """Coverage, favouring rows of scarce classes: divided by the class's prior, or skipped with that probability."""
    classes = pool.oracle
    if classes is None:
        probabilities = pool.predict_proba(np.arange(pool.views.size))
        if probabilities is None:
            return by_centrality("coverage", pool, count)
        classes = Target.numbered(probabilities.argmax(axis=1), pool.target.n_classes)
    scores, prior = coverage(centrality_graph(pool.views, pool.graph)), np.r_[classes.priors, 1][classes.codes]
    ranking = descending(scores / prior if name == "scarcity-boost" else scores)
    if name == "scarcity-sample":
        ranking = ranking[np.argsort(pool.rng().random(len(ranking)) < prior[ranking], kind="stable")]
    return [Query(row, name, scores[row], (classes.codes[row],)) for row in pool.top(ranking, count)]


def by_margin(pool: Pool, count: int) -> list[Query]:
    """Margin sampling (Scheffer, Decomain and Wrobel, 2001)."""
    probabilities = pool.predict_proba(np.arange(pool.views.size))
    if probabilities is None:
        return at_random(pool, count)
    margins, likeliest = top_two(probabilities)
    return [
        Query(row, "margin", margins[row], tuple(likeliest[row]))
        for row in pool.top(margins.argsort(kind="stable"), count)
    ]


def at_random(pool: Pool, count: int) -> list[Query]:
    return [Query(row, "random") for row in pool.top(pool.rng().permutation(pool.views.size), count)]


def descending(scores: Array) -> Array:
    """Scores that differ only by rounding keep the table's order."""
    return np.argsort(-scores.astype(np.float32), kind="stable")


def select_queries(pool: Pool, strategy: str, count: int) -> list[Query]:
    """Fewer than `count` only if the other unlabelled rows are all empty, or repeat a labelled or chosen one."""
    if pool.graph == "links":
        pool.views.graph("links")
    return STRATEGIES[strategy](pool, count) if pool.eligible.any() else []


STRATEGIES: dict[str, Callable[[Pool, int], list[Query]]] = {
    "auto": by_facility_location,
    **{name: partial(by_centrality, name) for name in CENTRALITIES},
    **{name: partial(by_scarcity, name) for name in ("scarcity-boost", "scarcity-sample")},
    "margin": by_margin,
    "random": at_random,
}
