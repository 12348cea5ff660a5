"""Graphs whose product runs on Dask: the attribute hypergraph, and the links as a block matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

from likewise.arrays import Array
from likewise.cluster.files import file_tasks, files_of, frame_tasks
from likewise.cluster.partitions import (
    ID_TEXT,
    DaskArray,
    Delayed,
    Ids,
    Partitions,
    broadcast,
    compute_all,
    id_texts,
    tree_sum,
)
from likewise.errors import InputError
from likewise.files.arrow import PARQUET_ENDINGS
from likewise.graphs.hypergraph import Hypergraph, hyperedge_sizes
from likewise.graphs.operators import Graph, ones
from likewise.graphs.views import FeatureSpace, Views
from likewise.table.entities import Entities
from likewise.table.links import link_weights, open_links, unknown_link_notes
from likewise.table.opening import Hints, is_distributed
from likewise.table.sheet import Sheet
from likewise.table.table import Table
from likewise.words import counted

# The matrix is cut into bands of rows, and each band into blocks of columns. A small worker holds the scores of so many
# rows or columns, and sorts so many links.
MIN_BANDS, MAX_BAND_ROWS, MAX_BAND_LINKS = 2, 1_000_000, 2_000_000


@dataclass(frozen=True, eq=False)
class DistributedGraph(Graph):
    partitions: Partitions

    @property
    def shape(self) -> tuple[int, int]:
        return self.partitions.size, self.partitions.size


@ones.register
def _(graph: DistributedGraph) -> DaskArray:
    return da.ones((graph.partitions.size, 1), dtype=np.float32, chunks=(graph.partitions.sizes, 1))


@dataclass(frozen=True, eq=False)
class DistributedHypergraph(DistributedGraph):
    """Each of `parts` is a task for one partition's `Hypergraph`. A product is one sum of hyperedges × classes."""

    parts: list[Delayed]

    @classmethod
    def of(
        cls,
        partitions: Partitions,
        tables: list[Delayed],
        space: FeatureSpace,
        weigh: Callable[[Array], Array],
        loops: bool = False,
    ) -> Self:
        """`weigh` gives the hyperedges' weights from their sizes in the whole table."""
        incidences = list(dask.persist(*partitions.map(_incidence, tables, broadcast(space))))
        weights = dask.delayed(weigh)(tree_sum(partitions.map(hyperedge_sizes, incidences))).persist()
        return cls(partitions, partitions.map(Hypergraph, incidences, weights, loops))

    def gather(self, scores: DaskArray) -> Delayed:
        return tree_sum(self.partitions.map(Hypergraph.gather, self.parts, scores))

    def __matmul__(self, scores: DaskArray, /) -> DaskArray:
        scores = scores.persist()
        blocks = self.partitions.map(Hypergraph.scatter, self.parts, self.gather(scores), scores)
        return self.partitions.array(blocks, scores.dtype, scores.shape[1]).persist()


def _incidence(table: Table, space: FeatureSpace) -> csr_array:
    """Kept between rounds, so in five bytes an entry."""
    whole = Views(table.columns, table.size, fitted=space).incidence
    indices, starts = whole.indices.astype(np.int32), whole.indptr.astype(np.int32)
    return csr_array((whole.data.astype(np.int8), indices, starts), whole.shape)


@dataclass(frozen=True, eq=False)
class DistributedLinks(DistributedGraph):
    """`blocks[i][j]` is a task for the weights between a band of rows and one of columns. No process holds them all."""

    bands: tuple[int, ...]
    column_bands: tuple[int, ...]
    blocks: list[list[Delayed]]

    def __matmul__(self, scores: DaskArray, /) -> DaskArray:
        width = scores.shape[1]
        by_band = scores.rechunk((self.column_bands, width)).persist().to_delayed(optimize_graph=False).ravel()
        sums = (tree_sum([block @ band for block, band in zip(row, by_band, strict=True)]) for row in self.blocks)
        bands = [da.from_delayed(one, (size, width), scores.dtype) for one, size in zip(sums, self.bands, strict=True)]
        return da.concatenate(bands).rechunk((self.partitions.sizes, width)).persist()


def distributed_links(
    sources: Sequence[Any], weight: str | None, partitions: Partitions, ids: Ids
) -> tuple[DistributedLinks, list[str]]:
    """From files, folders and frames whose first two columns are ids; and notes on them."""
    meta = pd.DataFrame({"first": [], "second": [], "weight": []}).astype({"first": ID_TEXT, "second": ID_TEXT})
    sheets = [task for source in sources for task in _link_sheets(source, ids)]
    named = dd.from_delayed([dask.delayed(_named_ends)(sheet, weight, meta) for sheet in sheets], meta).persist()
    known = named.dropna()
    for end in ("first", "second"):
        rows = ids.frame.rename(columns={"id": end, "row": f"{end}_row"})
        known = known.merge(rows, on=end).drop(columns=end)
    position = np.promote_types(np.int32, np.min_scalar_type(-partitions.size))
    known = known.astype({"first_row": position, "second_row": position, "weight": np.float32}).persist()
    listed, found = len(named), len(known)
    del named  # which frees the workers of the ids
    if listed and not found:
        raise InputError("--links links no two rows of the table. The first two columns of links must be ids.")
    row_cuts = _cuts(partitions.size, max(MIN_BANDS, 2 * found // MAX_BAND_LINKS))
    column_cuts = _cuts(partitions.size, MIN_BANDS)
    both = dd.concat([known, known.rename(columns={"first_row": "second_row", "second_row": "first_row"})])
    by_band = both.set_index("first_row", divisions=row_cuts).to_delayed(optimize_graph=True)
    split = dask.delayed(_blocks, nout=len(column_cuts) - 1)
    rows = [list(split(band, *ends, column_cuts)) for band, ends in zip(by_band, pairwise(row_cuts), strict=True)]
    [blocks] = dask.persist(rows)
    count = tree_sum([block.nnz for row in blocks for block in row]).compute() // 2
    notes = [f"Also evidence: {counted(count, 'link')}.", *unknown_link_notes(listed - found, listed)]
    return DistributedLinks(
        partitions, tuple(np.diff(row_cuts).tolist()), tuple(np.diff(column_cuts).tolist()), blocks
    ), notes


def _cuts(rows: int, bands: int) -> list[int]:
    return [*range(0, rows, min(-(-rows // bands), MAX_BAND_ROWS)), rows]


def _link_sheets(source: Any, ids: Ids) -> list[Delayed]:
    if is_distributed(source):
        return frame_tasks(source, None)
    if not isinstance(source, str | Path):
        return [broadcast(open_links(source, Entities.unnamed(0)))]
    path = Path(source).expanduser().absolute()
    files = files_of(path)
    if files[0].suffix.lower() in PARQUET_ENDINGS:
        return file_tasks(path, files, Hints())
    titles = compute_all([dask.delayed(_titles)(file) for file in files])
    entities = broadcast(ids.among([title for pair in titles for title in pair]))
    return [dask.delayed(open_links)(file, entities) for file in files]


def _titles(file: Path) -> list[str]:
    sheet = open_links(file, Entities.unnamed(0))
    return [sheet.title(name) for name in sheet.cells.columns[:2]]


def _named_ends(sheet: Sheet | None, weight: str | None, meta: pd.DataFrame) -> pd.DataFrame:
    if sheet is None:
        return meta
    if sheet.cells.shape[1] < 2:
        raise InputError(f"The links in {sheet.name} must have two columns of ids, but have only one.")
    first, second = (id_texts(sheet.cells.iloc[:, side], sheet.typed) for side in (0, 1))
    weights = link_weights(sheet, weight) if weight else 1.0
    return pd.DataFrame({"first": first, "second": second, "weight": weights})


def _blocks(band: pd.DataFrame, start: int, stop: int, cuts: Sequence[int]) -> list[Array]:
    """A repeated pair has the largest of its weights, and no row is linked to itself."""
    rows, columns, weights = band.index.to_numpy(), band["second_row"].to_numpy(), band["weight"].to_numpy()
    kept = (rows != columns) & (weights > 0)
    keys = columns[kept].astype(np.int64) * (stop - start) + (rows[kept] - start)
    order = np.argsort(keys)
    first = np.flatnonzero(np.diff(keys[order], prepend=-1))
    weights = np.maximum.reduceat(weights[kept][order], first)
    columns, rows = np.divmod(keys[order[first]], stop - start)
    spans = (slice(*ends) for ends in pairwise(np.searchsorted(columns, cuts)))
    return [
        coo_array(
            (weights[span], (rows[span].astype(np.int32), (columns[span] - low).astype(np.int32))),
            (stop - start, high - low),
        )
        for span, (low, high) in zip(spans, pairwise(cuts), strict=True)
    ]
