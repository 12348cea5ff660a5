"""The named methods of `label`, each fitted on the graph that the setting chooses."""

from collections.abc import Callable, Sequence

import numpy as np

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.graphs.hypergraph import Hypergraph
from likewise.graphs.operators import Graph, Joined
from likewise.graphs.places import RowGraph
from likewise.graphs.views import Views
from likewise.methods.base import Labeller, Scorer, Setting, log_shares
from likewise.methods.graph_labellers import by_abdg, by_kaog, by_kaogss
from likewise.methods.learners.naive_bayes import item_counts, item_log_ratios
from likewise.methods.learners.poisson import poisson
from likewise.methods.learners.propagation import propagate, propagate_as_published
from likewise.methods.learners.relaxation import relax, relax_as_published
from likewise.table.columns import Column
from likewise.table.target import Target

NO_LINKS = "--graph links needs links between the rows. Pass them with --links FILE."
NEIGHBOURS = 10
# Columns are never independent, so naive Bayes overstates; as a prior it is damped to the weight of this many.
PRIOR_COLUMNS = 8.0


def graph_named(views: Views, name: str, form: str = "default") -> Graph:
    if name == "links":
        if views.links is None:
            raise InputError(NO_LINKS)
        return views.links  # type: ignore[no-any-return]
    if name == "neighbours":
        return RowGraph(views.places, views.places.graph(NEIGHBOURS))
    return Hypergraph.as_published(views.incidence) if form == "published" else Hypergraph.by_rarity(views.incidence)


def _chosen(views: Views, setting: Setting, usual: str) -> tuple[Graph, str, bool]:
    """The graph, its name, and whether links are part of it. Left to choose, it joins the links to the usual one."""
    name = setting.graph if setting.graph != "auto" else usual if views.columns else "links"
    graph = graph_named(views, name, setting.form)
    if setting.graph == "auto" and setting.form == "default" and name != "links" and views.links is not None:
        return Joined(graph, views.links), name, True
    return graph, name, name == "links"


def _on_graph(views: Views, mass: Array, name: str, linked: bool, scores: Callable[[Array], Array]) -> Scorer:
    """Other rows take their mass from the hyperedges or the places that they would join."""

    def other(columns: Sequence[Column], size: int) -> Array:
        seen = views.seeing(columns, size)
        if name == "hypergraph":
            return scores(seen.incidence @ Hypergraph.by_rarity(views.incidence).gather(mass))
        return scores(seen.anchors @ views.places.means(mass))

    def link_gain(rows: Array) -> Array:
        assert views.links is not None
        return np.asarray(np.nan_to_num(scores(views.links[rows] @ mass) - scores(mass.mean(axis=0, keepdims=True))))

    return Scorer(lambda rows: scores(mass[rows]), None if name == "links" else other, link_gain if linked else None)


def by_propagation(views: Views, labels: Target, setting: Setting) -> Scorer:
    graph, name, linked = _chosen(views, setting, "hypergraph" if views.items.count else "neighbours")
    mass = (propagate_as_published if setting.form == "published" else propagate)(graph, labels.one_hot())
    return _on_graph(views, mass, name, linked, log_shares)


def by_poisson(views: Views, labels: Target, setting: Setting) -> Scorer:
    graph, name, linked = _chosen(views, setting, "neighbours")

    def scores(potential: Array) -> Array:
        size = potential.std(axis=1, keepdims=True)
        return np.where(size > 0, potential / np.sqrt(size.clip(1e-30)), np.float32(np.nan))

    return _on_graph(views, poisson(graph, labels), name, linked, scores)


def by_naive_bayes(views: Views, labels: Target, setting: Setting) -> Scorer:
    counts = item_counts(views.incidence, labels)
    ratios, log_prior = item_log_ratios(counts, views.items.column_of), np.log(labels.priors + 1e-6)

    def scores(seen: Views, rows: Array | slice = slice(None)) -> Array:
        incidence = seen.incidence[rows]
        return np.where((incidence @ counts.sum(axis=1))[:, None] > 0, incidence @ ratios + log_prior, np.nan)

    return Scorer(lambda rows: scores(views, rows), lambda columns, size: scores(views.seeing(columns, size)))


def by_relaxation(views: Views, labels: Target, setting: Setting) -> Scorer:
    """Naive Bayes on the columns is the prior, which the neighbours then adjust."""
    graph, _, linked = _chosen(views, setting, "neighbours" if views.links is None else "links")
    bayes, usual = by_naive_bayes(views, labels, setting), np.log(labels.priors + 1e-6)
    unaided = bayes.own(np.arange(views.size))
    damping = min(1.0, PRIOR_COLUMNS * views.size / max(views.incidence.nnz, 1)) ** 0.5
    prior = (usual + damping * np.nan_to_num(unaided - usual)).astype(np.float32)
    gain = (relax_as_published if setting.form == "published" else relax)(graph, labels, prior)
    reached = ~np.isnan(unaided[:, :1]) | propagate(graph, labels.one_hot().sum(axis=1, keepdims=True)).astype(bool)
    scores = np.where(reached, prior + gain, np.nan)
    return Scorer(lambda rows: scores[rows], bayes.other, (lambda rows: gain[rows]) if linked else None)


LABELLERS: dict[str, Labeller] = {
    "propagation": by_propagation,
    "relaxation": by_relaxation,
    "poisson": by_poisson,
    "naive-bayes": by_naive_bayes,
    "kaogss": by_kaogss,
    "kaog": by_kaog,
    "abdg": by_abdg,
}
# The methods that have a published form beside the default one, and those that can run on a chosen graph.
WITH_FORMS = {"propagation", "relaxation", "kaogss", "kaog", "abdg"}
WITH_GRAPHS = {"auto", "propagation", "relaxation", "poisson"}
