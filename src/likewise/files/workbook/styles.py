"""A workbook's cell formats, to which variants are added and of which none is changed."""

import datetime
from copy import deepcopy
from functools import cached_property, reduce
from typing import Any

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from likewise.files.workbook.package import Element, Package, child
from likewise.files.workbook.values import HIGHLIGHT

# The lists of a style sheet in their order, each with the entry that a workbook without the list implies.
_LISTS = {"fonts": "font", "fills": "fill/patternFill", "borders": "border", "cellStyleXfs": "xf", "cellXfs": "xf"}
# The built-in number format of each type. A datetime is also a date, so it comes first.
_TIME_FORMATS = {datetime.datetime: "22", datetime.date: "14", datetime.time: "21", datetime.timedelta: "46"}


def time_format(value: Any) -> str | None:
    return next((number for kind, number in _TIME_FORMATS.items() if isinstance(value, kind)), None)


class Styles:
    """A style is the index of a cell format, as a cell's `s` attribute has it."""

    def __init__(self, package: Package) -> None:
        self._variants = dict[tuple[int, str | None, bool], int]()
        part = [*package.related(package.main, "/styles").values(), ""][0] or package.add("styles", "styleSheet")
        self._root = package.edit(part)
        for at, (name, entry) in enumerate(_LISTS.items(), len(self._root.findall("{*}numFmts"))):
            if self._root.find("{*}" + name) is None:
                self._root.insert(at, child(self._root, name))
            if not len(entries := self._root.find("{*}" + name)):
                reduce(child, entry.split("/"), entries)
        self._formats = self._root.findall("{*}cellXfs/{*}xf")
        custom = self._root.iterfind("{*}numFmts/{*}numFmt")
        self._codes = BUILTIN_FORMATS | {int(one.get("numFmtId")): one.get("formatCode") for one in custom}
        is_1904 = any(one.get("date1904") in ("1", "true") for one in package.tree(package.main))
        self.epoch = MAC_EPOCH if is_1904 else WINDOWS_EPOCH

    def number_format(self, style: int) -> str:
        return str(self._format(style).get("numFmtId", "0"))

    def shows_time(self, style: int) -> bool:
        """Whether a number in this style is a date, a time or a duration."""
        return bool(is_date_format(self._code(style)))

    def value(self, number: float, style: int) -> Any:
        """What a number stands for in this style."""
        if not (self.shows_time(style) and abs(number) < (datetime.datetime.max - self.epoch).days):
            return number
        return from_excel(number, self.epoch, timedelta=is_timedelta_format(self._code(style)))

    def variant(self, style: int, number_format: str | None = None, highlighted: bool = False) -> int:
        key = (style, number_format, highlighted)
        if not highlighted and number_format in (None, self.number_format(style)):
            return style
        if key not in self._variants:
            new = deepcopy(self._format(style))
            if number_format is not None:
                new.attrib.update({"numFmtId": number_format, "applyNumberFormat": "1"})
            if highlighted:
                new.attrib.update({"fillId": str(self._highlight), "applyFill": "1"})
            self._formats.append(new)
            (formats := self._root.find("{*}cellXfs")).append(new)
            formats.set("count", str(len(self._formats)))
            self._variants[key] = len(self._formats) - 1
        return self._variants[key]

    def _format(self, style: int) -> Element:
        return self._formats[style if style < len(self._formats) else 0]

    def _code(self, style: int) -> str | None:
        return self._codes.get(int(self.number_format(style)))  # type: ignore[no-any-return]

    @cached_property
    def _highlight(self) -> int:
        fills = self._root.find("{*}fills")
        if len(fills) < 2:  # Excel reserves the first two
            child(child(fills, "fill"), "patternFill", patternType="gray125")
        child(child(child(fills, "fill"), "patternFill", patternType="solid"), "fgColor", rgb=HIGHLIGHT)
        fills.set("count", str(len(fills)))
        return len(fills) - 1
