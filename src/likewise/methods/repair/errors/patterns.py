"""Cells that break the one pattern of a column of codes, times, phone numbers or e-mail addresses."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.methods.repair.errors.base import LIKELY, POSSIBLE, REPEATS, ErrorModel, Findings, Suspect, WrittenTable
from likewise.table.distinct import Distinct, Storage, matches
from likewise.table.names import name_words
from likewise.table.written import MOST, WrittenColumn

# Fewer cells, or fewer different texts, share a pattern by chance.
MIN_CELLS, MIN_TEXTS = 30, 10
# Codes have one length if this share of them do, and it is so many digits or more.
ONE_LENGTH, MIN_DIGITS = 0.97, 4
_EMAIL = r"^[^@\s]+@[^@\s,]+\.\pL{2,}$"


class BrokenPattern(ErrorModel):
    kind, phrase = "pattern", "out of pattern"

    def find(self, table: WrittenTable) -> Iterator[Findings]:
        for index, column in table.examined():
            if column.is_measure or column.is_date or column.n_filled < MIN_CELLS or len(column.values) < MIN_TEXTS:
                continue
            reformatted = dict(_reformatted(column))
            yield Findings.by_code(index, column.codes, reformatted, same_value=True)
            column = table.columns[index]
            yield Findings.by_code(index, column.codes, dict(_broken(column)))


def _masked(texts: pa.Array, run: str = "") -> Distinct:
    """With a for each letter and 9 for each digit, or with "+" for each run of them."""
    return Distinct.of(
        pc.replace_substring_regex(pc.replace_substring_regex(texts, rf"\pL{run}", "a"), rf"\d{run}", "9")
    )


def _reformatted(column: WrittenColumn) -> Iterator[tuple[int, Suspect]]:
    """Codes of one fixed layout: the same letters and digits with other punctuation, or without their leading zeros."""
    masks = _masked(column.cells.texts)
    cells = np.bincount(masks.codes, column.counts)
    layout = masks.texts[cells.argmax()].as_py()
    if "9" not in layout or 2 * cells.max() <= column.n_filled or "." in layout[-3:]:
        return
    slots, is_digits = re.sub("[^a9]", "", layout), not layout.strip("9")
    is_padded = column.counts[matches(column.cells.texts, r"^0\d+$")].sum() >= REPEATS or "zip" in name_words(
        column.name
    )
    has_zeros = is_digits and is_padded and column.source.storage is not Storage.NUMBERS
    for code in np.flatnonzero(masks.codes != cells.argmax()).tolist():
        text, mask = column.texts[code], masks.texts[masks.codes[code]].as_py()
        if has_zeros and not mask.strip("9") and 0 < len(layout) - len(mask) <= 2:
            yield code, Suspect(text.zfill(len(layout)), LIKELY, "has lost its leading zeros")
        elif re.sub("[^a9]", "", mask) == slots and len(slots) > REPEATS and not re.search(r"[^-a9 ()./]|^-", mask):
            letters = iter(re.findall(r"[^\W_]", text))
            new = "".join(next(letters, "") if slot in "a9" else slot for slot in layout)
            yield code, Suspect(new, LIKELY, "is punctuated unlike the rest of the column")


def _broken(column: WrittenColumn) -> Iterator[tuple[int, Suspect]]:
    texts, rare = column.cells.texts, column.counts < REPEATS
    is_email = matches(texts, _EMAIL)
    if column.counts[is_email].sum() >= MOST * column.n_filled:
        for code in np.flatnonzero(~is_email & rare).tolist():
            yield code, Suspect(None, LIKELY, "is no e-mail address")
        return
    if column.has_values:
        lengths = np.asarray(pc.utf8_length(texts))
        cells = np.bincount(lengths, column.counts)
        odd = (
            (lengths != cells.argmax())
            & rare
            & (cells[lengths] < REPEATS)
            & (cells.max() >= ONE_LENGTH * column.n_filled)
        )
        odd &= cells.argmax() >= MIN_DIGITS
        for code in np.flatnonzero(odd & ~_continues_range(column, lengths == cells.argmax())).tolist():
            yield code, Suspect(None, LIKELY, f"has not the {cells.argmax()} digits of the column's other codes")
        return
    masks = _masked(pc.replace_substring_regex(texts, r"^-?[\d.,]*\d( ?[\pL%°]\D*)$", r"9\1"), "+")  # 72 kg, 71.6 kg
    counted = column.counts * (rare | matches(texts, r"\d"))  # a word that repeats, such as "none", is no broken code
    cells = np.bincount(masks.codes, counted)
    pattern = masks.texts[cells.argmax()].as_py()
    if cells.max() < max(MOST * counted.sum(), MIN_CELLS) or "9" not in pattern or not pattern.strip("a9"):
        return
    example = column.texts[(counted * (masks.codes == cells.argmax())).argmax()]
    expression = re.compile("".join({"a": r"[^\W\d_]+", "9": r"\d+"}.get(part, re.escape(part)) for part in pattern))
    known = set(column.texts)
    for code in np.flatnonzero((masks.codes != cells.argmax()) & rare).tolist():
        inside = expression.search(column.texts[code])
        new = inside[0] if inside and inside[0] in known and _stands_apart(inside) else None
        yield (
            code,
            Suspect(new, LIKELY if cells[masks.codes[code]] < REPEATS else POSSIBLE, f"is not written like {example}"),
        )


def _stands_apart(found: re.Match[str]) -> bool:
    return not (found.string[: found.start()][-1:] + found.string[found.end() :][:1]).strip()


def _continues_range(column: WrittenColumn, usual: Array) -> Array:
    """A counter that passes 999 gains a digit."""
    low, high = np.nanmin(column.values[usual]), np.nanmax(column.values[usual])
    return np.asarray(np.isnan(column.values) | ((column.values > low / 2) & (column.values < 1.2 * high)))
