"""The classes that a user lists, each perhaps with a description."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from likewise.errors import InputError
from likewise.files.cell_text import cell_text, text_array
from likewise.files.formats import ending
from likewise.files.text import decode, read_bytes
from likewise.table.classes import class_keys
from likewise.table.distinct import keeping_case, matches
from likewise.table.names import name_words
from likewise.table.opening import open_sheet
from likewise.table.target_screening import MAX_CLASSES
from likewise.words import shortened

# Names, or names with their descriptions, or a table of either.
ClassList: TypeAlias = Iterable[Any] | Mapping[Any, str | None] | pd.DataFrame | str | os.PathLike[str]
# A header calls the column of names by the target's words, or else by the first of these, in the singular or plural.
_NAME_WORDS = ("class", "label", "category", "name")
_DESCRIPTIONS = ("description", "desc", "definition", "meaning", "explanation", "about", "detail", "note", "comment")
_BULLET = re.compile(r"^\s*([-*•]|\d+[.)])\s+")
# A header with both of its titles may stand below so many rows of a heading.
HEADING_ROWS = 5


def read_class_list(given: ClassList | None, target: str | None) -> dict[str, str]:
    """Each class's description, or an empty one, by its name. Of a class that is listed twice the first stands."""
    if given is None:
        return {}
    if isinstance(given, str | os.PathLike):
        rows = _file_rows(Path(given).expanduser(), target)
    elif isinstance(given, pd.DataFrame):
        rows = _by_titles(given.to_numpy(object).tolist(), list(given.columns), target)
    elif isinstance(given, Mapping) or (isinstance(given, pd.Series) and given.index.inferred_type == "string"):
        rows = [list(pair) for pair in given.items()]
    else:
        rows = [list(one) if isinstance(one, tuple | list) else [one] for one in given]
    texts = [[cell_text(cell).strip() for cell in row] for row in rows]
    texts = [row for row in texts if row and row[0]]
    listed: dict[str, tuple[str, str]] = {}
    names = text_array([row[0] for row in texts])
    # A long file may well have a word twice by mistake.
    apart = names.filter(matches(names, "^..?$")) if isinstance(given, str | os.PathLike) else names
    for key, (name, *rest) in zip(keeping_case(class_keys, apart.unique())(names).to_pylist(), texts, strict=True):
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
    if ending(path) == ".txt":
        return _below_header(_lines(_text(path)), target)
    if ending(path) == ".json" and (rows := _json_rows(_text(path))):
        return rows
    sheet = open_sheet(path, header="none")
    rows, titles = sheet.cells.to_numpy(object).tolist(), list(sheet.cells.columns)
    return _by_titles(rows, titles, target) if any(_titled(titles, target)) else _below_header(rows, target)


def _text(path: Path) -> str:
    return decode(read_bytes(path, path.name), None, path.name)[0].decode()


def _lines(text: str) -> list[list[Any]]:
    """A tab begins a description. So does ": ", unless names would then repeat, as in `Billing: refund`."""
    lines = text.replace("\N{NO-BREAK SPACE}", " ").splitlines()
    lines = [_BULLET.sub("", line) for line in lines if line.strip() and not line.startswith("# ")]
    heads = [line.split(": ")[0] for line in set(lines) if ": " in line]
    separator = ": " if len(set(heads)) == len(heads) else "\t"
    return [line.split("\t" if "\t" in line else separator, 1) for line in lines]


def _json_rows(text: str) -> list[list[Any]]:
    """Of a list of names or an object of descriptions. Any other JSON is read as a table."""
    with suppress(ValueError, TypeError):
        found = json.loads(text)
        rows = [list(pair) for pair in found.items()] if isinstance(found, dict) else [[one] for one in found]
        return [] if any(isinstance(row[-1], dict | list) for row in rows) else rows
    return []


def _below_header(rows: list[list[Any]], target: str | None) -> list[list[Any]]:
    for at, row in enumerate(rows[: HEADING_ROWS + 1]):
        if (any if at == 0 else all)(_titled(row, target)):
            return _by_titles(rows[at + 1 :], row, target)
    return rows


def _titled(row: list[Any], target: str | None) -> tuple[bool, bool]:
    """Whether the row has a title for names, and one for descriptions."""
    named = _name_column(row, target) is not None
    return named, _description_column(row if named else row[1:]) is not None


def _by_titles(rows: list[list[Any]], titles: list[Any], target: str | None) -> list[list[Any]]:
    """The name first, and then the column of descriptions, or without one the columns after the name."""
    name, described = _name_column(titles, target), _description_column(titles)
    name = int(described == 0 and len(titles) > 1) if name is None else name
    return [row[name : name + 1] + (row[name + 1 :] if described is None else row[described:][:1]) for row in rows]


def _name_column(titles: list[Any], target: str | None) -> int | None:
    own, words = _singulars(target), list(map(_singulars, titles))
    wanted = [*own, *_NAME_WORDS]
    return next((at for word in wanted for at, one in enumerate(words) if word in one and set(one) <= {*wanted}), None)


def _description_column(titles: list[Any]) -> int | None:
    words = list(map(_singulars, titles))
    return next((words.index([word]) for word in _DESCRIPTIONS if [word] in words), None)


def _singulars(title: Any) -> list[str]:
    """Its words and numbers, roughly in the singular.

    >>> _singulars("Classes"), _singulars("team_categories"), _singulars("Class 2")
    (['class'], ['team', 'category'], ['class', '2'])
    """
    words = [*name_words(text := cell_text(title)), *re.findall(r"\d+", text)]
    return [re.sub(r"(?<=ss)es$|(?<=[^s])s$", "", re.sub("ies$", "y", word)) for word in words]
