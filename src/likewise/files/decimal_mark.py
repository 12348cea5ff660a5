"""Choosing between the decimal point and the decimal comma, for reading and for writing.

Numbers such as 1,5 prove a mark, and 1,234 does not. Without proof the separator is the best sign: where decimals have
a comma, files are saved with semicolons.
"""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

OTHER_MARK = {".": ",", ",": "."}
# So many rows and columns of a file show its mark.
_SAMPLE = 500


def count_proofs(texts: pa.Array, mark: str) -> int:
    """How many texts are numbers in which this mark cannot be one between thousands.

    >>> count_proofs(pa.array(["1,5", "1,234", "0,234", "1.234,50 €", "2.5"]), ",")
    3
    """
    digits = rf"(0|\d{{4,}})[{mark}]\d+|[\d{OTHER_MARK[mark]} ]*\d[{mark}](\d\d?|\d{{4,}})"
    return int(pc.match_substring_regex(texts, rf"^[^\pL\d]*({digits})[^\d.,]{{0,4}}$").true_count)


def implied_mark(sep: str | None) -> str | None:
    """The mark that a separator settles: between commas, 1,234 is a thousand and more."""
    return "." if sep == "," else None


def decimal_mark(cells: pd.DataFrame, sep: str | None) -> str:
    """The mark to write: the one that most of a file's first cells prove, and in a tie the separator's."""
    texts = pa.array(cells.iloc[:_SAMPLE, :_SAMPLE].to_numpy().ravel(), pa.large_string())
    commas, points = (count_proofs(texts, mark) for mark in ",.")
    return "," if commas > points or (commas == points and sep == ";") else "."


def fallback_mark(texts: pa.Array, sep: str | None, proven: str | None) -> str | None:
    """The mark to read a column with that proves none: the one `proven` by the others, or the point. None is doubt.

    1.234 is in doubt only between semicolons, and 1,234 unless it stands between commas or counts dollars or pounds.
    A workbook has no separator, and its true numbers come with a point whatever its texts show.
    """
    commas = pc.match_substring(texts, ",").true_count
    if sep is None and not commas:
        return "."
    if mark := proven or implied_mark(sep):
        return mark
    in_dollars = pc.match_substring_regex(texts, r"^\s*[-(]?[$£]").true_count
    return "." if in_dollars or not (commas or sep == ";") else None
