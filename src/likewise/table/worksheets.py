"""Choosing the sheet of a workbook that holds the table."""

from dataclasses import replace

from likewise.errors import InputError
from likewise.files.formats import Format
from likewise.files.workbook import Workbook, Worksheet
from likewise.table.grid import read_grid
from likewise.table.header import filled, find_header
from likewise.table.intact import Sheet
from likewise.table.names import matching_columns
from likewise.words import listed


def open_worksheet(data: bytes, name: str, title: str | None, header: int | str | None, wanted: str | None) -> Sheet:
    book = Workbook(data, name)
    records = _best_sheet(book, wanted) if title is None else _named_sheet(book, str(title))
    sheet = read_grid(records, header, wanted)
    layout = sheet.layout and replace(sheet.layout, workbook=data, title=records.title)
    return replace(sheet, format=Format.WORKBOOK, layout=layout)


def _named_sheet(book: Workbook, asked: str) -> Worksheet:
    """A sheet by its name, or else by its number from 1."""
    numbered = [title for number, title in enumerate(book.titles, 1) if str(number) == asked]
    if titles := matching_columns(asked, book.titles) or numbered:
        return book.sheet(titles[0])
    raise InputError(f"{book.name} has no sheet '{asked}'. Its sheets are {listed(map(repr, book.titles), 12)}.")


def _best_sheet(book: Workbook, wanted: str | None) -> Worksheet:
    """The one visible sheet that has the wanted column, or else the one that has a table."""
    sheets = [book.sheet(title) for title in book.visible or book.titles]
    if not sheets:
        raise InputError(f"{book.name} has no worksheet. Save the table in one.")
    sheets = [sheet for sheet in sheets if any(map(filled, sheet.head))] or sheets[:1]
    tables = [sheet for sheet in sheets if sum(len(filled(row)) > 1 for row in sheet.head) > 1] or sheets
    # The wanted name is no hint here, or a sheet that describes the columns would seem to have it.
    holding = [sheet for sheet in sheets if wanted is not None and _has_column(sheet, wanted)]
    if len(chosen := holding or tables) == 1:
        return chosen[0]
    what = f"a column '{wanted}'" if holding else "a table"
    raise InputError(
        f"In {book.name}, the sheets {listed((repr(sheet.title) for sheet in chosen), 12)} each have {what}. "
        f"Choose one, as in --sheet {chosen[0].title!r}."
    )


def _has_column(sheet: Worksheet, wanted: str) -> bool:
    row = find_header(sheet.head).row
    return row is not None and row < len(sheet.head) and bool(matching_columns(wanted, sheet.head[row]))
