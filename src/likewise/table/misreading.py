"""Why a column is not found in a text file, where another separator or encoding would find it."""

from collections.abc import Sequence

from likewise.errors import InputError
from likewise.table.header import MAX_ROWS_ABOVE, Row
from likewise.table.names import matching_columns

_SEPARATORS = {",": ",", ";": "';'", "\t": "tab", "|": "'|'", " ": "space", ":": ":", "~": "'~'", "^": "'^'"}
# What spreadsheets save as CSV around the world.
_ENCODINGS = (
    *("utf-8", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "gb18030", "big5", "cp949", "euc-jp", "koi8-r", "mac-roman", "cp850"),
)


def check_readable(head: Sequence[Row], wanted: str | None, codec: str, name: str) -> None:
    """Refuse the first rows of a file if they have the `wanted` column only when they are read in another way."""
    rows = head[:MAX_ROWS_ABOVE]
    cells = [cell for row in rows for cell in row]
    if wanted is None or matching_columns(wanted, cells):
        return
    if not wanted.isascii():
        saved = [cell.encode(codec, "ignore") for cell in cells if not cell.isascii()]
        for other in _ENCODINGS:
            if matching_columns(wanted, (cell.decode(other, "replace") for cell in saved)):
                raise InputError(f"{name} has the column '{wanted}' in another encoding. Give --encoding {other}.")
    header = next((row for row in rows if any(wanted.casefold() in cell.casefold() for cell in row)), [])
    for sep, option in _SEPARATORS.items():
        # A name among others may well have a space in it.
        parts = (part.strip(' "') for cell in header for part in cell.split(sep) if len(header) == 1 or sep in ";\t|")
        if matching_columns(wanted, parts) and 2 * sum(sep in "".join(row) for row in rows) > len(rows):
            raise InputError(f"The column '{wanted}' of {name} is run together with others. Give --sep {option}.")
