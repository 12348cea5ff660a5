"""The user's workbook with some cells of one sheet set. A formula is never replaced, and text never becomes one."""

import datetime
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import to_excel

from likewise.files.cell_text import EXACT_NUMBER
from likewise.files.workbook.formulas import Formulas
from likewise.files.workbook.new import values_as_xlsx
from likewise.files.workbook.package import Element, Package, Position, SheetPart, address, child, column_of
from likewise.files.workbook.reading import Workbook
from likewise.files.workbook.references import insert_row
from likewise.files.workbook.styles import Styles, time_format
from likewise.files.workbook.values import column_width, sheet_value
from likewise.words import counted, listed

# A time or a duration, as a spreadsheet shows it (-26:03:00) or as Python does (-2 days, 21:57:00).
_DURATION = re.compile(r"(?:(-?\d{1,6}) days?, )?(-?)(\d{1,7}):(\d\d)(?::(\d\d(?:\.\d+)?))?")
_PRESERVE = "{http://www.w3.org/XML/1998/namespace}space"


class WorkbookCopy:
    """`rows` hold the table, and `width` counts the columns up to the last that has a formula.

    With `new_header`, an empty row is inserted above the table, and `rows` are those after the move.
    """

    def __init__(self, data: bytes, title: str, name: str, rows: Sequence[int], new_header: bool) -> None:
        self._notes = []
        if not (data.startswith(b"PK") and Package(data).main):
            source = Workbook(data, name)
            data = values_as_xlsx(source)
            title = [*Package(data).sheets][source.titles.index(title)]
            self._notes.append(
                f"The workbook has the values of every sheet of {name}, and any formulas became their values. "
                "Only an .xlsx input keeps formulas, formats and charts."
            )
        self._package = package = Package(data)
        package.declare(package.main, "sheet.main")  # Excel refuses an .xlsx that calls itself a template or an .xlsm
        if package.drop("/vbaProject"):
            self._notes.append(f"The macros of {name} are not copied, since an .xlsx file cannot hold any.")
        if new_header:
            insert_row(package, title, rows[0])
        self.rows = [row + new_header for row in rows]
        self._title, self._part = title, package.sheets[title]
        self._sheet, self._styles = SheetPart(package, self._part), Styles(package)
        self._formulas = Formulas(package, title)
        self.width = max((column + 1 for _, column in self._formulas.cells), default=0)
        self._values: dict[int, dict[int, Any]] = defaultdict(dict)
        self._styled_like: dict[Position, int] = {}

    def set_cells(self, column: int, values: Mapping[int, Any]) -> None:
        """Sets cells by row. A text becomes a number, a time or a truth value where the column holds such."""
        self._values[column].update(values)

    def unmerge(self, column: int, rows: Collection[int]) -> set[Position]:
        """Splits the merged cells that keep these from having values of their own, and gives the cells left empty."""
        emptied = set[Position]()
        for merges in self._sheet.root.findall("{*}mergeCells"):
            for merge in merges.findall("*"):
                left, top, right, bottom = (edge - 1 for edge in range_boundaries(merge.get("ref")))
                spanned = range(top, min(bottom, self.rows[-1]) + 1)
                if left + (top == bottom) <= column <= right and any(row in rows for row in spanned):
                    merges.remove(merge)
                    emptied.update((row, left) for row in spanned[1:])
            merges.set("count", str(len(merges)))
            if not len(merges):
                self._sheet.root.remove(merges)
        return emptied

    def add_column(self, header: int, column: int, name: str, values: Sequence[Any], styled_like: int) -> None:
        """Heads a new column in the style of an old one, and makes it wide enough for its values."""
        cells = {header: name, **dict(zip(self.rows, values, strict=True))}
        self.unmerge(column, cells)
        self.set_cells(column, cells)
        self._styled_like[header, column] = styled_like
        _set_width(self._sheet.root, column + 1, column_width(name, values))
        for used in self._sheet.root.iterfind("{*}dimension"):
            used.set("ref", f"A1:{address(*_far_corner(used.get('ref'), (self.rows[-1], column)))}")
        # Sorting under a filter moves only the filter's columns, which would part the new cells from their rows.
        book = self._package.edit(self._package.main)
        index = [sheet.get("name") for sheet in book.iterfind("{*}sheets/{*}sheet")].index(self._title)
        for area in self._sheet.root.iterfind("{*}autoFilter"):
            if _widen(area, header, column):
                for known in book.iterfind(
                    f".//{{*}}definedName[@name='_xlnm._FilterDatabase'][@localSheetId='{index}']"
                ):
                    known.text = known.text.rpartition("!")[0] + re.sub(r"([A-Z]+|\d+)", r"$\1", "!" + area.get("ref"))
        for table in map(self._package.edit, self._package.related(self._part, "/table").values()):
            # The columns of a table that a query fills are also listed in the query.
            if table.get("tableType") != "queryTable" and _widen(table, header, column):
                columns = table.find("{*}tableColumns")
                number = max(int(old.get("id")) for old in columns) + 1
                child(columns, "tableColumn", id=str(number), name=sheet_value(name))
                columns.set("count", str(len(columns)))
                for area in table.iterfind("{*}autoFilter"):
                    _widen(area, header, column)

    def save(self, path: Path, highlighted: Collection[Position]) -> list[str]:
        """Writes the workbook, and returns notes on what it does not have."""
        if kept := sorted(at for at in self._formulas.cells if at[0] in self._values.get(at[1], ())):
            self._notes.append(
                f"{counted(len(kept), 'cell')} with a formula {'was' if len(kept) == 1 else 'were'} not changed "
                f"({listed((address(*at) for at in kept), 4)}). A .csv output has the new values."
            )
        for row, column in kept:
            del self._values[column][row]
        if self._formulas.uncalculated:
            self._notes.append("Formulas that had no stored value were read as empty cells, and are kept as they are.")
        self._values = {column: values for column, values in sorted(self._values.items()) if values}
        self._sheet.write(self._edited_rows(set(highlighted).difference(kept)))
        if self._formulas.recalculate(self._values, self._styles):
            self._notes.append(
                "Formulas that read changed cells are recalculated when the workbook is opened. "
                "Until it is saved again, other programs read their earlier values."
            )
        self._package.save(path)
        return self._notes

    def _usual_styles(self) -> dict[int, dict[str, int]]:
        """For each column that changes, the commonest style of each kind of value that it holds."""
        columns, rows = self._values.keys() - {column for _, column in self._styled_like}, set(self.rows)
        counts = Counter(
            (column, cell.get("t", "n"), int(cell.get("s", 0)))
            for number, row in (self._sheet.rows() if columns else ())
            if number in rows
            for cell in row.iterchildren("{*}c")
            if (column := column_of(cell)) in columns and len(cell)
        )
        usual: dict[int, dict[str, int]] = defaultdict(dict)
        for (column, stored, style), _ in counts.most_common():
            usual[column].setdefault(self._kind(stored, style), style)
        return usual

    def _kind(self, stored: str, style: int) -> str:
        if stored == "n":
            return "time" if self._styles.shows_time(style) else "number"
        return {"b": "truth", "d": "time"}.get(stored, "text")

    def _all_rows(self, needed: Collection[int]) -> Iterator[tuple[int, Element]]:
        """The sheet's rows, and in their places those needed that it lacks."""
        missing = sorted(needed, reverse=True)
        for number, row in self._sheet.rows():
            while missing and missing[-1] <= number:
                if (absent := missing.pop()) < number:
                    yield absent, self._sheet.new_row(absent)
            yield number, row
        yield from ((absent, self._sheet.new_row(absent)) for absent in reversed(missing))

    def _edited_rows(self, highlighted: Collection[Position]) -> Iterator[Element]:
        usual, touched = self._usual_styles(), defaultdict[int, list[int]](list)
        for number, column in highlighted:
            touched[number].append(column)
        for column, values in self._values.items():
            for number in values:
                touched[number].append(column)
        for number, row in self._all_rows(touched):
            if number in touched:
                row.attrib.pop("spans", None)
                cells = {column_of(cell): cell for cell in row.iterchildren("{*}c")}
                order = list(cells)
                for column in sorted(set(touched[number])):
                    if (cell := cells.get(column)) is None:
                        order.insert(at := bisect(order, column), column)
                        row.insert(at, cell := child(row, "c", r=address(number, column)))
                        if row.get("customFormat") in ("1", "true"):
                            cell.set("s", row.get("s", "0"))
                    if (like := cells.get(self._styled_like.get((number, column), -1))) is not None:
                        cell.set("s", like.get("s", "0"))
                    if number in (values := self._values.get(column, {})):
                        self._set(cell, values[number], usual[column] if number >= self.rows[0] else {})
                    if (number, column) in highlighted:
                        cell.set("s", str(self._styles.variant(int(cell.get("s", 0)), highlighted=True)))
            yield row

    def _set(self, cell: Element, value: Any, usual: Mapping[str, int]) -> None:
        """A cell keeps its look. It takes its column's number format, unless it held a value of the same kind."""
        value = sheet_value(_typed(value, usual) if usual and isinstance(value, str) else value)
        old = self._kind(cell.get("t", "n"), int(cell.get("s", 0))) if len(cell) else None
        place, style = cell.get("r"), cell.get("s")
        cell.clear()
        cell.set("r", place)
        kind = _store(cell, value, self._styles.epoch)
        number_format = self._styles.number_format(usual[kind]) if kind in usual else time_format(value)
        if style or number_format:
            own = int(style or (0 if old else usual.get(kind, 0)))
            cell.set("s", str(self._styles.variant(own, None if kind == old else number_format)))


def _store(cell: Element, value: Any, epoch: datetime.datetime) -> str:
    """Puts a `sheet_value` in an empty cell, and gives its kind."""
    if value is None:
        return "empty"
    if isinstance(value, str):
        cell.set("t", "inlineStr")
        (text := child(child(cell, "is"), "t")).text = value
        if value != " ".join(value.split()):
            text.set(_PRESERVE, "preserve")
        return "text"
    if isinstance(value, bool):
        cell.set("t", "b")
        child(cell, "v").text = str(int(value))
        return "truth"
    is_time = time_format(value) is not None
    child(cell, "v").text = str(to_excel(value, epoch) if is_time else value).removesuffix(".0")
    return "time" if is_time else "number"


def _typed(text: str, kinds: Collection[str]) -> Any:
    """A text as the value that it stands for, if that is of one of these kinds."""
    if "truth" in kinds and text in ("TRUE", "FALSE"):
        return text == "TRUE"
    if "number" in kinds and re.fullmatch(EXACT_NUMBER, text):
        return float(text)
    if "time" in kinds and (found := _DURATION.fullmatch(text)):
        days, sign, hours, minutes, seconds = found.groups("0")
        time = datetime.timedelta(hours=int(hours), minutes=int(minutes), seconds=float(seconds))
        return datetime.timedelta(int(days)) + (-time if sign else time)
    if "time" in kinds:
        with suppress(ValueError):
            return datetime.datetime.fromisoformat(text)
    return text


def _far_corner(area: str, cell: Position) -> Position:
    _, _, right, bottom = range_boundaries(area)
    return max((bottom or 1) - 1, cell[0]), max((right or 1) - 1, cell[1])


def _widen(area: Element, header: int, column: int) -> bool:
    """Takes a new column into a filter or an Excel table that begins in the header's row and ends just before it."""
    left, top, right, bottom = range_boundaries(area.get("ref", "A:A"))
    if fits := (top, right) == (header + 1, column):
        area.set("ref", f"{address(header, left - 1)}:{address(bottom - 1, column)}")
    return fits


def _set_width(sheet: Element, number: int, width: int) -> None:
    """Sizes the column of this number, from 1, and takes it out of any span of columns that are sized together."""
    if (spans := sheet.find("{*}cols")) is None:
        sheet.find("{*}sheetData").addprevious(spans := child(sheet, "cols"))
    for span in spans.findall("*"):
        if (first := int(span.get("min"))) <= number <= (last := int(span.get("max"))):
            spans.remove(span)
            for low, high in ((first, number - 1), (number + 1, last)):
                if low <= high:
                    spans.append(rest := deepcopy(span))
                    rest.attrib.update({"min": str(low), "max": str(high)})
    child(spans, "col", min=str(number), max=str(number), width=str(width), customWidth="1")
    spans[:] = sorted(spans.findall("*"), key=lambda span: int(span.get("min")))
