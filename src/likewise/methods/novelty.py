"""How like the labelled rows a row is. Far from all of them, no model's confidence can be trusted."""

from dataclasses import dataclass

import numpy as np

from likewise.arrays import Array
from likewise.graphs.knn import nearest, without_own
from likewise.graphs.views import Views
from likewise.table.target import Target

# A group counts as unlike the labelled rows from this many times their usual distance to each other,
GROUP_REACH = 2.5
# and a lone row, or a heap of identical ones, from this many times the distance of the most remote tenth.
LONE_REACH = 2.5


@dataclass(frozen=True)
class Novelty:
    """Each place's distance from the labelled ones, where 1 is the edge of what they vouch for.

    `lone_edge` is that edge as a plain distance.
    """

    by_place: Array
    lone_edge: float

    @classmethod
    def fit(cls, views: Views, labels: Target) -> "Novelty":
        places = views.places
        labelled = np.unique(places.of_row[labels.known])
        if len(labelled) < 2:
            return cls(np.zeros(len(places), np.float32), np.inf)
        smooth, plain = (_gaps(points, labelled) for points in (places.smoothed, places.coordinates))
        spread = 0.01 * np.sqrt(places.coordinates.var(axis=0).sum())  # so that no unit is 0
        group = np.median(smooth[places.nearest.rows], axis=1) / GROUP_REACH / (np.median(smooth[labelled]) + spread)
        lone_edge = LONE_REACH * float(np.quantile(plain[labelled], 0.9) + spread)
        by_place = np.maximum(group, plain / lone_edge)
        by_place[labelled] = 0
        return cls(by_place, lone_edge)

    def familiarity(self, seen: Views) -> Array:
        """1 for a row within reach of the labels, and falling with the square of the distance beyond."""
        distance = seen.anchors @ self.by_place
        if seen.fitted:
            distance = np.maximum(distance, np.sqrt(seen.nearest_places.distances[:, 0]) / self.lone_edge)
        return np.asarray(distance.clip(1) ** -2, np.float32)


def _gaps(points: Array, labelled: Array) -> Array:
    """Each point's distance to the nearest other labelled one."""
    own = np.full(len(points), -1)
    own[labelled] = np.arange(len(labelled))
    return np.asarray(np.sqrt(without_own(nearest(points[labelled], points, 2), own).distances[:, 0]))
