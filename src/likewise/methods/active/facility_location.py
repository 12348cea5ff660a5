"""`pick`'s `auto`: relative coverage, made greedy and aware of doubt, with a look-out for small remote groups."""

import heapq
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from likewise import progress
from likewise.arrays import Array
from likewise.features.pca import squared_distances
from likewise.graphs.knn import nearest, nearest_others
from likewise.methods.active.pool import Pool, Query, margins_of
from likewise.methods.learners.links import linked_features

# A pool of this many random rows shows where the table's mass lies. It is drawn anew when a fifth is taken.
POOL, PICKS_A_POOL = 1500, 300
# One pick in this many may go to a small remote group, which a random pool would miss.
REMOTE_EVERY = 10
# Likeness is exp(-SHARPNESS · distance / the usual distance).
SHARPNESS = 3.0
# A remote group lies this many times as far from the labels as from its own tenth neighbour, and as the usual row does.
FARTHEST_ROWS, GROUP_ROWS, REMOTE = 2000, 10, 2.0


class Cover:
    """A pool of rows, each as well covered as it is like a labelled or chosen row.

    Covering a row matters as much as its `copies` are in `doubt`. Only the pool is ever compared with itself.
    """

    def __init__(self, pool: Array, copies: Array, doubt: Array, labelled: Array) -> None:
        # The answer for a row that is itself in doubt teaches more.
        self._weights, self._worth = (copies * doubt).astype(np.float32), np.sqrt(doubt.clip(0))
        distances = squared_distances(pool, pool)
        self._usual = float(distances.mean()) + 1e-12
        self._likeness = self._alike(distances)
        self._covered = np.zeros(len(pool), np.float32)
        if len(labelled):
            self._covered = self._alike(nearest(labelled, pool, 1).distances[:, 0])
        # The position of the chosen row that covers each one best, or -1.
        self.covered_by = np.full(len(pool), -1)

    def _alike(self, distances: Array) -> Array:
        return np.asarray(np.exp(-SHARPNESS * np.sqrt(distances / self._usual)))

    def _gain(self, at: int | slice) -> Array:
        return np.asarray((self._likeness[at] - self._covered).clip(0) @ self._weights * self._worth[at])

    def best(self) -> Iterator[int]:
        """One at a time, the row with the largest √doubt · Σ weight · max(0, likeness to it - best likeness so far).

        Gains only ever fall, so a row is looked at again only when it comes to the top.
        """
        waiting = sorted((-float(gain), at) for at, gain in enumerate(self._gain(slice(None))))
        while waiting:
            _, at = heapq.heappop(waiting)
            entry = -float(self._gain(at)), at
            if waiting and entry > waiting[0]:
                heapq.heappush(waiting, entry)
                continue
            self.covered_by[self._likeness[at] > self._covered] = at
            np.maximum(self._covered, self._likeness[at], out=self._covered)
            yield at


def remote_row(points: Array, settled: Array) -> int | None:
    """Of the `points` in tight groups that lie apart from every `settled` one, the farthest, if there is one."""
    if len(points) <= GROUP_ROWS or not len(settled):
        return None
    distances = nearest(settled, points, 1).distances[:, 0]
    farthest = np.argsort(-distances, kind="stable")[:FARTHEST_ROWS]
    width = nearest_others(points[farthest], GROUP_ROWS).distances[:, -1]
    apart = distances[farthest] > REMOTE**2 * (width + 0.01 * np.median(width) + 1e-9)
    apart &= distances[farthest] > REMOTE**2 * np.median(distances)
    return int(farthest[apart.argmax()]) if apart.any() else None


def by_covering(picker: Pool, count: int) -> list[Query]:
    rng, known = picker.random(), picker.labels.known
    sampled = picker.sample.rows[picker.open[picker.sample.rows]]
    rows = sampled if len(np.unique(picker.twins[sampled])) >= 5 * count else np.flatnonzero(picker.open)
    chances = picker.probabilities(rows)
    margins, likeliest = (
        (np.zeros(len(rows)), np.zeros((len(rows), 0), int)) if chances is None else margins_of(chances)
    )
    progress.report("Choosing", 0.7)
    place = _placer(picker)
    chosen: list[Query] = []
    while len(chosen) < count:
        settled = np.r_[known, [choice.row for choice in chosen]].astype(int)
        free = np.flatnonzero(~np.isin(picker.twins[rows], picker.twins[settled]))
        if not len(free):
            break
        drawn = rng.permutation(free)[:POOL]
        _, first, copies = np.unique(picker.twins[rows[drawn]], return_index=True, return_counts=True)
        pool = drawn[first]
        cover = Cover(place(rows[pool]), copies, 1 - margins[pool], place(settled))
        best = list(islice(cover.best(), min(count - len(chosen), PICKS_A_POOL)))
        stands_for = np.bincount(cover.covered_by + 1, copies, len(pool) + 1)[1:] * picker.open.sum() / len(drawn)
        chosen += [Query(rows[pool[at]], "auto", stands_for[at], _torn(margins, likeliest, pool[at])) for at in best]
    return _with_remote(picker, chosen, count)


def _placer(picker: Pool) -> Callable[[Array], Array]:
    """Places rows by their coordinates, by those smoothed over neighbours, and by where their links lead."""
    fitted, table = picker.sample.views, picker.views
    smoothed = fitted.places.smoothed
    linked = None
    if table.links is not None and picker.graph in ("auto", "links"):
        linked = linked_features(table, fitted)

    def unit(points: Array) -> float:
        return float(np.sqrt(points[:: len(points) // 5000 + 1].var(axis=0).sum()) + 1e-9)

    def place(rows: Array) -> Array:
        anchors = fitted.anchors[rows] if fitted is table else fitted.seeing(table.take(rows), len(rows)).anchors
        parts = [picker.coordinates[rows] / unit(fitted.coordinates), anchors @ smoothed / unit(smoothed)]
        return np.hstack(parts if linked is None else [*parts, linked[rows] * 2**0.5 / unit(linked)], dtype=np.float32)

    return place


def _with_remote(picker: Pool, chosen: list[Query], count: int) -> list[Query]:
    """The last, and so the least useful, of the choices give way to remote groups."""
    known, remote = picker.labels.known, list[Query]()
    rows = np.flatnonzero(picker.open)
    if len(rows) <= POOL:
        return chosen
    for _ in range(min((len(known) + count) // REMOTE_EVERY - len(known) // REMOTE_EVERY, REMOTE_EVERY)):
        settled = np.r_[known, [choice.row for choice in chosen[: count - len(remote) - 1] + remote]].astype(int)
        found = remote_row(picker.coordinates[rows], picker.coordinates[settled])
        if found is None or picker.twins[rows[found]] in picker.twins[settled]:
            break
        remote.append(Query(rows[found], "remote"))
    return chosen[: count - len(remote)] + remote


def _torn(margins: Array, likeliest: Array, at: int) -> tuple[int, ...]:
    return tuple(likeliest[at]) if margins[at] < 0.5 else ()
