"""Columns of text as the lines of a CSV or TSV file."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from likewise.files.records import text_array, text_scalar

# Lines are joined this many at a time, so that the file is never held twice.
_BATCH = 50_000


def _quoted(texts: pa.Array, sep: str) -> pa.Array:
    """Quotes round the cells that need them. One with any usual separator gets them, or a reader might guess wrong."""
    others = "" if sep == ";" else ";"  # commas stay bare, for the sake of decimal commas
    needed = pc.match_substring_regex(texts, rf'["\r\n\t\x{ord(sep):02x}{others}]|^\x{{feff}}')
    if not needed.true_count:
        return texts
    quote, nothing = text_scalar('"'), text_scalar("")
    enclosed = pc.binary_join_element_wise(quote, pc.replace_substring(texts, '"', '""'), quote, nothing)
    return pc.if_else(needed, enclosed, texts)


def delimited_text(
    columns: Sequence[pa.Array], others: Mapping[int, Sequence[str]], sep: str, newline: str
) -> Iterator[str]:
    """The text of a file in parts. `others` are further rows, such as the header, by their place among all rows.

    >>> "".join(delimited_text([text_array(["1", "2"]), text_array(["a,b", ""])], {0: ["x", "y"]}, ",", "\\n"))
    'x,y\\n1,"a,b"\\n2,\\n'
    """
    is_other = np.zeros(len(columns[0]) + len(others), bool)
    is_other[list(others)] = True
    done = 0
    for start in range(0, len(is_other), _BATCH):
        inserted = is_other[start : start + _BATCH]
        count = int(np.count_nonzero(~inserted))
        cells = [_quoted(column.slice(done, count), sep) for column in columns]
        rows = iter(pc.binary_join_element_wise(*cells, text_scalar(sep)).to_pylist())
        done += count
        lines = (
            sep.join(_quoted(text_array(others[place]), sep).to_pylist()) if other else next(rows)
            for place, other in enumerate(inserted.tolist(), start)
        )
        yield newline.join(lines) + newline
