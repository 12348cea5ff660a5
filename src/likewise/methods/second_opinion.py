"""What the rest of the table says about each labelled row's class, never using the row's own label."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from likewise.arrays import Array
from likewise.graphs.hypergraph import Hypergraph
from likewise.graphs.knn import Index, without_own
from likewise.graphs.operators import degrees, reciprocal
from likewise.graphs.places import neighbour_weights
from likewise.graphs.views import Views
from likewise.methods import members
from likewise.methods.learners.links import link_features, linked_features
from likewise.methods.learners.relaxation import compatibility
from likewise.methods.learners.trees import fit_forest
from likewise.methods.members import Member, centred
from likewise.methods.validation import FOLDS, Folds
from likewise.table.target import Target

NEAR, WIDE = 8, 40
# Each row is judged by a third of the trees of each dealing. Leaves of two rows shrug off a lone wrong label.
DEALINGS, TREE_FOLDS, TREES_A_FOLD, LEAF_ROWS = 3, 3, 16, 2
# Above this many rows, one dealing is enough, and a tree is grown on no more.
MANY_ROWS = 8000


@dataclass(frozen=True)
class Opinion:
    """`own` is labelled rows × classes, in the rows' order, and `score` serves rows from outside. 0 says nothing."""

    own: Array
    score: Callable[[Views], Array]


def log_ratio(scores: Array, labels: Target, floor: float) -> Array:
    """Centred scores as the log of a class's chance over its share."""
    return np.asarray(np.log(((scores + labels.priors).clip(0) + 1e-3) / (labels.priors + 1e-3) + floor))


def column_opinions(views: Views, labels: Target, graph: str) -> Iterator[Opinion]:
    if not views.points.width:
        return
    every = Folds(labels, (labels.known,))

    def as_ratio(member: Member, floor: float) -> Opinion:
        return Opinion(
            log_ratio(member.held_out, labels, floor), lambda seen: log_ratio(member.score(seen), labels, floor)
        )

    yield as_ratio(_forest(views, labels), 0.02)
    folds = Folds.of(labels, views.seed, FOLDS if views.size < MANY_ROWS else TREE_FOLDS, enough=views.size)
    stressed = members.relevant(views, folds)
    yield Opinion(stressed.held_out[np.argsort(folds.rows)], stressed.score)
    kernels = [members.principal]
    if graph in ("auto", "neighbours"):
        kernels.append(members.smoothed)
        yield from (as_ratio(member, 0.05) for member in _votes(views, labels))
    if graph in ("auto", "hypergraph"):
        yield as_ratio(_shared_values(views, labels), 0.05)
    for member in filter(None, (fit(views, every) for fit in (members.linear, members.wide_columns))):
        yield Opinion(member.held_out, member.score)
    # A kernel's score ranks the likely classes, and its log tells the unlikely ones from the impossible.
    for member in (fit(views, every) for fit in kernels):
        yield Opinion(member.held_out, member.score)
        yield as_ratio(member, 0.05)


def link_opinions(table: Views, fitted: Views, labels: Target) -> Iterator[Array]:
    """Each is labelled rows × classes, over the whole table."""
    if table.links is None:
        return
    links, given, known = table.links, labels.one_hot(), labels.known
    scale = reciprocal(degrees(links))
    chi = compatibility(links, labels)
    yield (links[known] @ given @ np.log(chi / (labels.priors[:, None] + 1e-9) + 1e-9).T) * np.sqrt(scale[known])
    returning = (links.power(2) @ scale) * given
    two_steps = (links @ (scale * (links @ given)) - returning)[known]
    yield log_ratio(centred(two_steps * (two_steps > 1e-5), labels), labels, 0.3)
    if fitted.points.width:
        yield link_features(linked_features(table, fitted), Folds(labels, (known,))).held_out


def _forest(views: Views, labels: Target) -> Member:
    forests, total = [], np.zeros((views.size, labels.n_classes), np.float32)
    for seed in range(views.seed, views.seed + (DEALINGS if len(labels.known) < MANY_ROWS else 1)):
        folds = Folds.of(labels, seed, TREE_FOLDS, enough=views.size)
        forest, held_out = fit_forest(views.points, folds, seed, TREES_A_FOLD, LEAF_ROWS, MANY_ROWS)
        total[folds.rows] += held_out
        forests.append(forest)
    return Member(
        total[labels.known] / len(forests) - labels.priors,
        lambda seen: forests[0].shares(seen.points) - labels.priors,
    )


def _votes(views: Views, labels: Target) -> Iterator[Member]:
    """The labels of the nearest labelled rows, close by and further out."""
    points, given = views.coordinates[labels.known], labels.one_hot(labels.known)
    index = Index(points, len(points))
    found = without_own(index.search(points, WIDE + 1), np.arange(len(points)))
    for k in (NEAR, WIDE):

        def score(seen: Views, k: int = k) -> Array:
            return centred(neighbour_weights(index.search(seen.coordinates, k), k, 3.0, len(points)) @ given, labels)

        yield Member(centred(neighbour_weights(found, k, 3.0, len(points)) @ given, labels), score)


def _shared_values(views: Views, labels: Target) -> Member:
    graph, given = Hypergraph.by_rarity(views.incidence), labels.one_hot()
    mass = graph.gather(given)
    return Member(centred((graph @ given)[labels.known], labels), lambda seen: centred(seen.incidence @ mass, labels))
