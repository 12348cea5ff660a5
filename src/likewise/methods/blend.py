"""`auto`: one softmax over the members' scores, whose weights both blend and calibrate them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from likewise.arrays import Array
from likewise.graphs.views import Views
from likewise.methods.calibration import blend_weights
from likewise.methods.learners.links import LinkMember
from likewise.methods.members import Member, fit_members
from likewise.methods.trust import Trust
from likewise.methods.validation import Folds
from likewise.table.columns import Column

# Keeps the log of a rare class's share from ruling it out.
SHARE_FLOOR = 0.01


@dataclass(frozen=True)
class Blend:
    """Scores are `prior` + the weighted members on a row's cells + what its links add."""

    views: Views
    prior: Array
    members: dict[str, Member]
    weights: dict[str, float]
    trust: Trust

    def by_links(self, linked: dict[str, LinkMember]) -> tuple[Array, Array] | tuple[None, None]:
        """What the links add to each row's scores, and the rows that they lead a label to."""
        if not linked:
            return None, None
        first, *rest = (self.weights[name] * member.scores for name, member in linked.items())
        return sum(rest, first).astype(np.float32), (linked["link labels"].scores != 0).any(axis=1)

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


def fit_blend(views: Views, folds: Folds, linked: dict[str, LinkMember], graph: str = "auto") -> Blend:
    """`views` and `folds` are those of the table's sample."""
    members = fit_members(views, folds, graph)
    held_out = {name: member.held_out for name, member in members.items()}
    held_out |= {name: member.held_out for name, member in linked.items()}
    evidence = np.stack([np.log(folds.usual + SHARE_FLOOR), *held_out.values()], axis=-1)
    fair = folds.learnable
    fitted = blend_weights(evidence[fair], folds.truth[fair])
    weights = dict(zip(held_out, fitted[1:].tolist(), strict=True))
    rarity = np.log((folds.labels.priors + SHARE_FLOOR) / (folds.labels.priors.max() + SHARE_FLOOR))
    # A class with one label was never the answer in the fit, so its share must not count against it more than once.
    prior = (np.where(folds.labels.counts == 1, min(fitted[0], 1), fitted[0]) * rarity).astype(np.float32)
    return Blend(views, prior, members, weights, Trust.of(folds, softmax(evidence @ fitted, axis=1)))
