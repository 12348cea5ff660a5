"""Numbers with a unit: one spelt in several ways, one among bare numbers, and a second unit of one dimension."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from rapidfuzz.distance import OSA

from likewise.arrays import Array
from likewise.files.cell_text import text_array
from likewise.methods.repair.errors.base import (
    LIKELY,
    POSSIBLE,
    REPEATS,
    SURE,
    ErrorModel,
    Findings,
    Suspect,
    WrittenTable,
)
from likewise.table.distinct import Distinct, Storage, matches, sample
from likewise.table.kinds.number import WrittenNumbers
from likewise.table.names import name_words
from likewise.table.written import MOST, WrittenColumn

# With this share of the cells, a unit is the column's own. Below it, as in 30 days, 6 months, 2 years, none is.
MAJORITY = 2 / 3
# A unit in under this share of the cells, which does not convert, is listed.
RARE = 0.02
# A converted number may lie this factor outside the range of the others.
MARGIN = 3
_QUANTITY = r"^(?P<sign>\p{Sc} ?)?(?P<number>-?[\d.,]*\d)(?P<unit>\s*(?:[\pL%°\p{Sc}][^\d]*)?)$"


class MixedUnit(ErrorModel):
    kind, phrase = "unit", "written in {ways}"

    def find(self, table: WrittenTable) -> Iterator[Findings]:
        for index, column in table.examined():
            if quantities := Quantities.of(column):
                suspects = dict(quantities.suspects())
                for is_rewritten in (True, False):
                    chosen = {code: one for code, one in suspects.items() if (one.new is not None) == is_rewritten}
                    yield Findings.by_code(index, column.codes, chosen, same_value=is_rewritten)


@dataclass(frozen=True, eq=False)
class Quantities:
    """`parts` has a line for each text that is a number and perhaps a unit, under its code.

    Its `spelling` is the text with {} for the number, and `unit` what all spellings of one unit share.
    """

    column: WrittenColumn
    parts: pd.DataFrame

    @classmethod
    def of(cls, column: WrittenColumn) -> Self | None:
        texts = column.cells.texts
        if column.is_date or column.source.storage is Storage.NUMBERS or (column.is_code and column.has_values):
            return None
        if not matches(sample(texts), _QUANTITY).any() or not matches(texts, r"[^-\d.,eE]").any():
            return None
        found = pc.extract_regex(texts, _QUANTITY)
        parts = pd.DataFrame({name: pc.struct_field(found, name).to_pandas() for name in ("sign", "number", "unit")})
        parts = parts.assign(cells=column.counts).dropna()
        if column.has_values:  # 4t among numbers is a mistyped digit
            parts = parts[~parts["unit"].str.fullmatch(r"[^\W\d]")]
        parts["spelling"] = parts["sign"] + "{}" + parts["unit"]
        if parts["cells"].sum() < max(MAJORITY * column.n_filled, 2 * REPEATS) or parts["spelling"].nunique() < 2:
            return None
        parts["value"] = _values(parts["number"], column.field.number.decimal or column.source.conventions.decimal)
        words = (parts["sign"] + parts["unit"]).str.strip(" .")
        keys = _unit_keys(parts["cells"].groupby(words).sum())
        return cls(column, parts.assign(unit=words.map(keys))) if keys else None

    def suspects(self) -> Iterator[tuple[int, Suspect]]:
        cells = self.parts.groupby("unit")["cells"].sum()
        main, share = cells.idxmax(), cells.max() / cells.sum()
        for unit, lines in self.parts.groupby("unit"):
            if unit == main or share < MAJORITY:
                yield from self._respelt(lines, is_all=share >= MOST)
            else:
                yield from self._converted(lines, self.parts[self.parts["unit"] == main], cells[unit] / cells.sum())

    def _respelt(self, lines: pd.DataFrame, is_all: bool) -> Iterator[tuple[int, Suspect]]:
        """Where the header names the unit and no spelling prevails, the cells need none."""
        cells, unit, numbers = _cells_by_spelling(lines), lines["unit"].iloc[0], lines["number"]
        if len(cells) < 2:
            return
        is_one = lines["value"] == 1
        usual, singular = (
            _cells_by_spelling(lines[some] if some.any() else lines).idxmax() for some in (~is_one, is_one)
        )
        singular = singular if usual == singular + "s" else usual
        if is_all and 2 * cells.max() <= cells.sum() and unit == _named_unit(self.column.name):
            usual = singular = "{}"
        if unit and (usual == "{}" or numbers.groupby(lines["value"]).nunique().max() > 1):
            numbers = numbers.str.replace(r"[.,]0$", "", regex=True)
        reason = "the column's name gives the unit" if usual == "{}" else "the same unit, spelt as usual"
        for code, number, one in zip(lines.index, numbers, is_one, strict=True):
            if (new := (singular if one else usual).replace("{}", number)) != self.column.texts[code]:
                yield code, Suspect(new, SURE, reason)

    def _converted(self, lines: pd.DataFrame, usual: pd.DataFrame, share: float) -> Iterator[tuple[int, Suspect]]:
        unit, main = lines["unit"].iloc[0], usual["unit"].iloc[0]
        spelling, mark = (
            _cells_by_spelling(usual).idxmax(),
            "," if usual["number"].str.contains(r",\d\d?$").any() else ".",
        )
        low, high = usual["value"].min(), usual["value"].max()
        low, high = min(low / MARGIN, low * MARGIN), max(high / MARGIN, high * MARGIN)
        own = main or _named_unit(self.column.name)
        converted = _convert(lines["value"].to_numpy(), unit, own) if unit and unit != own else None
        for at, (code, line) in enumerate(zip(lines.index, lines.itertuples(), strict=True)):
            fits = low <= line.value <= high
            if converted is not None and low <= converted[at] <= high:
                number = np.format_float_positional(converted[at], _digits(line.number), fractional=False, trim="-")
                yield code, Suspect(spelling.replace("{}", number.replace(".", mark)), LIKELY, f"converted from {unit}")
            elif fits and converted is None and (unit == own or (not main and not own and _is_sign(unit))):
                yield code, Suspect(line.number, LIKELY, "the column's other numbers have no unit")
            elif fits and not unit and (line.value != 0 or _is_sign(main)):
                yield code, Suspect(spelling.replace("{}", line.number), LIKELY, "lacks the column's unit")
            elif " " in unit and _known(unit.split()[0]) == main != "":
                yield code, Suspect(None, LIKELY, "has other words after its unit")
            elif share < RARE and unit and (_is_sign(unit) or _known(unit) or lines["cells"].sum() < REPEATS):
                yield code, Suspect(None, POSSIBLE, "has another unit than the rest of the column")


def _cells_by_spelling(lines: pd.DataFrame) -> pd.Series:
    return lines.groupby("spelling")["cells"].sum()


def _values(numbers: pd.Series, mark: str | None) -> Array:
    """NaN for 1,200 where nothing shows the decimal mark."""
    written = WrittenNumbers(Distinct(np.arange(len(numbers)), text_array(numbers.tolist())))
    mark = written.proven() or mark
    return written.read(mark) if mark else np.where(written.ambiguous(), np.nan, written.read("."))


def _unit_keys(cells: pd.Series) -> dict[str, str]:
    """What the spellings of each unit share, from the cells of each word. Nothing if there are too many words."""
    cells = cells.sort_values(ascending=False, kind="stable")
    if cells.iloc[: 2 * REPEATS].sum() < MOST * cells.sum():
        return {}
    commonest = cells.index[0]
    by_case = {word.casefold(): word for word in cells.index[::-1]}
    needs_names = len(by_case.keys() - {"", "%"}) > 0 and len(cells) > 1
    keys: dict[str, str] = {}
    for word, count in cells.items():
        spelt = by_case[word.casefold()] if len(word) > 1 or word.isascii() else word
        known = _known(spelt) if needs_names else ""
        misspelt = not known and count < RARE * cells.sum() and OSA.distance(word, commonest) <= len(commonest) // 4
        keys[word] = keys[commonest] if misspelt and keys else known or _singular(spelt.casefold(), by_case)
    return keys


def _singular(word: str, others: dict[str, str]) -> str:
    return word[:-1] if word.endswith("s") and len(word) > 2 and word[:-1] in others else word


def _is_sign(unit: str) -> bool:
    return unit == "percent" or (len(unit) == 1 and not unit.isalpha())


def _digits(number: str) -> int:
    """The significant digits that a converted number keeps."""
    return max(len(re.sub(r"\D", "", number).lstrip("0")), 3)


@cache
def _registry() -> Any:
    from pint import UnitRegistry  # it takes most of a second to load, so only a column with two units does

    return UnitRegistry()


@cache
def _known(word: str) -> str:
    """Pint's name for a unit, or nothing.

    >>> _known("lbs"), _known("OZ"), _known("fl. oz"), _known("patients")
    ('pound', 'ounce', 'fluid_ounce', '')
    """
    if word in ("", "%"):
        return word and "percent"
    joined = re.sub(r"[. ]", "", word)
    for name in (joined, joined.lower(), joined.lower().removesuffix("s")):
        if name.removeprefix("°").isalpha() and (found := _registry().parse_unit_name(name)):
            return str(found[0][0] + found[0][1])
    return ""


def _named_unit(name: str) -> str:
    """The unit that ends a column's name, as in `weight (kg)`."""
    return "percent" if "%" in name else _known("".join(name_words(name)[-1:]))


def _convert(values: Array, unit: str, other: str) -> Array | None:
    """None unless both units measure the same. A percentage converts to a bare fraction."""
    if unit == "percent" and not other:
        return None if (np.abs(values) < 1).all() else values / 100
    if not (other and _known(unit) and _known(other)) or not _registry().Unit(unit).is_compatible_with(other):
        return None
    return np.asarray(_registry().convert(values, unit, other))
