"""A list of changes that the user has reviewed, checked against the table that it was made from."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.errors import InputError, NoRowsError
from likewise.files.cell_text import column_text
from likewise.table.columns import Kind
from likewise.table.distinct import texts_of
from likewise.table.kinds import Field
from likewise.table.names import matching_columns, name_key, suggestion
from likewise.table.opening import Source, open_sheet
from likewise.table.raw_column import RawColumn
from likewise.table.retyping import cells_from_texts
from likewise.table.sheet import Sheet
from likewise.table.table import Table
from likewise.words import counted, listed, shortened

# What a line does to its cell: another value, the same value in another form, an empty cell, or nothing.
VALUE, FORMAT, EMPTY, NONE = "value", "format", "empty", "none"
NEEDED, OPTIONAL = ("row", "column", "old", "new"), ("confidence", "kind", "change", "reason", "id")


def read_change_list(source: Source, table: Table) -> tuple[pd.DataFrame, tuple[Path, ...]]:
    """The lines, each with the `name` of its column, and the files read.

    A line whose `new` is empty changes nothing, unless its `change` says to empty the cell.
    """
    listing = _opened(source)
    lines = _texts(listing)
    lines["row"] = _rows(lines["row"], listing, table)
    lines["name"] = _names(lines, listing, table)
    emptied = lines["change"].str.strip().str.lower() == EMPTY
    rewritten = np.where(lines["change"] == FORMAT, FORMAT, VALUE)
    lines["change"] = np.where(lines["new"] != "", rewritten, np.where(emptied, EMPTY, NONE))
    lines["confidence"] = pd.to_numeric(lines["confidence"].str.replace(",", "."), errors="coerce")
    lines = lines.drop_duplicates(["row", "name", "new", "change"])
    made = lines[lines["change"] != NONE]
    if len(twice := made[made.duplicated(["row", "name"])]):
        raise _error(listing, twice.index[0], f"gives a second new value for {_cell(twice.iloc[0])}. Keep one.")
    _check_unchanged(made, listing, table)
    for name, own in made[made["change"] != EMPTY].groupby("name"):
        _check_storable(own["new"], table.schema[name], listing, table)
    return lines, listing.paths


def _opened(source: Source) -> Sheet:
    """A list may have no line left."""
    if isinstance(source, pd.DataFrame) and source.empty:
        return Sheet(source, typed=True)
    try:
        return open_sheet(source, wanted="column")
    except NoRowsError:
        return Sheet(pd.DataFrame(columns=list(NEEDED)), typed=True, paths=open_sheet(source, header="none").paths)


def _texts(listing: Sheet) -> pd.DataFrame:
    found = {name: matching_columns(name, listing.cells.columns) for name in NEEDED + OPTIONAL}
    if absent := [name for name in NEEDED if not found[name]]:
        raise InputError(
            f"{listing.called('changes')} has no column {listed(map(repr, absent))}. "
            f"It needs {listed(NEEDED)}, as in the list that clean writes."
        )
    texts = {name: column_text(listing.cells[held[0]]).to_pylist() if held else "" for name, held in found.items()}
    lines = pd.DataFrame(texts, dtype=object)
    is_padded = len(lines) and lines["column"].str.startswith(" ").all()  # a space follows each separator
    return lines.map(lambda text: text.removeprefix(" ")) if is_padded else lines


def _rows(texts: pd.Series, listing: Sheet, table: Table) -> Array:
    rows = pd.to_numeric(texts, errors="coerce").to_numpy(float)
    for at in np.flatnonzero(~((rows >= 0) & (rows < table.size) & (np.floor(rows) == rows)))[:1]:
        problem = f"has the row '{shortened(texts[at], 20)}', but the table's rows are 0 to {table.size - 1}."
        raise _error(listing, at, problem)
    return np.asarray(rows, np.intp)


def _names(lines: pd.DataFrame, listing: Sheet, table: Table) -> Array:
    """Of several columns with one title, a line means the one that holds its old value."""
    sheet, names, by_title = table.sheet, np.zeros(len(lines), object), defaultdict(list)
    for name in sheet.cells.columns:
        by_title[sheet.title(name)].append(name)
    for title, own in lines.groupby("column"):
        alike = [
            name for name in sheet.cells.columns if name_key(title) in (name_key(name), name_key(sheet.title(name)))
        ]
        if not (candidates := by_title.get(title, alike)):
            problem = f"names the column '{shortened(title)}', which the table lacks. {suggestion(title, sheet.cells)}"
            raise _error(listing, own.index[0], problem.strip())
        holds = np.array([_same(own["old"], own["row"].to_numpy(), name, table) for name in candidates])
        for at in own.index[(holds.sum(axis=0) > 1) & (own["new"] != "")][:1]:
            raise _error(listing, at, f"may mean {listed(map(repr, candidates))}. Write one of these as its column.")
        names[own.index] = np.array(candidates, object)[holds.argmax(axis=0)]
    return names


def _same(texts: pd.Series, rows: Array, name: str, table: Table) -> Array:
    """Whether cells still hold these texts. A spreadsheet may have saved 12.50 as 12.5, or TRUE for true."""
    cells, field = table.sheet.cells[name].iloc[rows], table.schema[name]
    now, then = pd.Series(column_text(cells).to_pylist(), dtype=object), texts.reset_index(drop=True)
    now, then = (one.str.strip().str.normalize("NFC") for one in (now, then))
    same = (now == then) | (now.str.lower().isin(["true", "false"]) & (now.str.lower() == then.str.lower()))
    if not same.all() and field.kind in (Kind.NUMBER, Kind.DATE):
        ours, theirs = (RawColumn(name, one, False, table.schema.conventions) for one in (cells, then.astype("str")))
        same |= np.isclose(
            field.column_kind.parse(field, ours), field.column_kind.parse(field, theirs), rtol=1e-14, atol=0
        )
    elif not same.all():
        same |= now.str.fullmatch(r"[1-9]\d*\.0+") & (now.str.replace(r"\.0+$", "", regex=True) == then)
    return np.asarray(same, bool)


def _check_unchanged(lines: pd.DataFrame, listing: Sheet, table: Table) -> None:
    stale = pd.Series(False, lines.index)
    for name, own in lines.groupby("name"):
        stale[own.index] = ~_same(own["old"], own["row"].to_numpy(), name, table)
    if stale.any():
        line = lines[stale].iloc[0]
        now = column_text(table.sheet.cells[line["name"]].iloc[[line["row"]]])[0].as_py()
        others = f" {counted(int(stale.sum()), 'line')} in all no longer match." * int(stale.sum() > 1)
        problem = f"expects '{shortened(line['old'], 30)}' in {_cell(line)}, which holds '{shortened(now, 30)}'."
        raise _error(listing, line.name, f"{problem}{others} Nothing was changed. Run clean again, or delete the line.")
    named = lines[lines["id"] != ""]
    if table.id and not (same := _same(named["id"], named["row"].to_numpy(), table.id, table)).all():
        line = named[~same].iloc[0]
        problem = f"is for {table.id} '{shortened(line['id'], 30)}', which is no longer in that row."
        raise _error(listing, line.name, f"{problem} Nothing was changed. Run clean again.")


def _check_storable(texts: pd.Series, field: Field, listing: Sheet, table: Table) -> None:
    like = table.sheet.cells[field.name]
    try:
        texts_of(cells_from_texts(field, texts.tolist(), like))
    except (ValueError, TypeError):
        if len(texts) > 1:  # find the line
            for half in (texts.iloc[: len(texts) // 2], texts.iloc[len(texts) // 2 :]):
                _check_storable(half, field, listing, table)
        problem = f"has '{shortened(texts.iloc[0], 30)}' for {shortened(field.name, 30)}"
        raise _error(listing, texts.index[0], f"{problem}, whose type ({like.dtype}) cannot hold it.") from None


def _cell(line: pd.Series) -> str:
    return f"{shortened(line['name'], 30)} of row {line['row']}"


def _error(listing: Sheet, at: int, problem: str) -> InputError:
    return InputError(
        f"{listing.called('changes')}, {'line' if listing.paths else 'row'} {listing.line(at)}, {problem}"
    )
