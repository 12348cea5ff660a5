"""One file or frame of any format as a sheet."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from likewise.errors import InputError
from likewise.files.arrow import read_parquet, read_parquet_folder, text_frame, to_frame
from likewise.files.attributes import Attribute, c45_attributes, c45_records, read_arff
from likewise.files.delimited import Delimited, separator
from likewise.files.formats import Format, binary_format, ending, text_format, unpacked
from likewise.files.json_lines import read_json_lines
from likewise.files.limits import check_cell_sizes, check_width
from likewise.files.text import STANDARD_STREAM, decode, read_bytes
from likewise.table.columns import Kind
from likewise.table.grid import read_grid, repeat_notes
from likewise.table.header import unique_names
from likewise.table.intact import Sheet
from likewise.table.names import matching_columns


@dataclass(frozen=True)
class Hints:
    """What the user said about a file. `wanted` is a column that it should have."""

    wanted: str | None = None
    sheet: str | None = None
    header: int | str | None = None
    sep: str | None = None
    encoding: str | None = None


def open_frame(frame: Any, wanted: str | None, name: str = "the table") -> Sheet:
    """A pandas or polars frame, which is neither copied nor changed."""
    polars = sys.modules.get("polars")
    if polars and isinstance(frame, polars.DataFrame | polars.LazyFrame):
        frame = frame.lazy().collect()
        return replace(_from_arrow(frame.to_arrow(), wanted, name), polars=frame.schema)
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"A table is a path, or a pandas or polars DataFrame, not {type(frame).__name__}.")
    check_width(frame.shape[1], name)
    if frame.empty:
        raise InputError(f"There are no {'columns' if len(frame) else 'rows'} in {name}.")
    titles = frame.columns.tolist()
    texts = [str(title) for title in titles]
    names = unique_names(texts)
    return Sheet(
        frame.set_axis(names, axis=1),
        typed=True,
        name=name,
        notes=tuple(repeat_notes(texts, wanted, name)),
        titles=dict(zip(names, titles, strict=True)),
        levels=tuple(frame.columns.names),
    )


def _from_arrow(table: pa.Table, wanted: str | None, name: str) -> Sheet:
    # pandas stores an index that has no name under this one. It is often a row number, which is no evidence.
    indexes = {title: Kind.IGNORED for title in table.column_names if title.startswith("__index_level_")}
    return replace(open_frame(to_frame(table), wanted, name), schema=table.schema, declared=indexes)


def open_file(path: Path, hints: Hints) -> Sheet:
    """A file, a folder of Parquet parts, or standard input."""
    name = "standard input" if str(path) == STANDARD_STREAM else path.name or str(path)
    paths = [] if str(path) == STANDARD_STREAM else [path]
    if paths and os.path.isdir(path):  # noqa: PTH112, since Path.is_dir raises on a name that is too long
        table, parts = read_parquet_folder(path)
        return replace(open_parquet(table, hints, name), paths=(path, *parts))
    data = read_bytes(path, name)
    if binary_format(data) is Format.PARQUET:
        sheet = open_parquet(read_parquet(data, name), hints, name)
    elif binary_format(data) is Format.WORKBOOK:
        from likewise.table.worksheets import open_worksheet

        sheet = open_worksheet(data, name, hints.sheet, hints.header, hints.wanted)
    else:
        sheet = _text(path, data, hints, name)
    return replace(sheet, paths=(*paths, *sheet.paths))


def open_parquet(table: pa.Table, hints: Hints, name: str) -> Sheet:
    return replace(_from_arrow(table, hints.wanted, name), format=Format.PARQUET, lines=np.arange(1, len(table) + 1))


def _text(path: Path, raw: bytes, hints: Hints, name: str) -> Sheet:
    data, form = decode(raw, hints.encoding, name)
    if not data or data.isspace():
        raise InputError(f"{name} is empty. It needs a row of column names and rows below it.")
    found = text_format(path, data, name)
    if found is Format.JSON_LINES:
        frame, lines = read_json_lines(data.decode(), name)
        sheet = replace(open_frame(frame, hints.wanted, name), lines=np.array(lines))
    elif found is Format.ARFF:
        sheet = _arff(data.decode(), hints, name)
    else:
        sheet = _c45(path, data, hints, name) or _delimited(data, hints, name)
    notes = sheet.notes
    if form.encoding == "cp1252" and hints.encoding is None:
        notes = (f"{name} is not UTF-8, and was read as Windows-1252. If letters look wrong, give --encoding.", *notes)
    return replace(sheet, format=found, form=form, notes=notes)


def _delimited(data: bytes, hints: Hints, name: str) -> Sheet:
    sep = separator(data, hints.sep)
    sheet = read_grid(Delimited(data, sep, name), hints.header, hints.wanted)
    if sep is None and hints.wanted is not None and not matching_columns(hints.wanted, sheet.cells.columns):
        for mark, option in (("|", "'|'"), (" ", "space")):
            if matching_columns(hints.wanted, sheet.cells.columns[0].split(mark)):
                raise InputError(f"The cells of {name} are not separated by , ; or tabs. Give --sep {option}.")
    return replace(sheet, sep=sep)


def _declared(names: Sequence[str], attributes: Sequence[Attribute]) -> dict[str, Kind]:
    return {name: Kind(attribute.kind) for name, attribute in zip(names, attributes, strict=True) if attribute.kind}


def _arff(text: str, hints: Hints, name: str) -> Sheet:
    attributes, columns, lines = read_arff(text, name)
    titles = [attribute.name for attribute in attributes]
    names = unique_names(titles)
    for title, column in zip(names, columns, strict=True):
        check_cell_sizes(column, title, 1, name)
    sheet = open_frame(text_frame(columns, names).set_axis(titles, axis=1), hints.wanted, name)
    return replace(sheet, declared=_declared(names, attributes), lines=np.array(lines), sep=",")


def _c45(path: Path, data: bytes, hints: Hints, name: str) -> Sheet | None:
    """The table of a .data or .test file, if the .names file beside it declares its columns."""
    if ending(path) not in (".data", ".test") or not (beside := unpacked(path).with_suffix(".names")).is_file():
        return None
    attributes = c45_attributes(decode(read_bytes(beside, beside.name), hints.encoding, beside.name)[0].decode())
    if not attributes or hints.header not in (None, "none"):
        return None
    records = Delimited(c45_records(data), separator(data, hints.sep or ","), name)
    if len(attributes) not in map(len, records.head):
        return None
    sheet = read_grid(records, None, hints.wanted, [attribute.name for attribute in attributes])
    declared = _declared(unique_names([attribute.name for attribute in attributes]), attributes)
    return replace(sheet, declared=declared, paths=(beside,), sep=",", layout=None)
