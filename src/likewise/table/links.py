"""Links between entities, from files or frames whose first two columns are ids."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.files.cell_text import text_of
from likewise.table.columns import Kind
from likewise.table.entities import Entities
from likewise.table.kinds import Field
from likewise.table.kinds.number import NumberKind
from likewise.table.names import find_column
from likewise.table.opening import Source, open_sheet
from likewise.table.raw_column import Conventions, RawColumn
from likewise.table.sheet import Sheet
from likewise.words import counted, shortened


def open_links(source: Source, entities: Entities) -> Sheet:
    """A file or frame of links. Spaces may separate the ids, as they do in many published lists."""
    sheet = open_sheet(source)
    if sheet.paths and not sheet.typed and sheet.cells.shape[1] == 1:
        sheet = open_sheet(source, sep=" ")
    if sheet.cells.shape[1] < 2:
        raise InputError(f"{sheet.called('links')} must have two columns of ids, but has only one.")
    return open_by_ids(source, sheet, entities, 2)


def open_by_ids(source: Source, sheet: Sheet, entities: Entities, id_columns: int) -> Sheet:
    """The sheet, read again without a header if what was taken for one holds an id."""
    titles = pd.Series([sheet.title(name) for name in sheet.cells.columns[:id_columns]])
    if sheet.paths and not sheet.typed and (entities.find(titles) >= 0).any():
        return open_sheet(source, header="none", sep=sheet.sep)
    return sheet


def read_links(sheets: Sequence[Sheet], entities: Entities, weight: str | None) -> tuple[csr_array, list[str]]:
    """The symmetric matrix of all the links, and notes on those that were left out."""
    first, second = np.concatenate([_ends(sheet, entities) for sheet in sheets], axis=1)
    known = (first >= 0) & (second >= 0)
    kept = known & (first != second)
    weights = np.concatenate([link_weights(sheet, weight) for sheet in sheets]) if weight else np.ones(len(kept))
    links = link_matrix(first[kept], second[kept], weights[kept], entities.size)
    return links, unknown_link_notes(int(np.count_nonzero(~known)), len(known))


def unknown_link_notes(unknown: int, links: int) -> list[str]:
    return [f"Left out {counted(unknown, 'link')} of {links:,}, for an id that is not in the table."] if unknown else []


def link_matrix(first: Array, second: Array, weights: Array, size: int) -> csr_array:
    """Each pair once in both directions. A repeated pair has the largest of its weights.

    >>> link_matrix(np.array([0, 1]), np.array([1, 0]), np.array([2.0, 3.0]), 2).toarray().tolist()
    [[0.0, 3.0], [3.0, 0.0]]
    """
    pairs = np.minimum(first, second).astype(np.int64) * size + np.maximum(first, second)
    largest = pd.Series(weights, dtype=np.float32).groupby(pairs, sort=False).max()
    low, high = (ends.astype(np.int32) for ends in np.divmod(largest.index.to_numpy(), size))
    upper = csr_array((largest.to_numpy(), (low, high)), shape=(size, size))
    return csr_array(upper + upper.T)


def _ends(sheet: Sheet, entities: Entities) -> Array:
    ends = np.stack([entities.find(sheet.cells.iloc[:, side]) for side in (0, 1)])
    if ends.size and not (ends >= 0).all(axis=0).any():
        link = " and ".join(f"'{shortened(text_of(sheet.cells.iloc[0, side]), 30)}'" for side in (0, 1))
        known = shortened(next(iter(entities.ids.drop_null()[:1].to_pylist()), ""), 30)
        raise InputError(
            f"{sheet.called('links')} links no two rows of the table. Its first two columns must be ids: "
            f"they start with {link}, and the table's ids look like '{known}'."
        )
    return ends


def link_weights(sheet: Sheet, weight: str) -> Array:
    name = find_column(weight, sheet.cells.columns, "--link-weight")
    raw = RawColumn(name, sheet.cells[name], sheet.typed, Conventions())
    weights = NumberKind().parse(Field(name, Kind.NUMBER), raw)
    wrong = np.flatnonzero(~((weights >= 0) & (weights <= np.finfo(np.float32).max)))
    if len(wrong):
        example = shortened(text_of(raw.cells.iloc[wrong[0]]), 30)
        raise InputError(
            f"{sheet.called('links')} has '{example}' as the weight of row {sheet.line(wrong[0])}. "
            "Every weight must be a number from 0 up. Mend it, or leave out --link-weight."
        )
    return weights
