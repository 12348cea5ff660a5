"""The classes that a user lists, each perhaps with a description."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from likewise.errors import InputError
from likewise.files.cell_text import cell_text, text_array
from likewise.files.formats import ending
from likewise.files.text import decode, read_bytes
from likewise.table.classes import class_keys
from likewise.table.names import name_key
from likewise.table.opening import open_sheet
from likewise.table.target_screening import MAX_CLASSES
from likewise.words import shortened

# Names, or names with their descriptions, or a table of either.
ClassList: TypeAlias = Iterable[Any] | Mapping[Any, str | None] | pd.DataFrame | str | os.PathLike[str]
# A header calls the column of names by the target's name, or else by the first of these.
_TITLES = ("class", "classes", "class name", "label", "labels", "category", "categories", "name", "names")
_DESCRIPTION = "description"
# A header with both of its titles may stand below so many rows of a heading.
HEADING_ROWS = 5


def read_class_list(given: ClassList | None, target: str | None) -> dict[str, str]:
    """Each class's description, or an empty one, by its name. Of a class that is listed twice the first stands."""
    if given is None:
        return {}
    if isinstance(given, str | os.PathLike):
        rows = _file_rows(Path(given).expanduser(), target)
    elif isinstance(given, pd.DataFrame):
        rows = _by_titles(given.to_numpy(object).tolist(), [name_key(str(name)) for name in given.columns], target)
    else:
        rows = [list(pair) for pair in given.items()] if isinstance(given, Mapping) else [[name] for name in given]
    texts = [[cell_text(cell).strip() for cell in row] for row in rows]
    texts = [row for row in texts if row and row[0]]
    listed: dict[str, tuple[str, str]] = {}
    for key, (name, *rest) in zip(class_keys(text_array([row[0] for row in texts])).to_pylist(), texts, strict=True):
        listed.setdefault(key, (name, ", ".join(filter(None, rest))))
    if not 2 <= len(listed) <= MAX_CLASSES:
        held = f"only '{shortened(texts[0][0])}'" if len(listed) == 1 else f"{len(listed):,}"
        raise InputError(
            f"A list of classes needs from 2 to {MAX_CLASSES:,}, and this has {held}. Give --class once for each."
        )
    return dict(listed.values())


def class_files(given: ClassList | None) -> list[Path]:
    return [Path(given).expanduser()] if isinstance(given, str | os.PathLike) else []


def _file_rows(path: Path, target: str | None) -> list[list[Any]]:
    """A .txt file has no header. A comma is part of a name, and a tab or ": " begins the description."""
    if ending(path) != ".txt":
        return _below_header(open_sheet(path, header="none").cells.to_numpy(object).tolist(), target)
    lines = decode(read_bytes(path, path.name), None, path.name)[0].decode().splitlines()
    return [line.split("\t" if "\t" in line else ": ", 1) for line in lines if line.strip()]


def _below_header(rows: list[list[Any]], target: str | None) -> list[list[Any]]:
    for at, row in enumerate(rows[: HEADING_ROWS + 1]):
        titles = [name_key(cell_text(cell)) for cell in row]
        named, described = _name_column(titles, target) is not None, _DESCRIPTION in titles
        if (named and described) or (at == 0 and (named or _DESCRIPTION in titles[1:])):
            return _by_titles(rows[at + 1 :], titles, target)
    return rows


def _by_titles(rows: list[list[Any]], titles: list[str], target: str | None) -> list[list[Any]]:
    """The name first, and then the column of descriptions, or without one the columns after the name."""
    name = _name_column(titles, target) or 0
    others = [titles.index(_DESCRIPTION)] if _DESCRIPTION in titles else range(name + 1, len(titles))
    return [[row[at] for at in (name, *others)] for row in rows]


def _name_column(titles: list[str], target: str | None) -> int | None:
    return next((titles.index(key) for key in map(name_key, (target or "class", *_TITLES)) if key in titles), None)
