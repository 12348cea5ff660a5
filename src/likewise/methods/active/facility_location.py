"""The `auto` strategy: greedy facility location, weighted by uncertainty, and a search for outlying clusters.

Facility location is submodular, so the greedy batch is near the best (Nemhauser, Wolsey and Fisher, 1978). Wei, Iyer
and Bilmes (2015) apply it to uncertain rows for active learning.
"""

import heapq
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from likewise import progress
from likewise.arrays import Array
from likewise.features.pca import squared_distances
from likewise.graphs.knn import nearest, nearest_others
from likewise.methods.active.pool import Pool, Query, top_two
from likewise.methods.learners.links import linked_features

# A subsample of this many rows shows where the table's mass lies. It is drawn anew when a fifth is selected.
SUBSAMPLE, QUERIES_PER_SUBSAMPLE = 1500, 300
# The similarity is a Laplacian kernel: exp(-GAMMA · distance / the root mean square distance).
GAMMA = 3.0
# Under this margin a row is said to be between two classes.
NARROW_MARGIN = 0.5
# One query in this many may go to a small outlying cluster, which a subsample would miss.
OUTLIER_EVERY = 10
# Such a cluster is sought among the farthest rows. It lies this many times as far from the labels as from its own
# tenth neighbour, and as the median row does.
FARTHEST_ROWS, CLUSTER_ROWS, SEPARATION = 2000, 10, 2.0


def lazy_greedy(points: Array, copies: Array, uncertainty: Array, labelled: Array, count: int) -> list[tuple[int, int]]:
    """The positions of the selected `points`, each with the number of rows that are most similar to it.

    The gain of i is √uncertainty[i] · Σ_j copies[j] · uncertainty[j] · max(0, similarity[i, j] - covered[j]), where
    `covered` is the similarity to the nearest labelled or selected point. Gains only fall, so one is computed again
    only when it reaches the top of the heap (Minoux, 1978).
    """
    distances = squared_distances(points, points)
    scale = float(distances.mean()) + 1e-12

    def kernel(squared: Array) -> Array:
        return np.asarray(np.exp(-GAMMA * np.sqrt(squared / scale)))

    def gain(at: int | slice) -> Array:
        return np.asarray((similarity[at] - covered).clip(0) @ weights * own_weights[at])

    weights, own_weights = (copies * uncertainty).astype(np.float32), np.sqrt(uncertainty.clip(0))
    similarity, covered = kernel(distances), np.zeros(len(points), np.float32)
    if len(labelled):
        covered = kernel(nearest(labelled, points, 1).distances[:, 0])
    heap = sorted((-float(value), at) for at, value in enumerate(gain(slice(None))))
    selected, assigned = list[int](), np.full(len(points), -1)
    while heap and len(selected) < count:
        _, at = heapq.heappop(heap)
        entry = -float(gain(at)), at
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
            continue
        assigned[similarity[at] > covered] = at
        np.maximum(covered, similarity[at], out=covered)
        selected.append(at)
    return [(at, int(copies[assigned == at].sum())) for at in selected]


def outlying_point(points: Array, labelled: Array) -> int | None:
    """The farthest of the `points` in tight clusters that lie apart from every `labelled` one, if there is one."""
    if len(points) <= CLUSTER_ROWS or not len(labelled):
        return None
    distances = nearest(labelled, points, 1).distances[:, 0]
    farthest = np.argsort(-distances, kind="stable")[:FARTHEST_ROWS]
    width = nearest_others(points[farthest], CLUSTER_ROWS).distances[:, -1]
    apart = distances[farthest] > SEPARATION**2 * (width + 0.01 * np.median(width) + 1e-9)
    apart &= distances[farthest] > SEPARATION**2 * np.median(distances)
    return int(farthest[apart.argmax()]) if apart.any() else None


def by_facility_location(pool: Pool, count: int) -> list[Query]:
    rng, rows = pool.rng(), pool.sample.rows[pool.eligible[pool.sample.rows]]
    if len(np.unique(pool.groups[rows])) < 5 * count:
        rows = np.flatnonzero(pool.eligible)
    margins, likeliest = np.zeros(len(rows)), np.zeros((len(rows), 0), int)
    if (probabilities := pool.predict_proba(rows)) is not None:
        margins, likeliest = top_two(probabilities)
    progress.report("Choosing", 0.7)
    embed, queries = _embedding(pool), list[Query]()
    while len(queries) < count:
        labelled = _labelled_after(pool, queries)
        remaining = np.flatnonzero(~np.isin(pool.groups[rows], pool.groups[labelled]))
        if not len(remaining):
            break
        drawn = rng.permutation(remaining)[:SUBSAMPLE]
        _, first, copies = np.unique(pool.groups[rows[drawn]], return_index=True, return_counts=True)
        unique, batch = drawn[first], min(count - len(queries), QUERIES_PER_SUBSAMPLE)
        for at, size in lazy_greedy(embed(rows[unique]), copies, 1 - margins[unique], embed(labelled), batch):
            query = Query(rows[unique[at]], "auto", size * pool.eligible.sum() / len(drawn))
            narrow = margins[unique[at]] < NARROW_MARGIN
            queries.append(replace(query, classes=tuple(likeliest[unique[at]])) if narrow else query)
    return _with_outliers(pool, queries, count)


def _labelled_after(pool: Pool, queries: list[Query]) -> Array:
    return np.asarray(np.r_[pool.target.known, [query.row for query in queries]], int)


def _embedding(pool: Pool) -> Callable[[Array], Array]:
    """Embeds rows by their coordinates, by those smoothed over neighbours, and by those smoothed over links."""
    fitted, views = pool.sample.views, pool.views
    smoothed = fitted.knn.smoothed
    linked = (
        linked_features(pool.sample.table(views))
        if views.links is not None and pool.graph in ("auto", "links")
        else None
    )

    def scale(points: Array) -> float:
        return float(np.sqrt(points[:: len(points) // 5000 + 1].var(axis=0).sum()) + 1e-9)

    def embed(rows: Array) -> Array:
        weights = (
            fitted.knn.membership[rows] if fitted is views else views.take(rows).placed_in(fitted.space).node_weights
        )
        blocks = [pool.coordinates[rows] / scale(fitted.coordinates), weights @ smoothed / scale(smoothed)]
        if linked is not None:
            blocks.append(linked[rows] * 2**0.5 / scale(linked))
        return np.hstack(blocks, dtype=np.float32)

    return embed


def _with_outliers(pool: Pool, queries: list[Query], count: int) -> list[Query]:
    """The last, and so the least useful, of the queries give way to outlying clusters."""
    rows, n_labelled, outliers = np.flatnonzero(pool.eligible), len(pool.target.known), list[Query]()
    if len(rows) <= SUBSAMPLE:
        return queries
    for _ in range(min((n_labelled + count) // OUTLIER_EVERY - n_labelled // OUTLIER_EVERY, OUTLIER_EVERY)):
        labelled = _labelled_after(pool, queries[: count - len(outliers) - 1] + outliers)
        found = outlying_point(pool.coordinates[rows], pool.coordinates[labelled])
        if found is None or pool.groups[rows[found]] in pool.groups[labelled]:
            break
        outliers.append(Query(rows[found], "outlier"))
    return queries[: count - len(outliers)] + outliers
