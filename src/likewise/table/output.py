"""The one path by which a table is written."""

import gzip
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from likewise.errors import InputError
from likewise.files.arrow import write_parquet
from likewise.files.atomic import check_output, os_reason, replacing
from likewise.files.cell_text import column_text, holds_text
from likewise.files.delimited_writing import delimited_text
from likewise.files.formats import Format, ending, is_gzip, output_format
from likewise.files.json_lines import json_lines_text
from likewise.files.records import text_scalar
from likewise.files.text import STANDARD_STREAM, TextForm, write_text
from likewise.table.header import filled
from likewise.table.intact import Layout, Sheet


def check_table_output(path: str | Path, inputs: Iterable[Path], force: bool) -> None:
    """Refuse, before any work is done, a place or a format that cannot be written."""
    if str(path) != STANDARD_STREAM:
        check_output(Path(path), inputs, force)
        output_format(Path(path))


def write_table(
    frame: pd.DataFrame,
    path: str | Path,
    like: Sheet | None = None,
    *,
    whole: bool = False,
    marks: pd.DataFrame | None = None,
) -> list[str]:
    """Write a frame in the format that `path` ends in and in the manner of `like`, and return any notes.

    `whole` says that the frame has the rows of `like` in order, so that all that lay round them can be kept.
    `marks` has the frame's rows and some of its columns, and is true where a workbook's cell is to be coloured.
    """
    like = like or Sheet(frame, typed=True)
    frame = with_index(frame)
    whole = whole and len(frame) == len(like.cells)
    if str(path) == STANDARD_STREAM:
        shown = Format.JSON_LINES if like.format is Format.JSON_LINES else Format.CSV
        return _write_as_text(frame, shown, like, whole, _to_standard_output)
    path, written = Path(path), output_format(Path(path))
    check_output(path, like.paths, force=True)
    with replacing(path) as temporary:
        if written is Format.PARQUET:
            write_parquet(_arrow_table(frame, like), temporary)
            return []
        if written is Format.WORKBOOK:
            from likewise.table.workbook_output import write_workbook

            return write_workbook(frame, temporary, like, whole, marks)
        if written is Format.CSV and like.text_format is Format.TSV and ending(path) == ".csv":
            like = replace(like, sep=",")  # asked for by name, CSV is not the input's TSV

        def to_file(parts: Iterable[str], form: TextForm) -> None:
            with temporary.open("wb") as file, gzip.GzipFile("", "wb", 6, file, 0) if is_gzip(path) else file as stream:
                write_text(parts, stream, form)

        return _write_as_text(frame, written, like, whole, to_file)


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """A file has no index, so one that has a name becomes a column."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).rename(columns=str)


def _write_as_text(
    frame: pd.DataFrame, written: Format, like: Sheet, whole: bool, write: Callable[[Iterable[str], TextForm], None]
) -> list[str]:
    if written is Format.JSON_LINES:
        write(json_lines_text(list(frame.columns), [like.values(cells) for _, cells in frame.items()]), TextForm())
        return []
    sep = "\t" if written is Format.TSV else like.sep if like.sep not in (None, " ") else ","
    columns, others = _rows(frame, like, like.layout if whole and like.format is not Format.WORKBOOK else None)
    form, notes = like.form, []
    if not form.encoding.startswith("utf") and not _fits(columns, others, form.encoding):
        notes.append(f"The output is UTF-8, since the input's encoding ({form.encoding}) lacks some of its letters.")
        form = replace(form, encoding="utf-8", bom=True)
    write(delimited_text(columns, others, sep or ",", form.newline), form)
    return notes


def _rows(frame: pd.DataFrame, like: Sheet, layout: Layout | None) -> tuple[list[pa.Array], dict[int, Sequence[str]]]:
    """The columns of a text file, and its other rows by their place: the header, and with a layout all that it had."""
    texts = {name: column_text(cells, like.decimal) for name, cells in frame.items()}
    if layout is None:
        return list(texts.values()), {0: [like.title(name) for name in texts]}
    places = layout.places_of(list(texts))
    columns = [pa.repeat(text_scalar(""), len(frame))] * max(layout.width, max(places.values()) + 1)
    header = [*layout.others.get(layout.header, ())][: layout.width]  # type: ignore[arg-type]
    header += [""] * (len(columns) - len(header))
    for name, place in places.items():
        columns[place] = texts[name]
        header[place] = header[place] if layout.header is not None and name in layout.places else name
    added = [""] * (len(columns) - layout.width)
    others = {
        row: [*cells, *added] if filled(cells) and len(cells) == layout.width > 1 else cells
        for row, cells in layout.others.items()
    }
    if layout.header is not None:
        return columns, {**others, layout.header: header}
    if not added:
        return columns, others
    # New columns need names, or a later run would take them for evidence.
    first = int(layout.rows[0])
    return columns, {first: header} | {row + (row > first): cells for row, cells in others.items()}


def _fits(columns: Sequence[pa.Array], others: Mapping[int, Sequence[str]], encoding: str) -> bool:
    try:
        for texts in (*others.values(), *(column.unique().to_pylist() for column in columns)):
            "".join(texts).encode(encoding)
    except UnicodeEncodeError:
        return False
    return True


def _to_standard_output(parts: Iterable[str], form: TextForm) -> None:
    try:
        if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
            # A terminal would obey the control codes in a user's text.
            sys.stdout.writelines(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", part) for part in parts)
        else:
            sys.stdout.flush()
            write_text(parts, sys.stdout.buffer, form)
        sys.stdout.flush()
    except BrokenPipeError:
        raise  # the reader has all that it wants, and the command line leaves quietly
    except OSError as error:
        raise InputError(f"Could not write to standard output: {os_reason(error)}.") from error


def _arrow_table(frame: pd.DataFrame, like: Sheet) -> pa.Table:
    table = like.arrow(frame)
    if not like.typed or like.format is Format.ARFF:
        return pa.table({n: like.exact(c) if holds_text(c) else table[n] for n, c in frame.items()})
    if like.schema is not None:
        # pandas finds its index and dtypes here.
        return table.replace_schema_metadata(like.schema.metadata if set(like.cells) <= set(frame) else None)
    return table
