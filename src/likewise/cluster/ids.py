"""The ids of a distributed table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd

from likewise.cluster.partitions import Partitions
from likewise.errors import InputError
from likewise.table.entities import Entities
from likewise.table.sheet import Sheet
from likewise.words import shortened

ID_TEXT = "string[pyarrow]"


def id_texts(cells: pd.Series, typed: bool) -> pd.Series:
    """Each cell in the spelling that all forms of an id share, and missing where there is none."""
    return pd.Series(Entities.by_id(cells, typed, fold=False).ids, dtype=ID_TEXT)


def row_entities(sheet: Sheet, id_name: str | None) -> Entities:
    if id_name is None:
        return Entities.unnamed(len(sheet.cells))
    return Entities.by_id(sheet.cells[id_name], sheet.typed, fold=False)


@dataclass(frozen=True, eq=False)
class Ids:
    """`frame` is Dask's, with each `id` and its `row` in the table."""

    frame: Any

    @classmethod
    def of(cls, partitions: Partitions, name: str) -> "Ids":
        """Stops if an id repeats, since its rows may lie in different partitions."""
        meta = pd.DataFrame({"id": pd.Series(dtype=ID_TEXT), "row": pd.Series(dtype=np.int64)})
        frame = dd.from_delayed(partitions.map(_rows_by_id, partitions.sheets, name, partitions.starts), meta).persist()
        repeated = frame.shuffle("id").map_partitions(_a_repeat, meta=meta).compute()
        if len(repeated):
            raise InputError(
                f"'{shortened(repeated['id'].min())}' is the {name} of several rows, and a cluster run cannot fold "
                "rows into one entity. Make one row of each first, or run on one machine."
            )
        return cls(frame)

    def among(self, texts: Sequence[str]) -> Entities:
        """Those of a few texts that are ids, which tells a file's first row from a header."""
        wanted = id_texts(pd.Series(texts, dtype="str"), typed=False).dropna().unique().tolist()
        found = self.frame["id"][self.frame["id"].isin(wanted)].compute() if wanted else pd.Series(dtype="str")
        return Entities.by_id(found, typed=True, fold=False)


def _rows_by_id(sheet: Sheet, name: str, start: int) -> pd.DataFrame:
    ids = id_texts(sheet.cells[name], sheet.typed)
    return pd.DataFrame({"id": ids, "row": start + np.arange(len(ids))}).dropna()


def _a_repeat(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["id"].duplicated()].sort_values("id").head(1)
