"""Cells into a typed column, once its field is known."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.files.codec import stored
from likewise.table import lists
from likewise.table.columns import Categories, Column, Kind, Numbers, Sets, Vectors
from likewise.table.dates import ORDERS, WrittenDates, stored_dates
from likewise.table.distinct import Distinct, Storage, storage_of, texts_of
from likewise.table.empty import empty_quantities, empty_values, filled_values
from likewise.table.field import Field
from likewise.table.numbers import AmbiguousError, WrittenNumbers, plain_numbers, proves_point, stored_numbers, usable
from likewise.table.spelling import match_levels, new_levels


@stored("missing", "decimal", "dates")
@dataclass(frozen=True)
class Conventions:
    """What holds for a whole file: its words for an empty cell, and how to read 1,234 and 01/02/2024."""

    missing: tuple[str, ...] | None = None
    decimal: str | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is '.' or ',', not '{self.decimal}'.")
        if self.dates not in (None, *ORDERS):
            raise InputError(f"--dates is dmy (day first) or mdy (month first), not '{self.dates}'.")


def quantity_texts(values: Distinct, conventions: Conventions) -> Distinct:
    """The texts of a number or date column, with nulls for its empty cells."""
    return values.without(empty_quantities(values.texts, conventions.missing))


def decimal_mark(name: str, written: WrittenNumbers, fallback: str | None) -> str:
    """The mark that the column proves, else the fallback, or nothing where no value depends on it."""
    if mark := written.shown_mark():
        return mark
    if (example := written.ambiguous()) is None:
        return ""
    if not fallback:
        raise AmbiguousError(
            f"Column '{name}' holds '{example}', and nothing in the file shows whether that mark separates decimals "
            "or thousands. Give the decimal mark: --decimal . or --decimal ,"
        )
    return fallback


def date_order(name: str, written: WrittenDates, fallback: str | None) -> str:
    """The order that the column proves, else the fallback, or nothing where no date depends on it."""
    example = written.ambiguous()
    if example and fallback and not any(written.only(order).any() for order in ORDERS):
        return fallback
    if (order := written.shown_order()) or example is None:
        return order
    raise AmbiguousError(
        f"Column '{name}' holds '{example}', and nothing in the file shows whether the day or the month comes first. "
        "Give --dates dmy or --dates mdy."
    )


def read_numbers(field: Field, cells: pd.Series, conventions: Conventions) -> Array:
    """The values of a number column. Later rows may come from a file that has the other decimal mark."""
    if storage_of(cells) is Storage.NUMBERS:
        return usable(stored_numbers(cells), conventions.missing)
    texts, mark = texts_of(cells), field.number.decimal or conventions.decimal or "."
    values = plain_numbers(texts, conventions.missing)
    if values is None or (mark == "," and not proves_point(texts)):
        written = WrittenNumbers(quantity_texts(Distinct.of(texts), conventions))
        values = written.values.spread(written.read(written.shown_mark() or mark), np.nan)
    return usable(values, conventions.missing)


def read_dates(field: Field, cells: pd.Series, conventions: Conventions) -> Array:
    """The values of a date column."""
    if storage_of(cells) is Storage.DATES:
        return stored_dates(cells)
    written = WrittenDates(quantity_texts(Distinct.of(texts_of(cells)), conventions))
    order = date_order(field.name, written, field.date.order or conventions.dates)
    return written.values.spread(written.days[order or "dmy"], np.nan)


def cell_lists(field: Field, cells: pd.Series, typed: bool, conventions: Conventions) -> tuple[Array, pa.Array]:
    """The lists of a set, text or vector column, and the list of each row, -1 where it has none."""
    if storage_of(cells) is Storage.LISTS and field.kind is not Kind.TEXT:
        return np.arange(len(cells)), lists.stored_lists(cells)
    values = filled_values(texts_of(cells), typed, conventions.missing)
    if field.kind is Kind.TEXT:
        return values.codes, lists.words(values.texts)
    separator = field.separator
    if separator == lists.BRACKETS:
        separator = lists.separator_of(values) or separator
    return values.codes, lists.split(values.texts, separator)


def set_column(field: Field, rows: Array, owners: Array, codes: Array) -> Sets:
    """Rows × levels, from each row's list and the codes of the lists' members."""
    with_empty_list = int(rows.max(initial=-1)) + 2
    by_list = lists.membership(owners, codes, (with_empty_list, len(field.levels)))
    return Sets(field.name, by_list[rows], field.levels, field.kind)


def vector_column(name: str, rows: Array, by_list: Array) -> Vectors:
    """Rows × length, from each row's list."""
    if len(rows) == len(by_list) and (rows == np.arange(len(rows))).all():
        return Vectors(name, by_list)
    return Vectors(name, np.vstack([by_list, np.full(by_list.shape[1], np.nan, np.float32)])[rows])


def read_column(field: Field, cells: pd.Series, typed: bool, conventions: Conventions) -> Column:
    """Any rows of a column, read as its field says."""
    if field.kind is Kind.NUMBER:
        return Numbers(field.name, read_numbers(field, cells, conventions))
    if field.kind is Kind.DATE:
        return Numbers(field.name, read_dates(field, cells, conventions), Kind.DATE)
    if field.kind is Kind.CATEGORY:
        return Categories(field.name, match_levels(texts_of(cells), field.level_texts), field.levels)
    rows, held = cell_lists(field, cells, typed, conventions)
    if field.kind is Kind.VECTOR:
        by_list = lists.vectors(held, field.length)
        if by_list is None:
            raise InputError(f"Every cell of column '{field.name}' must be a list of {field.length} numbers, or empty.")
        return vector_column(field.name, rows, by_list)
    owners, items = lists.members(held)
    return set_column(field, rows, owners, items.spread(match_levels(items.texts, field.level_texts), -1))


def widened_field(field: Field, cells: pd.Series, typed: bool, conventions: Conventions) -> Field:
    """The field with the new levels of these cells after its own."""
    if field.kind is Kind.CATEGORY:
        texts = texts_of(cells)
        if np.count_nonzero(match_levels(texts, field.level_texts) < 0) == texts.null_count:
            return field
        values = filled_values(texts, typed, conventions.missing)
    else:
        values = lists.members(cell_lists(field, cells, typed, conventions)[1])[1]
    added = new_levels(values, field.levels)
    return replace(field, levels=field.levels + added) if added else field


def truly_empty(field: Field, cells: pd.Series, typed: bool, conventions: Conventions) -> Array:
    """The cells that hold nothing. A stray word, an infinity or an unknown category only reads as empty."""
    storage = storage_of(cells)
    if storage is Storage.NUMBERS:
        values = stored_numbers(cells)
        return np.asarray(np.isnan(usable(values, conventions.missing)) & ~np.isinf(values))
    if storage in (Storage.DATES, Storage.LISTS):
        return np.asarray(cells.isna())
    values_held = Distinct.of(texts_of(cells))
    if field.kind in (Kind.NUMBER, Kind.DATE):
        return values_held.spread(empty_quantities(values_held.texts, conventions.missing), True)
    return values_held.spread(empty_values(values_held.texts, typed, conventions.missing), True)
