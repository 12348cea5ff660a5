"""Labels spread over a graph in parts: all of them, and again without each fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from likewise.arrays import Array
from likewise.cluster.graphs import DistributedLinks
from likewise.cluster.partitions import DaskArray, broadcast, gather_rows
from likewise.cluster.table import DistributedTable
from likewise.features.encoders import Points
from likewise.graphs.views import Views, along_links
from likewise.methods.learners import links as link_members
from likewise.methods.learners.links import LinkMember
from likewise.methods.learners.ridge import Linear, fit_linear
from likewise.methods.members import ridge_targets
from likewise.methods.validation import Folds
from likewise.table.table import Table
from likewise.table.target import Target

# Folds share a run, side by side as further columns, while their scores come to no more values than this.
SHARED_VALUES = 50_000_000


@dataclass(frozen=True, eq=False)
class Spreading:
    """`folds` are those of a sample that holds the table's `rows`."""

    table: DistributedTable
    rows: Array
    folds: Folds

    def masses(self, run: Callable[[DaskArray], DaskArray]) -> tuple[list[Array], DaskArray]:
        """What each fold's rows get from the other labels, and what every row gets from all of them.

        `run` spreads seeds, and must keep their columns apart.
        """
        partitions, classes = self.table.partitions, self.folds.labels.n_classes
        groups = [*(self.rows[group] for group in self.folds.groups), self.rows[:0]]
        together, held = max(SHARED_VALUES // (partitions.size * classes), 1), []
        for start in range(0, len(groups), together):
            batch = tuple(groups[start : start + together])
            seeds = partitions.map(_seeds, self.table.codes, classes, broadcast(batch), partitions.starts)
            mass = run(partitions.array(seeds, np.float32, classes * len(batch))).persist()
            wanted = np.concatenate(batch)
            found = gather_rows(mass, wanted).reshape(len(wanted), len(batch), classes)
            ends = np.cumsum([len(group) for group in batch])
            held += [found[end - len(group) : end, at] for at, (group, end) in enumerate(zip(batch, ends, strict=True))]
        return held[:-1], mass[:, -classes:].persist()

    def link_members(self, fitted: Views) -> dict[str, LinkMember]:
        """What `fit_link_members` gives on one machine, with every row's scores in parts."""
        links = self.table.links
        if links is None:
            return {}
        held, mass = self.masses(partial(link_members.spread_on_links, links))
        members = {"link labels": link_members.link_labels(held, mass, self.folds)}
        if fitted.points.width:
            members["link features"] = self._link_features(links, fitted)
        return members

    def _link_features(self, links: DistributedLinks, fitted: Views) -> LinkMember:
        partitions, labels = self.table.partitions, self.folds.labels
        axes = min(link_members.link_axes(partitions.size), fitted.coordinates.shape[1])
        own = partitions.array(
            partitions.map(_coordinates, self.table.tables, broadcast(fitted), axes), np.float32, axes
        )
        features: DaskArray = along_links(links, own.persist())
        features = features.persist()
        known = Points.of(gather_rows(features, self.rows[labels.known]))
        model, held_out = fit_linear(known, *ridge_targets(self.folds), link_members.LINEAR_PENALTY)
        scores = partitions.array(
            partitions.map(_linear_scores, broadcast(model), features), np.float32, labels.n_classes
        )
        return LinkMember(held_out, scores.persist())


def _seeds(codes: Array, classes: int, hidden: Sequence[Array], start: int) -> Array:
    labels, stop = Target.numbered(codes, classes), start + len(codes)
    return np.hstack([labels.without(rows[(rows >= start) & (rows < stop)] - start).one_hot() for rows in hidden])


def _coordinates(part: Table, fitted: Views, axes: int) -> Array:
    return np.vstack(list(fitted.map(lambda seen: seen.coordinates[:, :axes], Views(part.columns, part.size))))


def _linear_scores(model: Linear, features: Array) -> Array:
    return model.scores(Points.of(features))
