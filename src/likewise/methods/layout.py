"""A t-SNE layout (van der Maaten and Hinton, 2008) of some rows, in which similar or linked rows lie together."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import triu
from sklearn.manifold import TSNE

from likewise.arrays import Array
from likewise.graphs.knn import nearest_others
from likewise.graphs.views import Views
from likewise.methods.learners.links import linked_features

# t-SNE takes about two seconds for this many rows, and a picture of more would be no clearer.
MAX_ROWS = 1200
MAX_ITER, DRAWN_NEIGHBOURS = 350, 2


@dataclass(frozen=True, eq=False)
class Layout:
    """`positions` of the `rows` lie from 0 to 1. `edges` are pairs among them: links, or else nearest neighbours."""

    rows: Array
    positions: Array
    edges: Array

    @classmethod
    def of(cls, views: Views) -> Self:
        rng = np.random.default_rng(views.seed)
        rows = np.sort(
            rng.permutation(views.size)[:MAX_ROWS] if views.size > 1.25 * MAX_ROWS else np.arange(views.size)
        )
        fitted = views.sample(rows)
        table = views if fitted is views else views.placed_in(fitted.space)
        blocks = [fitted.coordinates, *([] if views.links is None else [linked_features(table)[rows]])]
        points = np.hstack([block / np.sqrt(block.var(axis=0).sum() + 1e-12) for block in blocks])
        # Identical rows would hide each other.
        points = np.pad(points, ((0, 0), (0, 1))) + rng.normal(0, 1e-3, (len(rows), points.shape[1] + 1))
        embedded = points[:, :2]
        if len(rows) > 10:
            embedded = TSNE(perplexity=min(30, len(rows) / 4), max_iter=MAX_ITER, random_state=0).fit_transform(points)
        if views.links is None:
            near = nearest_others(points, DRAWN_NEIGHBOURS).rows
            edges = np.column_stack([np.repeat(np.arange(len(rows)), near.shape[1]), near.ravel()])
        else:
            edges = np.column_stack(triu(views.links[rows][:, rows]).nonzero())
        return cls(rows, (embedded - embedded.min(axis=0)) / (np.ptp(embedded, axis=0) + 1e-12), edges)
