"""The members of the blend that follow links. Links cannot be sampled, so these see the whole table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likewise.arrays import Array
from likewise.features.encoders import Points
from likewise.graphs.operators import Graph
from likewise.graphs.views import Views, along_links
from likewise.methods.learners.propagation import spread
from likewise.methods.learners.ridge import fit_linear
from likewise.methods.members import centred, ridge_targets
from likewise.methods.validation import Folds

LINEAR_PENALTY = 0.5
KEEP, STEPS = 0.8, 15
# With more values than this, the principal coordinates stand in for the points.
MOST_VALUES = 30_000_000


@dataclass(frozen=True)
class LinkMember:
    """The scores of the folds' held-out rows, and of every row."""

    held_out: Array
    scores: Array


def link_axes(rows: int) -> int:
    """How many principal coordinates are carried along the links of a table of so many rows."""
    return max(2 * MOST_VALUES // rows, 16)


def linked_features(table: Views, fitted: Views) -> Array:
    """Each row's features, averaged over the rows that its links lead to."""
    assert table.links is not None
    if not fitted.points.width:  # random features, once averaged, are alike for rows that are linked closely
        return along_links(table.links, np.random.default_rng(0).standard_normal((table.size, 32), np.float32))
    if table is fitted and table.size * table.points.width <= MOST_VALUES:
        return along_links(table.links, table.points.array(table.points.commonest(table.points.width)))
    axes = link_axes(table.size)
    return along_links(table.links, np.vstack(list(fitted.map(lambda seen: seen.coordinates[:, :axes], table))))


def link_features(features: Array, folds: Folds) -> LinkMember:
    points = Points.of(features)
    model, held_out = fit_linear(points.take(folds.labels.known), *ridge_targets(folds), LINEAR_PENALTY)
    return LinkMember(held_out, model.scores(points))


def link_labels(held: Sequence[Array], mass: Array, folds: Folds) -> LinkMember:
    """From the labels' `mass` on every row, and on each fold's rows while they were `held` out."""
    held_out = np.vstack([centred(found, rest) for found, (rest, _) in zip(held, folds, strict=True)])
    return LinkMember(held_out, centred(mass, folds.labels))


def spread_on_links(links: Graph, seeds: Array) -> Array:
    return spread(links, seeds, KEEP, STEPS)


def fit_link_members(table: Views, fitted: Views, folds: Folds) -> dict[str, LinkMember]:
    """`fitted` are the views of the table's sample, and `folds` those of the whole table."""
    if table.links is None:
        return {}
    held = [spread_on_links(table.links, rest.one_hot())[group] for rest, group in folds]
    members = {"link labels": link_labels(held, spread_on_links(table.links, folds.labels.one_hot()), folds)}
    if fitted.points.width:
        members["link features"] = link_features(linked_features(table, fitted), folds)
    return members
