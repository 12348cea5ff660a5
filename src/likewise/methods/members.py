"""The members of the blend behind `auto`. Scores are rows × classes, and 0 means the class shares."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.features.encoders import Points
from likewise.graphs.hypergraph import Hypergraph
from likewise.graphs.operators import reciprocal, row_shares
from likewise.graphs.views import Views
from likewise.methods.learners.propagation import STEPS, propagate, spread
from likewise.methods.learners.ridge import Linear, fit_gaussian, fit_linear, fit_relevant
from likewise.methods.learners.trees import fit_forest
from likewise.methods.validation import Folds
from likewise.table.columns import Vectors
from likewise.table.target import Target

# These, like the other constants here, measured best over 25 public tables and are not sensitive.
LINEAR_PENALTY = 0.3
SHAPE_AXES, SHAPE_TREES = 8, 8
SPREAD_NEIGHBOURS, SPREAD_KEEP, SPREAD_STEPS = 5, 0.97, 40


@dataclass(frozen=True)
class Member:
    """The scores of the folds' held-out rows, and the way to score any rows that the fitted views see."""

    held_out: Array
    score: Callable[[Views], Array]


def centred(mass: Array, labels: Target) -> Array:
    """Each row's shares of its mass, less the class shares. A row with no mass scores 0."""
    shares = row_shares(mass)
    scores: Array = shares - labels.priors * shares.sum(axis=1, keepdims=True)
    return scores


def ridge_targets(folds: Folds) -> tuple[Array, Array]:
    """The labels to regress on, and where the held-out rows lie among them."""
    labels = folds.labels
    return labels.one_hot(labels.known) - labels.priors, np.searchsorted(labels.known, folds.rows)


def forest(views: Views, folds: Folds) -> Member:
    trees, held_out = fit_forest(views.points, folds, views.seed)
    return Member(held_out - folds.usual, lambda seen: trees.shares(seen.points) - folds.labels.priors)


def linear(views: Views, folds: Folds, part: Callable[[Points], Points] = lambda points: points) -> Member:
    model, held_out = fit_linear(part(views.points).take(folds.labels.known), *ridge_targets(folds), LINEAR_PENALTY)
    return Member(held_out, lambda seen: model.scores(part(seen.points)))


def relevant(views: Views, folds: Folds) -> Member:
    def fit(labels: Target) -> Linear:
        targets = labels.one_hot(labels.known) - labels.priors
        return fit_relevant(views.points.take(labels.known), targets, LINEAR_PENALTY)

    model = fit(folds.labels)
    held_out = np.vstack([fit(rest).scores(views.points.take(group)) for rest, group in folds])
    return Member(held_out, lambda seen: model.scores(seen.points))


def wide_columns(views: Views, folds: Folds) -> Member | None:
    """Sets, words and vectors on their own, so that a few plain columns beside them cannot drown them."""
    every = np.arange(views.points.dense.shape[1])
    vectors = [at for at, column in enumerate(views.columns) if isinstance(column, Vectors)]
    kept = np.concatenate([every[:0], *(every[views.encoder.features_of(at)] for at in vectors)])
    if len(kept) == len(every) or not (len(kept) or views.points.sparse.nnz):
        return None
    scale = 1 / np.sqrt(views.points.dense[:, kept].var(axis=0).sum() + 1e-6)
    return linear(views, folds, lambda points: Points(scale * points.dense[:, kept], points.sparse))


def principal(views: Views, folds: Folds) -> Member:
    """A Gaussian kernel on the principal coordinates, with the first axes stressed."""
    points = views.coordinates * views.axes.spreads
    model, held_out = fit_gaussian(points[folds.labels.known], *ridge_targets(folds), _width(points), views.seed)
    return Member(held_out, lambda seen: model.scores(seen.coordinates * views.axes.spreads))


def smoothed(views: Views, folds: Folds) -> Member:
    """A Gaussian kernel on coordinates averaged over the neighbour graph."""
    places = views.places
    points = places.smoothed[places.of_row]
    model, held_out = fit_gaussian(points[folds.labels.known], *ridge_targets(folds), _width(points), views.seed)
    by_place = model.scores(places.smoothed)
    return Member(held_out, lambda seen: seen.anchors @ by_place)


def shape(views: Views, folds: Folds) -> Member:
    """Trees on the first axes, plain and smoothed, which cut along the gaps between the table's clusters."""
    places = views.places
    points = Points.of(np.hstack([places.coordinates[:, :SHAPE_AXES], places.smoothed[:, :SHAPE_AXES]]))
    trees, held_out = fit_forest(points.take(places.of_row), folds, views.seed, SHAPE_TREES)
    by_place = trees.shares(points) - folds.labels.priors
    return Member(held_out - folds.usual, lambda seen: seen.anchors @ by_place)


def _width(points: Array) -> float:
    """The mean squared distance between two points."""
    return 2 * float(points.var(axis=0).sum()) + 1e-9


def neighbours(views: Views, folds: Folds) -> Member:
    """Labels spread far over the neighbour graph. Each class's mass is levelled, or the commonest would flood it."""
    places = views.places
    graph: csr_array = places.graph(SPREAD_NEIGHBOURS)

    def by_place(labels: Target) -> Array:
        mass = spread(graph, places.membership.T @ labels.one_hot(), SPREAD_KEEP, SPREAD_STEPS)
        return centred(mass * reciprocal(mass.sum(axis=0)) * np.sqrt(labels.priors), labels)

    scores = by_place(folds.labels)
    held_out = np.vstack([by_place(rest)[places.of_row[group]] for rest, group in folds])
    return Member(held_out, lambda seen: seen.anchors @ scores)


def hypergraph(views: Views, folds: Folds) -> Member:
    """Labels propagated through shared values. The last step leads from the hyperedges to any row."""
    graph = Hypergraph.by_rarity(views.incidence)

    def by_hyperedge(labels: Target) -> Array:
        return graph.gather(propagate(graph, labels.one_hot(), STEPS - 1))

    mass = by_hyperedge(folds.labels)
    held_out = np.vstack([centred(views.incidence[group] @ by_hyperedge(rest), rest) for rest, group in folds])
    return Member(held_out, lambda seen: centred(seen.incidence @ mass, folds.labels))


# Each with the `--graph` that it belongs to; those with none always take part.
MEMBERS: dict[str, tuple[Callable[[Views, Folds], Member | None], str | None]] = {
    "forest": (forest, None),
    "linear": (linear, None),
    "relevant": (relevant, None),
    "wide columns": (wide_columns, None),
    "principal": (principal, None),
    "smoothed": (smoothed, "neighbours"),
    "shape": (shape, "neighbours"),
    "neighbours": (neighbours, "neighbours"),
    "hypergraph": (hypergraph, "hypergraph"),
}


def fit_members(views: Views, folds: Folds, graph: str = "auto") -> dict[str, Member]:
    """The members that apply to these views."""
    if not views.points.width:
        return {}
    fitted = {name: fit(views, folds) for name, (fit, on) in MEMBERS.items() if graph == "auto" or on in (None, graph)}
    return {name: member for name, member in fitted.items() if member}
