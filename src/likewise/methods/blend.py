"""`auto`: one softmax over the members' scores, whose weights both blend and calibrate them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likewise.arrays import Array
from likewise.graphs.views import Views
from likewise.methods.calibration import blend_weights
from likewise.methods.folds import Folds, Labels
from likewise.methods.link_members import fit_link_members
from likewise.methods.members import Member, fit_members
from likewise.methods.sampling import Sample
from likewise.table.columns import Column

# Keeps the log of a rare class's share from ruling it out.
SHARE_FLOOR = 0.01


@dataclass(frozen=True)
class Blend:
    """Scores are `prior` + the weighted members on a row's cells + its row of `link_gain`."""

    views: Views
    prior: Array
    members: dict[str, Member]
    weights: dict[str, float]
    link_gain: Array | None
    link_reach: Array | None
    held_out: Array

    def scores(self, seen: Views) -> Array:
        """By the cells alone."""
        total = np.tile(self.prior, (seen.size, 1))
        for name, member in self.members.items():
            if self.weights[name] > 0:
                total += self.weights[name] * member.score(seen)
        return total

    def other(self, columns: Sequence[Column], size: int) -> Array:
        return self.scores(self.views.seeing(columns, size))

    def reaches(self, seen: Views) -> Array:
        """The rows whose cells have something in common with a labelled row, at once or through other rows."""
        if seen.measured.all() or "hypergraph" not in self.members:
            return ~seen.empty
        return np.asarray(seen.measured | self.members["hypergraph"].score(seen).any(axis=1))


def fit_blend(table: Views, labels: Labels, sample: Sample, folds: Folds, graph: str = "auto") -> Blend:
    """`folds` are those of the sample's labels."""
    members = fit_members(sample.views, folds, graph)
    linked = fit_link_members(table, sample.views, sample.in_table(folds, labels)) if graph in ("auto", "links") else {}
    held_out = {name: member.held_out for name, member in members.items()}
    held_out |= {name: member.held_out for name, member in linked.items()}
    evidence = np.stack([np.log(folds.usual + SHARE_FLOOR), *held_out.values()], axis=-1)
    fair = folds.learnable
    fitted = blend_weights(evidence[fair], folds.truth[fair])
    weights = dict(zip(held_out, fitted[1:].tolist(), strict=True))
    link_gain = link_reach = None
    if linked:
        link_gain = np.asarray(sum(weights[name] * member.scores for name, member in linked.items()), np.float32)
        link_reach = np.asarray(linked["link labels"].scores.any(axis=1))
    prior = (fitted[0] * np.log(folds.labels.shares + SHARE_FLOOR)).astype(np.float32)
    return Blend(sample.views, prior, members, weights, link_gain, link_reach, evidence @ fitted)
