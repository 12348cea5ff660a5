"""The fitted typing of a table's columns, which can be saved and applied to later rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.files.codec import stored
from likewise.parallel import in_parallel
from likewise.table.columns import Column, Kind
from likewise.table.distinct import matches, texts_of
from likewise.table.field import Field, Typed
from likewise.table.kinds import Typist
from likewise.table.names import find_column
from likewise.table.numbers import AmbiguousError
from likewise.table.reading import Conventions, read_column, truly_empty, widened_field
from likewise.table.screen import screened
from likewise.words import listed

__all__ = ["Conventions", "Field", "Schema", "asked_kinds", "conventions_of", "screen_columns", "type_columns"]

# Typing a shorter column is mostly Python, and threads only get in each other's way.
THREADED_ROWS = 50_000


@stored("fields", "conventions")
@dataclass(frozen=True)
class Schema:
    """A field for every column.

    >>> schema = Schema.fit(pd.DataFrame({"size": ["1,5", "2,25", ""], "colour": ["Red", "red ", "blue"]}), typed=False)
    >>> [column.kind.value for column in schema.read(pd.DataFrame({"colour": ["RED"], "size": [3.5]}))]
    ['number', 'category']
    """

    fields: tuple[Field, ...]
    conventions: Conventions = Conventions()  # noqa: RUF009

    @cached_property
    def _by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields}

    def __getitem__(self, name: str) -> Field:
        return self._by_name[name]

    @cached_property
    def evidence(self) -> tuple[Field, ...]:
        return tuple(field for field in self.fields if field.is_evidence)

    @classmethod
    def fit(
        cls,
        cells: pd.DataFrame,
        *,
        typed: bool = True,
        kinds: Mapping[str, Kind] | None = None,
        missing: Sequence[str] | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        screen: bool = True,
    ) -> Self:
        """Types the columns. Without `screen`, none is set aside as a constant, an id or a row number."""
        conventions = conventions_of(missing, decimal, dates)
        asked = asked_kinds(kinds, [str(name) for name in cells.columns])
        columns = type_columns(cells, typed, conventions, asked, screen=screen)
        if screen:
            columns = screen_columns(columns, asked)
        return cls(tuple(field for field, _ in columns), conventions)

    def read(self, cells: pd.DataFrame, *, typed: bool = True) -> list[Column]:
        """The evidence columns of any later rows, in the schema's order."""
        pairs = self._paired(self.evidence, cells)
        return [read_column(field, column, typed, self.conventions) for field, column in pairs]

    def widened(self, cells: pd.DataFrame, *, typed: bool = True) -> Self:
        """The schema with the new levels of these rows appended, so that old codes keep their meaning."""
        levelled = [field for field in self.fields if field.kind in (Kind.CATEGORY, Kind.SET, Kind.TEXT)]
        pairs = self._paired(levelled, cells)
        wider = {field.name: widened_field(field, column, typed, self.conventions) for field, column in pairs}
        if all(wider[field.name] is field for field in levelled):
            return self
        return replace(self, fields=tuple(wider.get(field.name, field) for field in self.fields))

    def with_hashed_levels(self, kept: Mapping[str, Array]) -> Self:
        """The schema without the text of some levels, which reads any rows to the same codes.

        `kept` has a mask over the levels of each field that it names; the other levels of that field become digests.
        The examples of unreadable cells, which may be from any row, are dropped from every field.
        """
        fields = (field.with_hashed_levels(kept[field.name]) if field.name in kept else field for field in self.fields)
        return replace(self, fields=tuple(replace(field, strays=(), stray_count=0) for field in fields))

    def truly_empty(self, cells: pd.DataFrame, name: str, *, typed: bool = True) -> Array:
        """The cells of a column that hold nothing. A stray word reads as empty too, but is not among them."""
        [(field, column)] = self._paired([self[name]], cells)
        return truly_empty(field, column, typed, self.conventions)

    @staticmethod
    def _paired(fields: Iterable[Field], cells: pd.DataFrame) -> Iterator[tuple[Field, pd.Series]]:
        labels = {str(label): label for label in cells.columns.tolist()}
        for field in fields:
            name = field.name if field.name in labels else find_column(field.name, labels, "the earlier rows had it")
            yield field, cells[labels[name]]


def conventions_of(missing: Sequence[str] | None, decimal: str | None, dates: str | None) -> Conventions:
    """The options as a caller gives them: `missing` may be one word or several."""
    if missing is None:
        return Conventions(None, decimal, dates)
    words = [missing] if isinstance(missing, str | int | float) else missing
    return Conventions(tuple(str(word).strip() for word in words), decimal, dates)


def asked_kinds(kinds: Mapping[str, Kind | str] | None, columns: Sequence[str]) -> dict[str, Kind]:
    """The user's kinds, by the columns' own names."""
    asked = {}
    for name, kind in (kinds or {}).items():
        if (word := str(kind).strip().lower()) not in list(Kind):
            raise InputError(f"'{kind}' is no kind for column '{name}'. The kinds are {listed(Kind, most=8)}.")
        asked[find_column(name, columns, "--kind")] = Kind(word)
    return asked


def type_columns(
    cells: pd.DataFrame,
    typed: bool,
    conventions: Conventions,
    asked: Mapping[str, Kind],
    screen: bool,
    declared: Mapping[str, Kind] | None = None,
    sep: str | None = None,
) -> list[Typed]:
    """Every column's field and values. `declared` kinds are the file's own, and `sep` is its separator."""
    typist, kinds = Typist(typed, conventions), {**(declared or {}), **asked}
    done: dict[str, Typed] = {}
    undecided: dict[str, pd.Series] = {}

    def typed_column(labelled: tuple[Any, pd.Series]) -> Typed | None:
        name, column = str(labelled[0]), labelled[1]
        if (kind := kinds.get(name)) in (Kind.ID, Kind.IGNORED):
            return Field(name, kinds[name], "as asked" if name in asked else "as the file declares"), None
        try:
            return typist.column(name, column, kind, screen and name not in asked)
        except AmbiguousError:
            return None

    columns = list(cells.items())
    run = in_parallel if len(cells) > THREADED_ROWS else map
    for (label, column), found in zip(columns, run(typed_column, columns), strict=True):
        if found is None:
            undecided[str(label)] = column
        else:
            done[str(label)] = found
    shown = _shown_conventions([field for field, _ in done.values()], conventions) if undecided else conventions
    for name, column in undecided.items():
        fallback = replace(shown, decimal=conventions.decimal or _likely_mark(column, sep, shown.decimal))
        done[name] = Typist(typed, fallback).column(name, column, kinds.get(name), screen and name not in asked)
    return [done[str(label)] for label in cells.columns.tolist()]


def _shown_conventions(fields: list[Field], given: Conventions) -> Conventions:
    """What the columns that could be read agree on."""
    marks = {field.number.decimal for field in fields} - {""}
    orders = {field.date.order for field in fields} - {""}
    mark, order = (shown.pop() if len(shown) == 1 else None for shown in (marks, orders))
    return replace(given, decimal=given.decimal or mark, dates=given.dates or order)


def _likely_mark(column: pd.Series, sep: str | None, shown: str | None) -> str | None:
    """The decimal mark that the other columns have `shown`, or else the point, unless there is cause for doubt.

    Where decimals have a comma, files are saved with semicolons. So 1.234 is in doubt only in such a file,
    and 1,234 in any but one that is separated by commas or counts in dollars or pounds.
    A workbook has no separator, and its true numbers come with a point whatever its texts show.
    """
    texts = texts_of(column)
    commas = matches(texts, ",").any()
    if sep is None and not commas:
        return "."
    if shown or sep == "," or matches(texts, r"^\s*[-(]?[$£]").any():
        return shown or "."
    return None if sep == ";" or commas else "."


def screen_columns(columns: list[Typed], asked: Mapping[str, Kind]) -> list[Typed]:
    """Sets aside the columns that are no evidence, but for those whose kind the user gave."""
    kept: list[Typed] = []
    for field, column in columns:
        verdict = field if column is None or field.name in asked else screened(field, column)
        kept.append((verdict, column if verdict.is_evidence else None))
    return kept
