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
# A file's first row is a header if it begins with one of these, or with the target's name.
_TITLES = ("class", "classes", "name", "names", "class name", "label", "labels", "category", "categories")


def read_class_list(given: ClassList | None, target: str | None) -> dict[str, str]:
    """Each class's description, or an empty one, by its name. Of a class that is listed twice the first stands."""
    if given is None:
        return {}
    if isinstance(given, str | os.PathLike):
        rows = _file_rows(Path(given).expanduser(), target)
    elif isinstance(given, pd.DataFrame):
        rows = given.to_numpy(object).tolist()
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
    """In a .txt file a comma is part of a name, and a tab or a colon and a space begins the description."""
    if ending(path) == ".txt":
        lines = decode(read_bytes(path, path.name), None, path.name)[0].decode().splitlines()
        rows: list[list[Any]] = [line.split("\t" if "\t" in line else ": ", 1) for line in lines if line.strip()]
    else:
        rows = open_sheet(path, header="none").cells.to_numpy(object).tolist()
    first = [name_key(cell_text(cell)) for cell in rows[0]] if rows else [""]
    has_header = first[0] in map(name_key, (*_TITLES, target or "class")) or first[1:2] == ["description"]
    return rows[has_header:]
