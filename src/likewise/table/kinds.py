"""Deciding what a column is. Deciding means reading it, so the typed column comes back beside its field."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.table import lists
from likewise.table.columns import Categories, Kind, Numbers
from likewise.table.dates import ORDERS, WrittenDates, may_be_dates, may_be_times, stored_dates, stored_form
from likewise.table.distinct import Distinct, Storage, flags, matches, sample, storage_of, texts_of
from likewise.table.empty import FAILED_SUMS, empty_values
from likewise.table.field import Field, Typed
from likewise.table.numbers import (
    EXACT_WHOLE,
    NumberForm,
    WrittenNumbers,
    are_codes,
    decimal_places,
    may_be_numbers,
    plain_numbers,
    proves_point,
    stored_numbers,
    usable,
)
from likewise.table.reading import Conventions, date_order, decimal_mark, quantity_texts, set_column, vector_column
from likewise.table.screen import code_reason, names_a_code
from likewise.table.spelling import fit_levels
from likewise.words import shortened

# Up to this many distinct values can be the levels of a category, even if they look like numbers or sentences.
FEW_VALUES = 20
# Words in up to this share of a column's cells are slips among numbers or dates.
STRAY_SHARE = 0.2
# Among a few whole numbers, a word in more than this share of cells is a level too, as in 2, 3, 4, "more".
LEVEL_SHARE = 0.05
# So few different words among many numbers are ways to say "not measured", however often they occur.
FEW_WORDS = 3
# Cells with this many words are sentences even where they repeat.
SENTENCE_WORDS = 6


@dataclass(frozen=True)
class Typist:
    """Types the columns of one table."""

    typed: bool
    conventions: Conventions

    def column(self, name: str, cells: pd.Series, kind: Kind | None, screen: bool) -> Typed:
        """A column as the `kind` asked for, or else as what it seems; with `screen`, unique codes are an id."""
        field, column = self._column(name, cells, kind, screen)
        if screen and field.kind is Kind.NUMBER and field.number.places == 0 and names_a_code(name):
            return self._column(name, cells, Kind.CATEGORY, screen)
        return field, column

    def _column(self, name: str, cells: pd.Series, kind: Kind | None, screen: bool) -> Typed:
        storage = storage_of(cells)
        if storage is Storage.NUMBERS and kind in (None, Kind.NUMBER):
            values = stored_numbers(cells)
            if kind or cells.dtype.kind in "fm" or not (np.abs(values) >= EXACT_WHOLE).any():
                single = cells.dtype.kind == "f" and getattr(cells.dtype, "itemsize", 8) < 8
                return self._numbers(name, values, "", single)
        if storage is Storage.DATES and kind in (None, Kind.DATE):
            days = stored_dates(cells)
            return Field(name, Kind.DATE, date=stored_form(days)), Numbers(name, days, Kind.DATE)
        if storage is Storage.LISTS and kind in (None, Kind.SET, Kind.VECTOR):
            ordered = kind or not isinstance(cells.dropna().head(1).squeeze(), set | frozenset)
            held = lists.stored_lists(cells)
            return _lists(name, np.arange(len(cells)), held, lists.BRACKETS, kind if ordered else Kind.SET)
        if storage is Storage.RECORDS and kind is None:
            return Field(name, Kind.IGNORED, "nested records"), None
        return self._texts(name, texts_of(cells), storage, kind, screen)

    def _texts(self, name: str, texts: pa.Array, storage: Storage, kind: Kind | None, screen: bool) -> Typed:
        if not self.typed and kind in (None, Kind.NUMBER) and (plain := self._plain_numbers(name, texts)):
            return plain
        values = Distinct.of(texts)
        free = kind is None and storage in (Storage.STRINGS, Storage.MIXED)
        quantities = free and (not self.typed or storage is Storage.MIXED or len(values.texts) > FEW_VALUES)
        if kind in (Kind.NUMBER, Kind.DATE) or (quantities and matches(values.texts, r"\d").any()):
            filled = quantity_texts(values, self.conventions)
            if found := self._written_numbers(name, filled, kind) or self._written_dates(name, filled, kind):
                return found
        values = values.without(empty_values(values.texts, self.typed, self.conventions.missing))
        separator = lists.separator_of(values) if free or kind in (Kind.SET, Kind.VECTOR) else ""
        if separator or kind in (Kind.SET, Kind.VECTOR):
            separator = separator or _asked_separator(values.texts, kind)
            return _lists(name, values.codes, lists.split(values.texts, separator), separator, kind)
        if kind is Kind.TEXT or (free and _is_prose(values)):
            return _sets(Field(name, Kind.TEXT), values.codes, lists.words(values.texts))
        if screen and (why := code_reason(name, len(values.texts), int(values.counts.sum()))):
            return Field(name, Kind.ID, why), None
        codes, levels = fit_levels(values)
        return Field(name, Kind.CATEGORY, levels=levels), Categories(name, codes, levels)

    def _numbers(self, name: str, values: Array, mark: str, single: bool = False) -> Typed:
        finite = usable(values, self.conventions.missing)
        field = Field(name, Kind.NUMBER, number=NumberForm(mark, places=decimal_places(finite, single)))
        if finite is not values and (infinite := values[np.isinf(values)]).size:
            field = replace(field, strays=tuple(map(str, np.unique(infinite))), stray_count=len(infinite))
        return field, Numbers(name, finite)

    def _plain_numbers(self, name: str, texts: pa.Array) -> Typed | None:
        """The short way for numbers as programs write them, where nothing hints at codes or thousands marks."""
        values = plain_numbers(texts, self.conventions.missing)
        if values is None or np.isnan(values).all():
            return None
        if proves_point(texts) or (self.conventions.decimal == "." and matches(sample(texts), r"\.").any()):
            return self._numbers(name, values, ".")
        padded = flags(pc.starts_with(texts, "0")) & (values >= 1)
        if padded.any() or (np.abs(values) >= 1e15).any() or pc.match_substring(texts, ".").true_count:
            return None
        return self._numbers(name, values, "")

    def _written_numbers(self, name: str, filled: Distinct, kind: Kind | None) -> Typed | None:
        if kind is not Kind.NUMBER and (kind or not may_be_numbers(filled.texts)):
            return None
        written = WrittenNumbers(filled)
        digits = written.digits.filter(written.numeric)
        if not kind and (not _mostly(filled, written.numeric, digits) or are_codes(digits)):
            return None
        _require(name, filled, written.numeric, Kind.NUMBER)
        mark = decimal_mark(name, written, self.conventions.decimal)
        if _mixed(filled, written.only("."), written.only(",")):
            mark = _settled(name, filled, [written.only(each) for each in ".,"], self.conventions.decimal, "--decimal")
        by_text = written.read(mark or ".")
        values = usable(filled.spread(by_text, np.nan), self.conventions.missing)
        field = Field(name, Kind.NUMBER, number=written.form(mark, decimal_places(by_text)))
        return _with_strays(field, filled, ~np.isfinite(by_text)), Numbers(name, values)

    def _written_dates(self, name: str, filled: Distinct, kind: Kind | None) -> Typed | None:
        clock = len(filled.texts) > FEW_VALUES and may_be_times(filled.texts)
        if kind is not Kind.DATE and not clock and not may_be_dates(filled.texts):
            return None
        written = WrittenDates(filled)
        if not kind and not _mostly(filled, written.dated):
            return None
        _require(name, filled, written.dated, Kind.DATE)
        order = date_order(name, written, self.conventions.dates)
        if _mixed(filled, *(proofs := [written.only(each) for each in ORDERS])):
            order = _settled(name, filled, proofs, self.conventions.dates, "--dates")
        days = written.days[order or "dmy"]
        field = _with_strays(Field(name, Kind.DATE, date=written.form(order)), filled, np.isnan(days))
        return field, Numbers(name, filled.spread(days, np.nan), Kind.DATE)


def _mostly(filled: Distinct, readable: Array, digits: pa.Array | None = None) -> bool:
    """Whether the texts that are not `readable` are strays, and no sign that the column is something else."""
    words = ~readable & ~flags(pc.is_in(filled.texts, value_set=FAILED_SUMS))
    strays, cells, different = filled.counts[words].sum(), filled.counts.sum(), np.count_nonzero(readable)
    if different > FEW_VALUES and np.count_nonzero(words) <= FEW_WORDS:
        return True
    if strays == 1:
        return bool(different > 2 or cells > 1 / STRAY_SHARE)
    repeated = filled.counts[words].max(initial=0) > 1
    graded = repeated and digits is not None and not pc.ascii_is_decimal(digits).false_count and different <= FEW_VALUES
    return bool(different and strays <= (LEVEL_SHARE if graded else STRAY_SHARE) * cells)


def _require(name: str, filled: Distinct, readable: Array, kind: Kind) -> None:
    if len(readable) and not readable.any():
        example = shortened(pc.min(filled.texts).as_py())
        raise InputError(f"Column '{name}' holds no {kind}s, but values such as '{example}'. Give it another --kind.")


def _mixed(filled: Distinct, one_way: Array, other_way: Array) -> bool:
    """Whether both of two conventions are proved by more cells than slips explain."""
    fewer, more = sorted(filled.counts[way].sum() for way in (one_way, other_way))
    return bool(fewer > max(1, STRAY_SHARE * (fewer + more)))


def _settled(name: str, filled: Distinct, ways: list[Array], chosen: str | None, option: str) -> str:
    if chosen:
        return chosen
    one, other = (pc.min(filled.texts.filter(way)).as_py() for way in ways)
    raise InputError(
        f"Column '{name}' is written in two ways, as in '{one}' and '{other}'. Write it in one, "
        f"or choose one with {option}, which leaves the other cells empty."
    )


def _with_strays(field: Field, filled: Distinct, stray: Array) -> Field:
    texts = pa.table({"text": filled.texts, "count": filled.counts}).filter(stray)
    commonest = texts.sort_by([("count", "descending"), ("text", "ascending")])["text"][:FEW_WORDS]
    return replace(field, strays=tuple(commonest.to_pylist()), stray_count=int(filled.counts[stray].sum()))


def _is_prose(values: Distinct) -> bool:
    different, cells = len(values.texts), values.counts.sum()
    varied = 2 * different > cells
    if not varied and different <= FEW_VALUES:
        return False
    words = lists.words_per_text(values.texts)
    return bool(words >= (SENTENCE_WORDS if not varied else 1.8 if different > FEW_VALUES else 3))


def _asked_separator(texts: pa.Array, kind: Kind | None) -> str:
    """What joins the cells of a column that the user says holds lists."""
    if pc.starts_with(texts, "[").true_count:
        return lists.BRACKETS
    found = next((mark for mark in "|;," if pc.match_substring(texts, mark).true_count), None)
    return found or (" " if kind is Kind.VECTOR else "|")


def _lists(name: str, rows: Array, held: pa.Array, separator: str, kind: Kind | None) -> Typed:
    """Lists as a vector where they are numbers of one length, and else as a set."""
    by_list = None if kind is Kind.SET else lists.vectors(held)
    if by_list is None and kind is Kind.VECTOR:
        raise InputError(f"Column '{name}' is no vector: its cells are not lists of numbers that all have one length.")
    if by_list is not None:
        whole = not (by_list % 1 > 0).any()
        # Whole numbers joined by bars, or alone in their lists, name things.
        if kind or not whole or (separator == lists.BRACKETS and by_list.shape[1] > 1):
            field = Field(name, Kind.VECTOR, separator=separator, length=by_list.shape[1])
            return field, vector_column(name, rows, by_list)
    return _sets(Field(name, Kind.SET, separator=separator), rows, held)


def _sets(field: Field, rows: Array, held: pa.Array) -> Typed:
    owners, items = lists.members(held)
    codes, levels = fit_levels(items)
    field = replace(field, levels=levels)
    return field, set_column(field, rows, owners, codes)
