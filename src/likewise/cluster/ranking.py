"""The most central rows of a table in parts."""

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.cluster.hypergraph import PartedHypergraph
from likewise.cluster.links import PartedLinks
from likewise.cluster.parts import Spread, computed, joined, rows_of, shared
from likewise.cluster.spreading import rows_from
from likewise.cluster.table import PartedTable, codes_of
from likewise.errors import InputError
from likewise.graphs.centrality import CENTRALITIES, MOST_STEPS
from likewise.graphs.operators import degrees, ones
from likewise.graphs.places import point_hashes
from likewise.graphs.views import Views
from likewise.methods.labellers import NO_LINKS
from likewise.methods.picking import descending
from likewise.table.sheet import Sheet
from likewise.table.table import Table

# The power iteration has settled when a step moves the unit vector less than this.
SETTLED = 1e-6


def most_central(table: PartedTable, views: Views, name: str, graph: str, count: int) -> tuple[pd.DataFrame, Sheet]:
    """The `row` and `score` of the best rows that are worth asking about, and their cells."""
    parts, central = table.parts, _graph(table, views, graph)
    scores = eigenvector(central) if name == "eigenvector" else CENTRALITIES[name](central)
    hashes = parts.array(parts.each(_hashes, table.tables, shared(views)), np.uint64)
    linked = None
    if table.links:
        salts = parts.array(parts.each(_salts, list(parts.sizes), parts.starts), float, 1)
        hashes, linked = hashes + (table.links @ salts)[:, 0].view(np.uint64), degrees(table.links)[:, 0] > 0
    hashes = hashes.persist()
    answered = shared(rows_from(hashes, table.rows[codes_of(table.sample) >= 0]))
    found = computed(parts.each(_best, table.tables, scores, hashes, linked, answered, count, parts.starts))
    best = _first(pd.concat([best for best, _ in found], ignore_index=True), count)
    return best, rows_of(joined([sheet for _, sheet in found]), best.index.to_numpy())


def eigenvector(graph: PartedHypergraph | PartedLinks) -> Spread:
    """By power iteration, which needs only products. Adding the vector itself keeps it from swinging."""
    whole = graph.with_loops() if isinstance(graph, PartedHypergraph) else graph
    vector = ones(graph).astype(float) / np.sqrt(graph.shape[0])
    for _ in range(MOST_STEPS):
        moved = whole @ vector + vector
        moved = (moved / np.sqrt((moved**2).sum())).persist()
        vector, step = moved, np.sqrt(((moved - vector) ** 2).sum())
        if step < SETTLED:
            break
    return vector[:, 0]


def _graph(table: PartedTable, views: Views, name: str) -> PartedHypergraph | PartedLinks:
    if name == "links" or (name == "auto" and not views.columns):
        if table.links is None:
            raise InputError(NO_LINKS)
        return table.links
    if name == "neighbours" or not views.items.count:
        raise InputError("Centralities of the neighbour graph do not run on a cluster. Use --strategy auto.")
    return PartedHypergraph.of(table, views.items, lambda sizes: np.ones(len(sizes)))


def _hashes(part: Table, fitted: Views) -> Array:
    return point_hashes(fitted.seeing(part.columns, part.size).points)


def _salts(size: int, start: int) -> Array:
    return np.random.default_rng(start).random((size, 1))


def _best(
    part: Table, scores: Array, hashes: Array, linked: Array | None, answered: Array, count: int, start: int
) -> tuple[pd.DataFrame, Sheet]:
    blank = Views(part.columns, part.size).empty & (True if linked is None else ~linked)
    rows = np.flatnonzero(~blank & ~np.isin(hashes, np.r_[answered, hashes[codes_of(part) >= 0]]))
    best = _first(pd.DataFrame({"row": start + rows, "score": scores[rows], "twin": hashes[rows]}), count)
    return best, rows_of(part.sheet, best["row"].to_numpy() - start)


def _first(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    return rows.iloc[descending(rows["score"].to_numpy())].drop_duplicates("twin").head(count)
